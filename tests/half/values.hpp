#pragma once

// Numbers of every format, held in doubles and rounded without the library's help.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <vector>

#include <errbound/arithmetic/format.hpp>

#include "property/random.hpp"

namespace half {

using errbound::Format;
using property::Random;
using Values = std::vector<double>;
using Truths = std::vector<long double>;

inline constexpr double inf = std::numeric_limits<double>::infinity();

enum class Cut { nearest, away, zero, down, up, odd };

/// A subnormal number counts with the exponent of the smallest normal one.
inline int exponent_in(Format format, double x) {
  return std::ilogb(std::fmax(std::fabs(x), info(format).smallest_normal));
}

inline double gap_at(Format format, double x) {
  return std::ldexp(info(format).epsilon, exponent_in(format, x));
}

inline double to_multiple(double x, double step, Cut cut) {
  const double steps = x / step;
  if (cut == Cut::nearest) return std::nearbyint(steps) * step;
  if (cut == Cut::down) return std::floor(steps) * step;
  if (cut == Cut::up) return std::ceil(steps) * step;
  if (cut == Cut::odd) {
    const double below = std::floor(steps);
    return (std::fmod(below, 2) != 0 ? below : std::ceil(steps)) * step;
  }
  return (cut == Cut::away ? std::round(steps) : std::trunc(steps)) * step;
}

inline double round_in(Format format, double x, Cut cut = Cut::nearest) {
  if (!std::isfinite(x)) return x;
  if (format == Format::f32 && cut == Cut::nearest) return static_cast<float>(x);
  const double result = to_multiple(x, gap_at(format, x), cut);
  return std::fabs(result) > info(format).largest ? std::copysign(inf, x) : result;
}

/// The nearest finite value.
inline double input_in(Format format, double x) {
  return round_in(format, std::clamp(x, -info(format).largest, info(format).largest));
}

template <std::invocable<std::size_t> Make>
Values filled(Format format, std::size_t size, const Make& make) {
  Values values(size);
  for (std::size_t i = 0; i < size; ++i) values[i] = input_in(format, make(i));
  return values;
}

inline Values uniform(Random& random, Format format, std::size_t size, double lo, double hi) {
  return filled(format, size, [&](std::size_t) { return lo + (hi - lo) * random.fraction(); });
}

/// Either sign, with an exponent from `lo` to `hi`.
inline double scattered(Random& random, int lo, int hi) {
  const double significand = 1 + random.fraction();
  const int exponent = random.between(lo, hi);
  return random.sign() * std::ldexp(significand, exponent);
}

inline int least_exponent(Format format) { return std::ilogb(info(format).smallest_subnormal); }
inline int most_exponent(Format format) { return std::ilogb(info(format).largest); }

inline Values strained_row(Random& random, Format format, std::size_t size) {
  const double scale = std::ldexp(1.0, random.pick({0, 0, 0, 0, -12, -64, -126, 62, 125}));
  const double offset = random.pick({0.0, 0.0, 1.0, 300.0});
  return uniform(random, format, size, scale * (offset - 1), scale * (offset + 1));
}

inline std::size_t any_size(Random& random) {
  return 1 + random.below(random.pick<std::size_t>({3, 10, 100}));
}

}  // namespace half
