#include "rules/functions.hpp"

#include <algorithm>
#include <array>
#include <numbers>

#include "rules/image.hpp"

namespace errbound::detail {
namespace function_rows {

using enum Graph;
using Op = Operation;
using Range = Set<double>;
using std::numbers::inv_sqrtpi;
using std::numbers::ln2;
using std::numbers::log2e;

constexpr Range reals{-infinity, infinity};
constexpr Range from_zero{0, infinity};

/// Holds the real number whose nearest double this is.
static Range near(double constant) { return {-next_up(-constant), next_up(constant)}; }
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
static int minus_sin(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  mpfr_sin(result, x, mode);
  return mpfr_neg(result, result, mode);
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
     [](const Range& x) { return -image(Op::sin, x); }, minus_sin},
    {Op::tanh, rising, reals, mpfr_tanh, ::tanh,
     [](double, double y) { return 1 - y * y; },
     [](const Range& x) { return shifted(-square(image(Op::tanh, x)), 1); }},
    {Op::erf, rising, reals, mpfr_erf, ::erf,
     [](double x, double) { return 2 * inv_sqrtpi * std::exp(-x * x); },
     [](const Range& x) {
       return times(2, exact_product(near(inv_sqrtpi), image(Op::exp, -square(x))));
     }},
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
  if (periodic && x.exponent > largest_angle_exponent) return {not_a_number, not_a_number};
  return bracket(function.exact, x, precision);
}

Bracket bracket(Operation operation, const Wide& x, Precision precision) {
  return bracket(function_of(operation), x, precision);
}

}  // namespace errbound::detail
