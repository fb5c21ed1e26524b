// Division and the math functions: results anywhere within their limits, mostly at the ends.

#include <algorithm>
#include <array>
#include <cmath>

#include "property/device.hpp"
#include "support/routines.hpp"

namespace property {
namespace {

using errbound::Accuracy;
using errbound::Limit;

const Limit* limit_for(const Accuracy& accuracy, const Big& a, const Big& b) {
  for (const Limit& limit : accuracy.limits) {
    const auto holds = [&limit](const Big& x) {
      return limit.from <= abs(x) && abs(x) <= limit.to;
    };
    if (holds(a) && holds(b)) return &limit;
  }
  return nullptr;
}

/// Muller's ulp, as OpenCL has it: a power of two gets the smaller gap.
long muller_ulp(const Grid& grid, const Big& x) {
  const Big size = std::min(abs(x), grid.largest());
  const bool is_power = size.is_regular() && size == Big(1).scaled(size.exponent());
  return grid.gap(is_power ? size.scaled(-1) : size);
}

Big neighbour(const Grid& grid, const Big& x, bool above) {
  const Big nudge = Big(above ? 1 : -1).scaled(grid.gap(x) - 2);
  return grid.snap(x + nudge, above ? MPFR_RNDU : MPFR_RNDD);
}

}  // namespace

Big real_value(Operation function, const Big& x) {
  if (function == Operation::rsqrt && x.is_zero()) return 1 / x;
  return Big::of(errbound::test::routine_of(function), x);
}

Big Device::from_exact(const Big& real, const Big& ulps, double absolute) const {
  const Big reach = ulps.scaled(muller_ulp(grid(), real)) + absolute;
  const Big step = random_.chance(0.8) ? reach : reach * random_.fraction();
  const Big result =
      upward() ? grid().snap(real + step, MPFR_RNDD) : grid().snap(real - step, MPFR_RNDU);
  return abs(result - real) <= reach ? grid().round(result) : store(real);
}

Big Device::from_rounded(const Big& real, const Big& ulps, double absolute) const {
  Big result = store(real);
  if (!result.is_finite()) return result;
  if (absolute > 0 && random_.coin()) return from_exact(real, 0, absolute);
  const bool above = upward();
  const Big count = random_.chance(0.8) ? ulps : ulps * random_.fraction();
  if (count < 32 && random_.coin()) {
    // Counting values, the steps double past a power of two.
    for (int steps = 1; steps <= count; ++steps) result = neighbour(grid(), result, above);
    return grid().round(result);
  }
  const Big step = count.scaled(grid().gap(result));
  return grid().round(above ? grid().snap(result + step, MPFR_RNDD)
                            : grid().snap(result - step, MPFR_RNDU));
}

/// A narrow format's modelled limit claims to cover the f32 operation and a rounding. That flushes
/// as f32 does, which a profile may forbid in a format with the same subnormals.
bool Device::widens(Operation operation) const {
  const errbound::FormatProfile& own = profile_[format_];
  const bool would_flush = profile_[Format::f32].may_flush && !own.may_flush &&
                           info(format_).exponent_bits == info(Format::f32).exponent_bits;
  return is_narrow(format_) && own[operation].evidence == Accuracy::Evidence::modelled &&
         !would_flush && random_.chance(habits_.widens_functions);
}

/// `a` and `b` are the arguments whose magnitudes choose the limit.
Big Device::approximate(Operation operation, const Big& real, const Big& a, const Big& b) const {
  const Accuracy& accuracy = profile_[format_][operation];
  const bool correct = accuracy.kind == Accuracy::Kind::correctly_rounded;
  const bool special = !real.is_finite() || a.is_nan();
  if (is_real() || correct || special || random_.chance(0.1)) return finish(real);
  if (widens(operation)) return finish(in(Format::f32).approximate(operation, real, a, b));
  const Limit* limit = limit_for(accuracy, a, b);
  // C's Annex F fixes the exact zeros; a function with an absolute limit does not follow it.
  const bool absolute = operation != Operation::divide && limit != nullptr && limit->absolute > 0;
  if (real.is_zero() && !absolute) return finish(real);
  const bool expects_mode = operation <= Operation::sqrt || profile_.limits_hold_in_any_rounding ||
                            profile_.rounding == errbound::Rounding::nearest;
  if (limit == nullptr || !expects_mode) return garbage();
  const Big ulps =
      limit->ulps_per_unit > 0 ? limit->ulps + limit->ulps_per_unit * abs(a) : Big(limit->ulps);
  if (!ulps.is_finite()) return garbage();
  if (!real.is_zero() && flush(real).is_zero()) return flush(real);
  return defined(flush(overflow(accuracy.kind == Accuracy::Kind::from_exact
                                    ? from_exact(real, ulps, limit->absolute)
                                    : from_rounded(real, ulps, limit->absolute))));
}

Big Device::divide(const Big& a, const Big& b) const {
  const Big x = read(a);
  const Big y = read(b);
  if (is_real() || random_.coin()) return approximate(Operation::divide, x / y, x, y);
  return multiply(x, approximate(Operation::reciprocal, 1 / y, y, y));
}

bool Device::derives(Operation operation) const {
  return !is_real() && profile_[format_][operation].may_be_derived && random_.coin();
}

Big Device::function(Operation operation, const Big& argument) const {
  const Big x = read(argument);
  if (derives(operation)) return by_formula(operation, x);
  if (operation == Operation::lgamma && x < 0 && !is_real()) return garbage();
  return approximate(operation, real_value(operation, x), x, x);
}

Big Device::by_formula(Operation operation, const Big& x) const {
  using enum Operation;
  if (operation == expm1) return add(function(exp, x), -1);
  if (operation == log1p) return function(log, add(1, x));
  if (operation == exp10) return function(exp2, multiply(x, finish(real_value(log2, 10))));
  if (operation == log10) return multiply(function(log2, x), finish(real_value(log10, 2)));
  if (operation == tan) return this->divide(function(sin, x), function(cos, x));
  if (operation == asinh || operation == acosh) {
    return function(log, add(x, function(sqrt, add(multiply(x, x), operation == asinh ? 1 : -1))));
  }
  if (operation == cbrt) {
    if (x.is_zero()) return x;
    const Big size = function(exp2, this->divide(function(log2, abs(x)), 3));
    return x < 0 ? -size : size;
  }
  if (operation != cosh && abs(x) <= 0x1p-10 && (operation == tanh || random_.coin())) return x;
  if (operation == atanh) return multiply(0.5, function(log, this->divide(add(1, x), add(1, -x))));
  const Big rising = function(exp, x);
  const Big falling = function(exp, -x);
  if (operation == cosh) return multiply(0.5, add(rising, falling));
  const Big difference = add(rising, -falling);
  return operation == sinh ? multiply(0.5, difference)
                           : this->divide(difference, add(rising, falling));
}

Big Device::function(Pair pair, const Big& first, const Big& second) const {
  const Big a = read(first);
  const Big b = read(second);
  if (pair == Pair::copysign) return finish(Big::of(mpfr_copysign, a, b));
  if (pair == Pair::hypot) return approximate(Operation::hypot, Big::of(mpfr_hypot, a, b), a, b);
  if (pair != Pair::atan2) {
    return approximate(Operation::fmod,
                       Big::of(pair == Pair::fmod ? mpfr_fmod : mpfr_remainder, a, b), a, b);
  }
  if (!derives(Operation::atan2))
    return approximate(Operation::atan2, Big::of(mpfr_atan2, a, b), a, b);
  const Big angle = function(Operation::atan, divide(a, b));
  const Big pi = finish(real_value(Operation::acos, -1));
  return b < 0 ? add(angle, a < 0 ? -pi : pi) : angle;
}

/// By squaring, or one factor at a time.
Big Device::whole_power(const Big& x, long count) const {
  if (count <= 1) return count == 0 ? Big(1) : x;
  if (count < 40 && random_.coin()) return multiply(whole_power(x, count - 1), x);
  const Big half = whole_power(x, count / 2);
  const Big square = multiply(half, half);
  return count % 2 == 0 ? square : multiply(square, x);
}

/// x^(steps / 32), in the ways of GCC and LLVM.
Big Device::power_by_products(const Big& x, long steps) const {
  const auto times_roots = [&](Big product, long fraction) {
    Big root = x;
    for (; fraction % 32 != 0; fraction = fraction % 16 * 2) {
      root = function(Operation::sqrt, root);
      if (fraction >= 16) product = multiply(product, root);
    }
    return product;
  };
  const long size = std::abs(steps);
  if (steps < 0 && size % 32 == 0 && random_.coin()) return whole_power(divide(1, x), size / 32);
  if (steps < 0 && size % 32 != 0 && random_.coin()) {
    return divide(times_roots(1, 32 - size % 32), whole_power(x, size / 32 + 1));
  }
  const Big product = times_roots(whole_power(x, size / 32), size % 32);
  return steps < 0 ? divide(1, product) : product;
}

Big Device::pow(const Big& base, const Big& exponent) const {
  const Big x = read(base);
  const Big y = read(exponent);
  if (!is_real() && profile_.rewrites_formulas && x.is_finite() && y.is_finite()) {
    const double steps = y.to_double() * 32;
    const bool is_short = Big(steps) == y.scaled(5) && steps == std::round(steps);
    if (is_short && std::fabs(steps) < 0x1p40 && random_.coin()) {
      return finish(power_by_products(x, std::lround(steps)));
    }
    if (x > 0 && random_.coin()) {
      const bool is_natural = random_.coin();
      const Operation log = is_natural ? Operation::log : Operation::log2;
      const Big logarithm = approximate(log, real_value(log, x), x, x);
      return function(is_natural ? Operation::exp : Operation::exp2, multiply(y, logarithm));
    }
  }
  if (!derives(Operation::pow)) return approximate(Operation::pow, Big::of(mpfr_pow, x, y), x, x);
  if (x.is_zero() && y.is_zero()) return garbage();
  const Big size = function(Operation::exp2, multiply(y, function(Operation::log2, abs(x))));
  return x < 0 ? random_.pick<Big>({size, -size, NAN}) : size;
}

}  // namespace property
