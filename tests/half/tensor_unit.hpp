#pragma once

// NVIDIA's tensor cores, bit for bit. It shares nothing with the library's rule.

#include <array>
#include <numeric>
#include <span>
#include <string_view>

#include "half/values.hpp"

namespace half {

struct Factors {
  double a;
  double b;
};
using Products = std::vector<Factors>;

struct Unit {
  std::string_view gpu;
  Format input;
  std::size_t terms;
  int fraction_bits;
  int result_bits = 24;
  /// Alternating pairs go through two f16 blocks from zero, and c is added last.
  bool two_blocks = false;
};

inline constexpr std::array units{
    Unit{"V100", Format::f16, 4, 23},
    Unit{"A100", Format::f16, 8, 24},
    Unit{"A100", Format::bf16, 8, 24},
    Unit{"A100", Format::tf32, 4, 24},
    Unit{"H100", Format::f16, 16, 25},
    Unit{"H100", Format::bf16, 16, 25},
    Unit{"H100", Format::tf32, 8, 25},
    Unit{"Ada", Format::e4m3, 16, 13, 14},
    Unit{"Ada", Format::e5m2, 16, 13, 14},
    Unit{"H100", Format::e4m3, 32, 13, 14},
    Unit{"H100", Format::e5m2, 32, 13, 14},
    Unit{"B200", Format::e4m3, 32, 25},
    Unit{"B200", Format::e5m2, 32, 25},
    Unit{"two blocks", Format::e4m3, 32, 25, 24, true},
    Unit{"two blocks", Format::e5m2, 32, 25, 24, true},
};

inline bool is_fp8(Format format) { return format == Format::e4m3 || format == Format::e5m2; }

inline const Unit& unit_of(std::string_view gpu, Format input) {
  return *std::find_if(units.begin(), units.end(),
                       [&](const Unit& unit) { return unit.gpu == gpu && unit.input == input; });
}

inline const Unit& any_unit(Random& random, Format input) {
  for (;;) {
    const Unit& unit = random.among(units);
    if (unit.input == input) return unit;
  }
}

/// Doubles hold every product, and the sum of the cut terms, exactly.
inline double one_block(const Unit& unit, Format accumulator, std::span<const Factors> products,
                        double c) {
  const auto exponent = [](Format format, double x) {
    return x == 0 ? -126 : exponent_in(format, x);
  };
  double plain = c;
  for (const Factors& x : products) plain += x.a * x.b;
  if (!std::isfinite(plain)) return plain;
  int top = exponent(accumulator, c);
  for (const Factors& x : products) {
    top = std::max(top, exponent(unit.input, x.a) + exponent(unit.input, x.b));
  }
  const double step = std::ldexp(1.0, top - unit.fraction_bits);
  double total = to_multiple(c, step, Cut::zero);
  for (const Factors& x : products) total += to_multiple(x.a * x.b, step, Cut::zero);
  if (accumulator == Format::f16) return round_in(Format::f16, total);
  const double gap = std::ldexp(gap_at(Format::f32, total), 24 - unit.result_bits);
  return round_in(Format::f32, to_multiple(total, gap, Cut::zero));
}

inline double instruction(const Unit& unit, Format accumulator, std::span<const Factors> products,
                          double c) {
  if (!unit.two_blocks) return one_block(unit, accumulator, products, c);
  std::array<Products, 2> halves;
  for (std::size_t i = 0; i < products.size(); ++i) halves[i / 2 % 2].push_back(products[i]);
  double total = 0;
  for (const Products& part : halves) {
    total = one_block(unit_of("H100", Format::f16), accumulator, part, total);
  }
  return round_in(accumulator, total + c);
}

inline double chain(const Unit& unit, Format accumulator, std::span<const Factors> products,
                    double c) {
  for (std::size_t i = 0; i < products.size(); i += unit.terms) {
    const std::size_t count = std::min(unit.terms, products.size() - i);
    c = instruction(unit, accumulator, products.subspan(i, count), c);
  }
  return c;
}

inline Products paired(std::span<const double> a, std::span<const double> b) {
  Products products;
  for (std::size_t i = 0; i < a.size(); ++i) products.push_back({a[i], b[i]});
  return products;
}

/// The factors as the unit takes them.
inline Products converted(Products products, Format input, Cut cut) {
  for (Factors& x : products) x = {round_in(input, x.a, cut), round_in(input, x.b, cut)};
  return products;
}

/// Uneven slices of at least `least` products, but for the last.
inline std::vector<std::span<const Factors>> slices(Random& random, const Products& products,
                                                    std::size_t least) {
  const auto spread = random.pick<std::size_t>({1, 2, least, 4 * least, 4 * products.size()});
  std::vector<std::span<const Factors>> result;
  for (std::size_t i = 0; i < products.size(); i += result.back().size()) {
    result.emplace_back(&products[i], std::min(least + random.below(spread), products.size() - i));
  }
  return result;
}

}  // namespace half
