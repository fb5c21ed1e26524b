#pragma once

// Quotients and functions in Affine. Operands come closed and flushed. Where a rule gives no bound,
// the caller turns to Bounded's. docs/proofs/iteration.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <optional>

#include "number/affine_rules.hpp"
#include "rules/operations.hpp"

namespace errbound::detail::affine {

/// Claim: `approximated` allows a rounding or the function's limit, and both grow with the size of
/// the result. Then the result may be flushed.
inline Form approximated(const Model& model, Operation operation, const Form& exact,
                         const Set<double>& arguments) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return rounded(model, exact);
  const std::optional<FunctionError> error = function_error(model, accuracy, arguments);
  if (!error || !model.limits_hold(operation)) return unbounded(exact.centre);
  const Upper size = greatest(exact);
  const Upper limit =
      larger_of(size, model.format.smallest_normal) * error->relative + error->absolute;
  return within(model,
                flushed(model, with_error(exact, larger_of(limit, rounding_error(model, size)))));
}

/// The real quotient of any two executions' values. `lowest` is not above the divisor's size.
///
/// Claim: with q = ca / cb and L = (da - q db) / cb, the ideal quotient is exactly
/// q + L - L db / (cb + db). Errors ea and eb change it by at most (ea + |quotient| eb) / lowest.
inline Form real_quotient(const Form& a, const Form& b, double lowest) {
  const double centre = a.centre / b.centre;
  const double by_a = 1 / b.centre;
  const double by_b = -centre / b.centre;
  if (!std::isfinite(centre) || !std::isfinite(by_a) || !std::isfinite(by_b)) {
    return unbounded(centre);
  }
  // What the host's rounding of the slopes leaves out of L.
  const Upper slip =
      host_error(by_a) * a.radius + (host_error(by_b) + host_error(centre).over(lowest)) * b.radius;
  const Combination linear = Combination().plus(by_a, a).plus(by_b, b);
  const auto remainder_with = [&](Upper size, Upper divisor_radius) {
    return (size + slip) * divisor_radius.over(lowest);
  };
  Upper remainder = remainder_with(linear.size(), b.radius);
  const Upper by_host = host_error(centre) + slip;
  const Upper size = Upper::size_of(centre) + by_host + linear.size() + remainder;
  const Upper error = (size * b.error + a.error).over(lowest) + by_host;
  if (matters(remainder, error))
    remainder = remainder_with(linear.tight_size(), tightened(b).radius);
  return linear.form(centre, error, remainder);
}

/// Claim: a device either divides, or rounds the product of a with a reciprocal that has its own
/// error, overflow and flush. That product errs by |a| times the reciprocal's error.
inline Form divided(const Model& model, const Form& a, const Form& b) {
  const double centre = a.centre / b.centre;
  if (!is_bounded(a) || !is_bounded(b) || is_exactly(a, 0)) return unbounded(centre);
  const double lowest = least(b);
  if (lowest <= 0) return unbounded(centre);
  const Set<double> divisors{lowest, greatest(b).value()};
  const Form quotient = real_quotient(a, b, lowest);
  if (!is_bounded(quotient)) return quotient;
  const Form direct = approximated(model, Operation::divide, quotient,
                                   hull(divisors, {std::max(least(a), 0.0), greatest(a).value()}));
  // With its whole range as the radius, the error that this gains is the reciprocal's own.
  const Form inverses = enclosing(exact_quotient(Set<double>::point(1), divisors), 1 / lowest);
  if (!is_bounded(inverses)) return unbounded(centre);
  const Form reciprocal =
      approximated(model, Operation::reciprocal,
                   {.centre = inverses.centre, .radius = inverses.error}, divisors);
  if (!is_bounded(reciprocal)) return unbounded(centre);
  const Form product = rounded(model, with_error(quotient, greatest(a) * reciprocal.error));
  return direct.error < product.error ? product : direct;
}

/// Claim: exp(c + t) = exp(c) (1 + t) + remainder, where |remainder| <= exp(c + |t|) t^2 / 2
/// (Taylor), and exp(c + w) bounds the slope within w of c.
inline Form real_exponential(const Form& argument, double centre) {
  const Upper by_host = host_error(centre);
  const Upper value = Upper(centre) + by_host;
  const auto steepest = [&](const Form& x) { return value * (Upper(1) + small_growth(reach(x))); };
  const auto remainder = [&](const Form& x) { return steepest(x) * x.radius * x.radius * 0.5; };
  const Form x =
      matters(remainder(argument), value * argument.error) ? tightened(argument) : argument;
  const Upper error = steepest(x) * x.error + by_host * (Upper(1) + x.radius);
  return Combination().plus(centre, x).form(centre, error, remainder(x));
}

/// Gathers a smooth function of one or two operands.
///
/// Claim (the mean value theorem): if a set holds the derivative by x on the whole range, then x's
/// deviation acts through any slope, up to the set's distance from that slope times the radius, and
/// x's error grows by at most the set's largest size.
class MeanValue {
 public:
  MeanValue& by(const Form& x, const Set<double>& derivatives) {
    if (!derivatives.is_finite()) {
      error_ = infinity;
      return *this;
    }
    const double slope = derivatives.lo / 2 + derivatives.hi / 2;
    linear_.plus(slope, x);
    remainder_ += farthest(derivatives, slope) * x.radius;
    error_ += farthest(derivatives, 0) * x.error;
    return *this;
  }

  /// `centre` is the double nearest to the value at the operands' centres.
  Form form(double centre) const {
    return linear_.form(centre, error_ + host_error(centre), remainder_);
  }

 private:
  Combination linear_;
  Upper remainder_;
  Upper error_;
};

/// `operation` is a math function, and `centre` the double nearest to its value at x's centre.
inline Form evaluated(const Model& model, Operation operation, const Form& x, double centre) {
  if (!is_bounded(x) || !std::isfinite(centre) || model.functions[operation].may_be_derived ||
      lacks_limit(operation, range(x).lo)) {
    return unbounded(centre);
  }
  const auto smooth = [&](const Form& tight) {
    return MeanValue().by(tight, function_of(operation).slopes(range(tight))).form(centre);
  };
  const Form exact =
      operation == Operation::exp ? real_exponential(x, centre) : smooth(tightened(x));
  return is_bounded(exact) ? approximated(model, operation, exact, exact_abs(range(x))) : exact;
}

/// The derivatives of x^y are y x^(y - 1) and x^y log x.
inline Form raised(const Model& model, const Form& base, const Form& exponent, double centre) {
  if (!is_bounded(base) || !is_bounded(exponent) || !std::isfinite(centre) ||
      model.may_derive_pow()) {
    return unbounded(centre);
  }
  const Form x = tightened(base);
  const Form y = tightened(exponent);
  const Set<double> bases = range(x);
  const Set<double> exponents = range(y);
  const Set<double> powers = image(Binary::pow, bases, exponents);
  if (!powers.is_finite()) return unbounded(centre);
  MeanValue power;
  power.by(x, exact_product(exponents, image(Binary::pow, bases, shifted(exponents, -1))));
  if (!is_exact(y)) power.by(y, exact_product(powers, image(Operation::log, bases)));
  const Form exact = power.form(centre);
  return is_bounded(exact) ? approximated(model, Operation::pow, exact, exact_abs(bases)) : exact;
}

}  // namespace errbound::detail::affine
