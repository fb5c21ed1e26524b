#include "rules/functions.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include <errbound/number/plain_extras.hpp>
#include <errbound/verify/environment.hpp>

#include "rules/error_functions.hpp"
#include "rules/image.hpp"

namespace errbound::detail {
namespace function_rows {

using enum Graph;
using Op = Operation;
using Range = Set<double>;
using std::numbers::inv_sqrtpi;
using std::numbers::ln10;
using std::numbers::ln2;
using std::numbers::log10e;
using std::numbers::log2e;
using std::numbers::pi;
using std::numbers::sqrt2;

constexpr Range reals{-infinity, infinity};
constexpr Range from_zero{0, infinity};

static Range times(double factor, const Range& x) { return exact_product(Range::point(factor), x); }
static Range square(const Range& x) { return exact_product(exact_abs(x), exact_abs(x)); }
static Range over_positive(const Range& a, const Range& b) {
  return b.lo > 0 ? exact_quotient(a, b) : Range::anything(flag::domain);
}

/// MPFR gives +infinity for -0, where 1 / sqrt(x) gives -infinity.
static int reciprocal_sqrt(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  return mpfr_zero_p(x) != 0 ? mpfr_ui_div(result, 1, x, mode) : mpfr_rec_sqrt(result, x, mode);
}

/// Only its sign is used, so the rounding's direction does not matter.
template <MpfrRoutine Routine>
int minus(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  Routine(result, x, mode);
  return mpfr_neg(result, result, mode);
}

static int log_gamma(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  int sign = 0;
  return mpfr_lgamma(result, &sign, x, mode);
}

/// `lgamma` itself writes to a global.
static double host_log_gamma(double x) {
  int sign = 0;
  return ::lgamma_r(x, &sign);
}

/// It rises between its poles.
static Range digammas(const Range& x) {
  if (has_gamma_pole(x)) return Range::anything(flag::domain);
  return {double_down(digamma(x.lo).down), double_up(digamma(x.hi).up)};
}

/// Long doubles have flags and traps of their own, which the library's usual guard leaves alone.
template <long double (*Function)(long double)>
double in_double(double x) {
  const DefaultEnvironment modes;
  const volatile double argument = x;
  const volatile auto value = static_cast<double>(Function(argument));
  return value;
}

static Range one_minus_square(const Range& x) {
  return exact_product(shifted(-exact_abs(x), 1), shifted(exact_abs(x), 1));
}
static Range erf_slopes(const Range& x) {
  return times(2, exact_product(near(inv_sqrtpi), image(Op::exp, -square(x))));
}
static Range inverse_slopes(const Range& values) {
  return over_positive({1, 1, values.flags}, erf_slopes(values));
}

// clang-format off
constexpr auto rows = std::to_array<MathFunction>({
    {Op::sqrt, rising, from_zero, mpfr_sqrt, ::sqrt,
     [](double, double y) { return 0.5 / y; },
     [](const Range& x) { return times(0.5, image(Op::rsqrt, x)); }},
    {Op::rsqrt, falling, from_zero, reciprocal_sqrt, [](double x) { return 1 / std::sqrt(x); },
     [](double x, double y) { return -0.5 * y / x; },
     [](const Range& x) { return times(-0.5, over_positive(image(Op::rsqrt, x), x)); }},
    {Op::exp, rising, reals, mpfr_exp, ::exp,
     [](double, double y) { return y; },
     [](const Range& x) { return image(Op::exp, x); }},
    {Op::exp2, rising, reals, mpfr_exp2, ::exp2,
     [](double, double y) { return ln2 * y; },
     [](const Range& x) { return exact_product(near(ln2), image(Op::exp2, x)); }},
    {Op::expm1, rising, reals, mpfr_expm1, ::expm1,
     [](double, double y) { return y + 1; },
     [](const Range& x) { return image(Op::exp, x); }},
    {Op::log, rising, from_zero, mpfr_log, ::log,
     [](double x, double) { return 1 / x; },
     [](const Range& x) { return over_positive(Range::point(1), x); }},
    {Op::log2, rising, from_zero, mpfr_log2, ::log2,
     [](double x, double) { return log2e / x; },
     [](const Range& x) { return over_positive(near(log2e), x); }},
    {Op::log1p, rising, {-1, infinity}, mpfr_log1p, ::log1p,
     [](double x, double) { return 1 / (1 + x); },
     [](const Range& x) { return over_positive(Range::point(1), shifted(x, 1)); }},
    {Op::sin, wave, reals, mpfr_sin, ::sin,
     [](double x, double) { return std::cos(x); },
     [](const Range& x) { return image(Op::cos, x); }, mpfr_cos},
    {Op::cos, wave, reals, mpfr_cos, ::cos,
     [](double x, double) { return -std::sin(x); },
     [](const Range& x) { return -image(Op::sin, x); }, minus<mpfr_sin>},
    {Op::tanh, rising, reals, mpfr_tanh, ::tanh,
     [](double, double y) { return 1 - y * y; },
     [](const Range& x) { return shifted(-square(image(Op::tanh, x)), 1); }},
    {Op::erf, rising, reals, mpfr_erf, ::erf,
     [](double x, double) { return 2 * inv_sqrtpi * std::exp(-x * x); }, erf_slopes},
    {Op::erfc, falling, reals, mpfr_erfc, ::erfc,
     [](double x, double) { return -2 * inv_sqrtpi * std::exp(-x * x); },
     [](const Range& x) { return -erf_slopes(x); }},
    {Op::log10, rising, from_zero, mpfr_log10, ::log10,
     [](double x, double) { return log10e / x; },
     [](const Range& x) { return over_positive(near(log10e), x); }},
    {Op::tan, branches, reals, mpfr_tan, ::tan,
     [](double, double y) { return 1 + y * y; },
     [](const Range& x) { return shifted(square(image(Op::tan, x)), 1); }},
    {Op::asin, rising, {-1, 1}, mpfr_asin, ::asin,
     [](double x, double) { return 1 / std::sqrt((1 - x) * (1 + x)); },
     [](const Range& x) { return image(Op::rsqrt, one_minus_square(x)); }},
    {Op::acos, falling, {-1, 1}, mpfr_acos, ::acos,
     [](double x, double) { return -1 / std::sqrt((1 - x) * (1 + x)); },
     [](const Range& x) { return -image(Op::rsqrt, one_minus_square(x)); }},
    {Op::atan, rising, reals, mpfr_atan, ::atan,
     [](double x, double) { return 1 / (1 + x * x); },
     [](const Range& x) { return over_positive(Range::point(1), shifted(square(x), 1)); }},
    {Op::sinh, rising, reals, mpfr_sinh, ::sinh,
     [](double x, double) { return std::cosh(x); },
     [](const Range& x) { return image(Op::cosh, x); }},
    {Op::cosh, even, reals, mpfr_cosh, ::cosh,
     [](double x, double) { return std::sinh(x); },
     [](const Range& x) { return image(Op::sinh, x); }},
    {Op::asinh, rising, reals, mpfr_asinh, ::asinh,
     [](double x, double) { return 1 / std::hypot(x, 1); },
     [](const Range& x) { return image(Op::rsqrt, shifted(square(x), 1)); }},
    {Op::acosh, rising, {1, infinity}, mpfr_acosh, ::acosh,
     [](double x, double) { return 1 / std::sqrt(x - 1) / std::sqrt(x + 1); },
     [](const Range& x) { return image(Op::rsqrt, -one_minus_square(x)); }},
    {Op::atanh, rising, {-1, 1}, mpfr_atanh, ::atanh,
     [](double x, double) { return 1 / ((1 - x) * (1 + x)); },
     [](const Range& x) { return over_positive(Range::point(1), one_minus_square(x)); }},
    {Op::cbrt, rising, reals, mpfr_cbrt, ::cbrt,
     [](double, double y) { return 1 / (3 * y * y); },
     [](const Range& x) {
       return over_positive(Range::point(1), times(3, square(image(Op::cbrt, x))));
     }},
    {Op::lgamma, valleys, reals, log_gamma, host_log_gamma,
     [](double x, double) { return nearest(digamma(x).down).value; },
     [](const Range& x) { return digammas(x); }},
    {Op::tgamma, valleys, reals, mpfr_gamma, ::tgamma,
     [](double x, double y) { return y * nearest(digamma(x).down).value; },
     [](const Range& x) { return exact_product(image(Op::tgamma, x), digammas(x)); }},
    {Op::exp10, rising, reals, mpfr_exp10, in_double<plain::exp10>,
     [](double, double y) { return ln10 * y; },
     [](const Range& x) { return exact_product(near(ln10), image(Op::exp10, x)); }},
    {Op::sinpi, wave, reals, mpfr_sinpi, in_double<plain::sinpi>,
     [](double x, double) { return pi * in_double<plain::cospi>(x); },
     [](const Range& x) { return exact_product(near(pi), image(Op::cospi, x)); }, mpfr_cospi, pi},
    {Op::cospi, wave, reals, mpfr_cospi, in_double<plain::cospi>,
     [](double x, double) { return -pi * in_double<plain::sinpi>(x); },
     [](const Range& x) { return -exact_product(near(pi), image(Op::sinpi, x)); },
     minus<mpfr_sinpi>, pi},
    {Op::erfinv, rising, {-1, 1}, bound_erfinv, in_double<plain::erfinv>,
     [](double, double y) { return std::exp(y * y) / (2 * inv_sqrtpi); },
     [](const Range& x) { return inverse_slopes(image(Op::erfinv, x)); }, nullptr, 1, true},
    {Op::erfcinv, falling, {0, 2}, bound_erfcinv, in_double<plain::erfcinv>,
     [](double, double y) { return -std::exp(y * y) / (2 * inv_sqrtpi); },
     [](const Range& x) { return -inverse_slopes(image(Op::erfcinv, x)); }, nullptr, 1, true},
    {Op::erfcx, falling, reals, bound_erfcx, in_double<plain::erfcx>,
     [](double x, double y) { return x > 1e4 ? -y / x : 2 * (x * y - inv_sqrtpi); },
     [](const Range& x) {
       const Range product = exact_product(x, image(Op::erfcx, x));
       return times(2, hull(shifted(product, -near(inv_sqrtpi).lo),
                            shifted(product, -near(inv_sqrtpi).hi)));
     }, nullptr, 1, true},
    {Op::normcdf, rising, reals, bound_normcdf, in_double<plain::normcdf>,
     [](double x, double) { return inv_sqrtpi / sqrt2 * std::exp(-x * x / 2); },
     [](const Range& x) {
       const Range peak = exact_quotient(near(inv_sqrtpi), near(sqrt2));
       return exact_product(peak, image(Op::exp, times(-0.5, square(x))));
     }, nullptr, 1, true},
});
// clang-format on

static_assert(std::equal(rows.begin(), rows.end(), math_functions.begin(), math_functions.end(),
                         [](const MathFunction& row, Op listed) {
                           return row.operation == listed;
                         }),
              "each of ERRBOUND_FUNCTIONS needs its row, in the same order");

}  // namespace function_rows

const MathFunction& function_of(Operation operation) {
  return function_rows::rows.at(static_cast<std::size_t>(operation) -
                                static_cast<std::size_t>(math_functions.front()));
}

Bracket bracket(const MathFunction& function, const Wide& x, Precision precision) {
  // Reducing an angle takes as many bits of pi as its exponent. Every format has overflowed here.
  constexpr std::int64_t largest_angle_exponent = 1 << 16;
  const bool periodic = function.graph == Graph::wave || function.graph == Graph::branches;
  if (periodic && function.pace == 1 && x.exponent > largest_angle_exponent)
    return {not_a_number, not_a_number};
  if (function.only_bounds) return bracket_outward(function.exact, x, precision);
  return bracket(function.exact, x, precision);
}

Bracket bracket(Operation operation, const Wide& x, Precision precision) {
  return bracket(function_of(operation), x, precision);
}

}  // namespace errbound::detail
