// The formats narrower than float, code by code.

#include <doctest/doctest.h>

#include <errbound/errbound.hpp>

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <string>
#include <vector>

#include "support/oracle.hpp"

#define NARROW_TYPES                                                                        \
  Float16, BFloat16, TensorFloat32, Float8E4M3, Float8E5M2, Float8E4M3Fnuz, Float8E5M2Fnuz, \
      Float6E2M3, Float6E3M2, Float4E2M1

TYPE_TO_STRING(errbound::Float16);
TYPE_TO_STRING(errbound::BFloat16);
TYPE_TO_STRING(errbound::TensorFloat32);
TYPE_TO_STRING(errbound::Float8E4M3);
TYPE_TO_STRING(errbound::Float8E5M2);
TYPE_TO_STRING(errbound::Float8E4M3Fnuz);
TYPE_TO_STRING(errbound::Float8E5M2Fnuz);
TYPE_TO_STRING(errbound::Float6E2M3);
TYPE_TO_STRING(errbound::Float6E3M2);
TYPE_TO_STRING(errbound::Float4E2M1);

namespace errbound::test {
namespace {

/// The magnitudes in the order of their codes, and then the first one that overflows.
std::vector<double> ladder(const FormatInfo& format) {
  std::vector<double> values{0};
  for (double gap = format.smallest_subnormal; values.back() <= format.largest;) {
    if (values.back() * format.epsilon >= 2 * gap) gap *= 2;
    values.push_back(values.back() + gap);
  }
  return values;
}

/// Each value, each midpoint and the doubles beside them. TF32 has too many, so it gives a sample.
std::vector<double> hard_cases(const FormatInfo& format) {
  const std::vector<double> values = ladder(format);
  const std::size_t step = format.format == Format::tf32 ? 31 : 1;
  std::vector<double> cases{HUGE_VAL, -HUGE_VAL, NAN, 1e300, -1e300, values.back()};
  for (std::size_t i = 0; i + 1 < values.size(); ++i) {
    if (i % step != 0 && i > 2048 && i + 2048 < values.size()) continue;
    for (const double x : {values[i], (values[i] + values[i + 1]) / 2}) {
      for (const double beside : {x, std::nextafter(x, -1), std::nextafter(x, HUGE_VAL)}) {
        cases.insert(cases.end(), {beside, -beside});
      }
    }
  }
  return cases;
}

/// IEEE 754's result, and then the OCP's rules for 8-bit formats: the top code of e4m3 is NaN and
/// not 480, and it has no infinity.
template <std::invocable<mpfr_ptr, mpfr_rnd_t> Compute>
double narrow_result(const FormatInfo& format, Rounding rounding, bool saturates, Compute compute) {
  const double result = ieee_result(format, rounding, compute);
  if (format.specials == Specials::none && std::isnan(result)) return format.largest;
  if (!(std::fabs(result) > format.largest)) return result;
  const bool toward_zero =
      rounding == Rounding::zero || rounding == (result > 0 ? Rounding::down : Rounding::up);
  if (saturates || format.specials == Specials::none || (toward_zero && std::isfinite(result))) {
    return std::copysign(format.largest, result);
  }
  return format.has_infinity ? result : NAN;
}

double narrowed_by_mpfr(const FormatInfo& format, Rounding rounding, bool saturates, double x) {
  return narrow_result(format, rounding, saturates, [x](mpfr_ptr result, mpfr_rnd_t mode) {
    return mpfr_set_d(result, x, mode);
  });
}

/// Counts mismatches, since an assertion for each of millions of cases would be slow.
class Mismatches {
 public:
  void expect(double got, double expected, const char* what, double a, double b = 0) {
    if (identical(got, expected) || ++count_ > 5) return;
    FAIL_CHECK(std::string(what) << std::hexfloat << " of " << a << ", " << b << " gave " << got
                                 << ", not " << expected);
  }
  int count() const { return count_; }

 private:
  int count_ = 0;
};

template <StorageType F, Rounding... Directions>
void check_conversions(const std::vector<double>& cases, bool saturates) {
  Mismatches mismatches;
  for (const double x : cases) {
    (mismatches.expect(static_cast<double>(Rounded<F, Directions>(x)),
                       narrowed_by_mpfr(info(format_of<F>), Directions, saturates, x),
                       name(Directions).data(), x),
     ...);
  }
  CHECK(mismatches.count() == 0);
}

template <StorageType F>
void check_conversions_in_each_direction(const std::vector<double>& cases, bool saturates) {
  using enum Rounding;
  check_conversions<F, nearest, zero, up, down>(cases, saturates);
}

template <StorageType F, Rounding Direction>
void check_all_pairs() {
  using R = Rounded<F, Direction>;
  INFO(std::string(name(Direction)));
  Mismatches mismatches;
  for (unsigned codes = 0; codes < 0x1'0000; ++codes) {
    const auto a = static_cast<double>(std::bit_cast<F>(static_cast<std::uint8_t>(codes >> 8)));
    const auto b = static_cast<double>(std::bit_cast<F>(static_cast<std::uint8_t>(codes)));
    Big x(a);
    Big y(b);
    const auto expect = [&](const char* what, const R& got, auto function) {
      const auto compute = [&](mpfr_ptr result, mpfr_rnd_t mode) {
        return function(result, x, y, mode);
      };
      mismatches.expect(static_cast<double>(got),
                        narrow_result(info(format_of<F>), Direction, false, compute), what, a, b);
    };
    expect("+", R(a) + b, mpfr_add);
    expect("-", R(a) - b, mpfr_sub);
    expect("*", R(a) * b, mpfr_mul);
    expect("/", R(a) / b, mpfr_div);
  }
  CHECK(mismatches.count() == 0);
}

template <StorageType F>
Bound bound_in(const Profile& declared, float x) {
  const auto convert = [](auto value) { return Rebind<decltype(value), F>(value); };
  return analyze<float>(declared, convert, x).outputs[0][0];
}

}  // namespace

TEST_CASE_TEMPLATE("Rounded agrees with MPFR on every value and midpoint of " *
                       doctest::test_suite("long"),
                   F, NARROW_TYPES) {
  check_conversions_in_each_direction<F>(hard_cases(info(format_of<F>)), false);
}

TEST_CASE_TEMPLATE("Rounded saturates under a profile that always does, in ", F, Float8E4M3,
                   Float8E5M2) {
  Profile saturating = profile("cuda");
  saturating[format_of<F>].overflow = Overflow::saturate;
  const detail::Session session(saturating, {});
  check_conversions_in_each_direction<F>(hard_cases(info(format_of<F>)), true);
  CHECK(static_cast<double>(Rounded<F>(-400) * 400) == -info(format_of<F>).largest);
}

TEST_CASE_TEMPLATE("Rounded agrees with MPFR on every pair of values of " *
                       doctest::test_suite("long"),
                   F, Float8E4M3, Float8E5M2) {
  check_all_pairs<F, Rounding::nearest>();
  check_all_pairs<F, Rounding::zero>();
  check_all_pairs<F, Rounding::up>();
  check_all_pairs<F, Rounding::down>();
}

TEST_CASE("overflow starts at the midpoint above the largest number") {
  const auto rounded = []<StorageType F>(F, double x) {
    return static_cast<double>(Rounded<F>(x));
  };
  CHECK(rounded(Float16(), 65519.9) == 65504);
  CHECK(rounded(Float16(), 65520) == HUGE_VAL);
  CHECK(rounded(Float8E5M2(), -61439.9) == -57344);
  CHECK(rounded(Float8E5M2(), -61440) == -HUGE_VAL);
  // Only in e4m3 is the largest number even, so that the tie goes to it.
  CHECK(rounded(Float8E4M3(), 464) == 448);
  CHECK(std::isnan(rounded(Float8E4M3(), 464.1)));
  CHECK(std::isnan(rounded(Float8E4M3(), HUGE_VAL)));
}

TEST_CASE_TEMPLATE("every code has its value, and doubles round as in MPFR, in ", F, NARROW_TYPES) {
  const FormatInfo& format = info(format_of<F>);
  const std::vector<double> values = ladder(format);
  const std::size_t beyond = values.size() - 1;
  const std::size_t sign = std::size_t{1} << (format.exponent_bits + format.precision - 1);
  const int padding = format.format == Format::tf32 ? 13 : 0;
  Mismatches mismatches;
  for (std::size_t code = 0; code < 2 * sign; ++code) {
    const std::size_t rank = code % sign;
    const double special = rank == beyond && format.has_infinity ? HUGE_VAL : NAN;
    const bool has_one_zero = format.specials == Specials::negative_zero_is_nan;
    const double size = rank < beyond && !(has_one_zero && code == sign) ? values[rank] : special;
    F packed;
    packed.bits = static_cast<decltype(packed.bits)>(code << padding);
    const auto value = static_cast<double>(packed);
    mismatches.expect(value, code < sign ? size : -size, "decoding", static_cast<double>(code));
    if (!std::isnan(value)) mismatches.expect(F(value).bits, packed.bits, "encoding", value);
  }
  for (const double x : hard_cases(format)) {
    const double truth = narrowed_by_mpfr(format, Rounding::nearest, false, x);
    const bool loses_sign = format.specials == Specials::negative_zero_is_nan && truth == 0;
    mismatches.expect(static_cast<double>(F(x)), loses_sign ? 0 : truth, "packing", x);
  }
  CHECK(mismatches.count() == 0);
}

#ifdef __FLT16_MANT_DIG__
TEST_CASE("Float16 has the bits of the compiler's _Float16") {
  Mismatches mismatches;
  for (const double x : hard_cases(info(Format::f16))) {
    const auto native = static_cast<_Float16>(x);
    mismatches.expect(static_cast<double>(std::bit_cast<Float16>(native)),
                      static_cast<double>(native), "decoding", x);
    if (std::isnan(x)) continue;
    mismatches.expect(Float16(x).bits, std::bit_cast<std::uint16_t>(native), "encoding", x);
  }
  CHECK(mismatches.count() == 0);
}
#endif

TEST_CASE_TEMPLATE("Bounded converts exactly each value of ", F, NARROW_TYPES) {
  const std::vector<double> values = ladder(info(format_of<F>));
  const detail::Session session(profile("ieee"), {});
  const std::size_t step = format_of<F> == Format::tf32 ? 7 : 1;
  Mismatches mismatches;
  for (std::size_t i = 0; i + 1 < values.size(); i += step) {
    const double x = i % 2 == 0 ? values[i] : -values[i];
    const Bound bound = Bounded<float>(Bounded<F>(Bounded<double>(x / 2) * 2)).bound();
    mismatches.expect(bound.lo, x, "the lower end", x);
    mismatches.expect(bound.may_be_nan ? NAN : bound.hi, x, "the upper end", x);
  }
  CHECK(mismatches.count() == 0);
}

TEST_CASE("a conversion has only the liberties of its own format") {
  const Profile portable = profile();
  // Operations in f16 may flush and truncate, but conversions do neither.
  CHECK(bound_in<Float16>(portable, 0x1p-24F).lo == 0x1p-24);
  CHECK(bound_in<Float16>(portable, 1 + 0x1.cp-11F).lo > 1);
  CHECK(bound_in<TensorFloat32>(portable, 1 + 0x1.cp-11F).lo == 1);
  CHECK(bound_in<TensorFloat32>(portable, 1 + 0x1p-13F).hi < 1 + 0x1p-10);
  CHECK(bound_in<BFloat16>(portable, 0x1p-130F).lo == 0);

  const Bound either = bound_in<Float8E4M3>(portable, 1000);
  CHECK((either.lo == 448 && either.hi == 448 && either.may_be_nan));
  CHECK(bound_in<Float8E5M2>(portable, 1e6F).lo == 57344);
  CHECK(bound_in<Float8E5M2>(portable, 1e6F).hi == HUGE_VAL);
  Profile saturating = portable;
  saturating[Format::e5m2].overflow = Overflow::saturate;
  const Bound clamped = bound_in<Float8E5M2>(saturating, 1e6F);
  CHECK((clamped.lo == 57344 && clamped.hi == 57344 && !clamped.may_be_nan));
  CHECK(clamped.reference == 1e6);
}

TEST_CASE_TEMPLATE("numeric_limits describes ", F, NARROW_TYPES) {
  const std::vector<double> values = ladder(info(format_of<F>));
  const auto check_limits = [&]<class T>(T) {
    using Limits = std::numeric_limits<T>;
    const auto largest = static_cast<double>(Limits::max());
    const auto normal = static_cast<double>(Limits::min());
    CHECK(largest == values[values.size() - 2]);
    CHECK(static_cast<double>(Limits::lowest()) == -largest);
    CHECK(static_cast<double>(Limits::denorm_min()) == values[1]);
    CHECK(normal == values[std::size_t{1} << (Limits::digits - 1)]);
    CHECK(1 + static_cast<double>(Limits::epsilon()) ==
          *std::upper_bound(values.begin(), values.end(), 1));
    CHECK(Limits::has_infinity == std::isinf(static_cast<double>(Limits::infinity())));
    CHECK(Limits::max_exponent == std::ilogb(largest) + 1);
    CHECK(Limits::min_exponent == std::ilogb(normal) + 1);
    CHECK(Limits::max_exponent10 == std::floor(std::log10(largest)));
    CHECK(Limits::min_exponent10 == std::ceil(std::log10(normal)));
    CHECK(Limits::digits10 == std::floor((Limits::digits - 1) * std::log10(2)));
    CHECK(Limits::max_digits10 == std::ceil(Limits::digits * std::log10(2)) + 1);
  };
  check_limits(F());
  check_limits(Rounded<F>());
}

}  // namespace errbound::test
