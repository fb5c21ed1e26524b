#include "rules/pair_functions.hpp"

#include <algorithm>
#include <cmath>

#include "rules/image.hpp"

namespace errbound::detail {
namespace pair_rows {

using Range = Set<Wide>;
using Slopes = std::array<double, 2>;

/// The image, where the function is monotone along each edge and has no extreme inside.
static Range corners(Binary operation, const Range& a, const Range& b, Precision precision) {
  Range result{.flags = a.flags | b.flags};
  if (a.has_no_number() || b.has_no_number()) return result;
  for (const Wide* first : {&a.lo, &a.hi}) {
    for (const Wide* second : {&b.lo, &b.hi}) {
      const Bracket value = bracket(operation, *first, *second, precision);
      result = hull(result, {value.down, value.up});
      if (b.lo == b.hi) break;
    }
    if (a.lo == a.hi) break;
  }
  return result;
}

/// For x >= 0. y log(x) is bilinear in y and log(x).
static Range corner_powers(const Range& x, const Range& y, Precision precision) {
  const auto size = [](const Wide& base) { return apply_to_point(Unary::abs, base); };
  return corners(Binary::pow, {size(x.lo), size(x.hi)}, {y.lo, y.hi}, precision);
}

static bool is_whole(const Wide& x) { return integral(Unary::floor, x) == x; }

/// For the part of x from -0 down, by the rules of C's pow.
static Range negative_powers(const Range& x, const Range& y, Precision precision) {
  const bool one_exponent = y.lo == y.hi;
  const bool only_whole = one_exponent && is_whole(y.lo);
  Range result;
  if (integral(Unary::ceil, y.lo) <= y.hi || x.lo == -infinity) {
    const Range sizes = corner_powers({std::max<Wide>(-x.hi, 0), -x.lo}, y, precision);
    const bool odd = only_whole && !is_whole(y.lo * 0.5);
    result = !one_exponent ? hull(sizes, -sizes) : odd ? -sizes : sizes;
  }
  return x.lo < 0 && !only_whole ? result.with(flag::nan | flag::domain) : result;
}

static Range powers(const Range& x, const Range& y, Precision precision) {
  Range result{.flags = x.flags | y.flags};
  if ((x.may_be_nan() && y.has(0)) || (y.may_be_nan() && x.has(1))) {
    result = hull(result, Range::point(1));
  }
  if (x.has_no_number() || y.has_no_number()) return result;
  if (x.hi >= 0)
    result = hull(result, corner_powers({std::max<Wide>(x.lo, 0), x.hi}, y, precision));
  if (x.lo <= 0) result = hull(result, negative_powers(x, y, precision));
  return x.has(0) && y.lo < 0 ? result.with(flag::division_by_zero) : result;
}

/// Claim: the angle is monotone along any line that misses the origin, but for its jump on the
/// negative axis. A zero has either sign, so a box that touches that axis has both sides.
static Range angles(const Range& y, const Range& x, Precision precision) {
  if (!y.has(0) || x.lo > 0) return corners(Binary::atan2, y, x, precision);
  const Wide pi = bracket(Binary::atan2, 0, -1, precision).up;
  return {-pi, pi, y.flags | x.flags};
}

/// An infinity gives infinity even beside a NaN.
static Range lengths(const Range& a, const Range& b, Precision precision) {
  const Range result = corners(Binary::hypot, exact_abs(a), exact_abs(b), precision);
  return a.has_infinity() || b.has_infinity() ? hull(result, Range::point(infinity)) : result;
}

/// Claim: where all quotients round to one whole n, the result x - n |y| is linear. Otherwise it is
/// no larger than x, nor than y or its half, and fmod keeps the sign of x.
template <Binary Kind>
Range rests(const Range& x, const Range& y, Precision precision) {
  const Flags flags = x.flags | y.flags;
  if (x.has_no_number() || y.has_no_number()) return {.flags = flags};
  const Range divisor = exact_abs(y);
  const bool may_be_nan = x.has_infinity() || y.has(0);
  if (!may_be_nan) {
    constexpr Unary to_whole = Kind == Binary::fmod ? Unary::trunc : Unary::rint;
    const Range whole = exact_unary(to_whole, exact_quotient(x, divisor));
    if (whole.lo == whole.hi || (x.lo == x.hi && y.lo == y.hi))
      return corners(Kind, x, divisor, precision);
  }
  const Range sizes = Kind == Binary::fmod ? x : hull(x, -x);
  const Wide most = Kind == Binary::fmod ? divisor.hi : product_up(divisor.hi, Wide(0.5));
  return {std::clamp<Wide>(sizes.lo, -most, 0), std::clamp<Wide>(sizes.hi, 0, most),
          may_be_nan ? flags | flag::nan | flag::domain : flags};
}

/// A zero and a NaN have either sign. Neither reaches the result, unless it is undefined behaviour.
static Range signed_sizes(const Range& x, const Range& y, Precision) {
  const Range size = exact_abs(x).with((y.flags & flag::finite_assumed) != 0 ? y.flags : 0);
  if (y.may_be_nan() || y.has(0)) return hull(size, -size);
  return y.lo > 0 ? size : -size;
}

/// The exponent is one whole number.
static Range scaled(const Range& x, const Range& exponent, Precision precision) {
  return corners(Binary::ldexp, x, exponent, precision);
}

static int times_power_of_two(mpfr_ptr result, mpfr_srcptr x, mpfr_srcptr n, mpfr_rnd_t mode) {
  return mpfr_mul_2si(result, x, mpfr_get_si(n, MPFR_RNDN), mode);
}

static Slopes slopes_of_rest(double x, double y, double rest) { return {1, (rest - x) / y}; }

// clang-format off
constexpr auto rows = std::to_array<PairFunction>({
    {Binary::pow, Operation::pow, mpfr_pow, powers, ::pow,
     [](double x, double y, double z) {
       return Slopes{y * std::pow(x, y - 1), z == 0 ? 0 : z * std::log(x)};
     }},
    {Binary::atan2, Operation::atan2, mpfr_atan2, angles, ::atan2,
     [](double y, double x, double) {
       const double length = std::hypot(x, y);
       return length == 0 ? Slopes{} : Slopes{x / length / length, -y / length / length};
     }},
    {Binary::hypot, Operation::hypot, mpfr_hypot, lengths, ::hypot,
     [](double a, double b, double z) { return z == 0 ? Slopes{} : Slopes{a / z, b / z}; }},
    {Binary::fmod, Operation::fmod, mpfr_fmod, rests<Binary::fmod>, ::fmod, slopes_of_rest},
    {Binary::remainder, Operation::fmod, mpfr_remainder, rests<Binary::remainder>, ::remainder,
     slopes_of_rest},
    {Binary::copysign, {}, mpfr_copysign, signed_sizes, ::copysign,
     [](double x, double, double z) { return Slopes{x == z ? 1.0 : -1.0, 0}; }},
    {Binary::ldexp, {}, times_power_of_two, scaled,
     [](double x, double n) { return std::ldexp(x, static_cast<int>(n)); },
     [](double, double n, double) { return Slopes{std::exp2(n), 0}; }},
});
// clang-format on

}  // namespace pair_rows

const PairFunction& function_of(Binary operation) {
  return *std::ranges::find(pair_rows::rows, operation, &PairFunction::operation);
}

Set<double> image(Binary operation, const Set<double>& a, const Set<double>& b) {
  return in_doubles(image(operation, widened(a), widened(b), Precision::beyond_double));
}

}  // namespace errbound::detail
