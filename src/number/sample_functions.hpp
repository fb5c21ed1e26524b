#pragma once

// The typical errors of division and of the math functions. docs/typical.md describes the model.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "number/sample_rounding.hpp"
#include "rules/operations.hpp"

namespace errbound::detail {

/// The profile's limit for one call that gives `value`. NaN if it has none.
inline double limit_at(const Model& model, Operation operation, double argument, double value) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return 0;
  const auto error = function_error(model, accuracy, {std::fabs(argument), std::fabs(argument)});
  if (!error || !model.limits_hold(operation)) return not_a_number;
  if (value == 0) return error->absolute;
  return error->relative * std::max(std::fabs(value), model.format.smallest_normal) +
         error->absolute;
}

inline double reach_from(const Set<double>& results, double value) {
  return results.is_finite() ? std::max(results.hi - value, value - results.lo) : not_a_number;
}

inline void add_approximation(Sample& result, Operation operation, double argument, double limit) {
  const auto name = static_cast<std::uint64_t>(operation) + 1;
  add_noise(result, std::copysign(limit * limit_share, result.centre.high), name);
  add_noise(result, limit * limit_share, mixed(name, hash_of(argument)));
}

/// What the errors of x make of those of f(x), where f has this slope.
template <std::invocable<double> Function>
PerRun carried_through(const Function& f, double slope, const Sample& x) {
  PerRun errors{};
  if (x.exact) return errors;
  const double centre = x.centre.high;
  const bool is_linear = mean_size(x.errors) <= 0x1p-12 * std::min(1.0, std::fabs(centre));
  const double value = is_linear ? 0 : f(centre);
  for (std::size_t k = 0; k < sample_runs; ++k) {
    if (is_linear) {
      errors[k] = slope * x.errors[k];
      continue;
    }
    // A device may be some deviations further out than any run, where f may be steeper.
    constexpr double further = 4;
    const double near = f(centre + x.errors[k]) - value;
    const double far = (f(centre + further * x.errors[k]) - value) / further;
    errors[k] = std::fabs(near) >= std::fabs(far) ? near : far;
  }
  return errors;
}

/// `operation` is one of sqrt to erf.
inline Sample sampled_function(const Model& model, Operation operation, const Sample& x) {
  const double argument = x.centre.high;
  Sample result{.centre = libm_function(operation, x.centre), .exact = true};
  const double value = result.centre.high;
  if (has_unknown_errors(x)) forget_errors(result);
  if (!std::isfinite(argument) || (!std::isfinite(value) && x.exact)) return result;
  result.errors = carried_through([operation](double y) { return libm_function(operation, y); },
                                  slope_of(operation, argument, value), x);
  result.exact = false;
  round_runs(model, result);
  const double limit =
      model.functions[operation].may_be_derived
          ? reach_from(evaluated(model, operation, Set<double>::point(argument)), value)
          : limit_at(model, operation, argument, value);
  add_approximation(result, operation, argument, limit);
  return result;
}

inline Sample sampled_power(const Model& model, const Sample& x, const Sample& y) {
  const double base = x.centre.high;
  const double exponent = y.centre.high;
  const double value = std::pow(base, exponent);
  Sample result{.centre = {value, 0}};
  result.errors = carried_through([=](double b) { return std::pow(b, exponent); },
                                  exponent * std::pow(base, exponent - 1), x);
  const PerRun by_exponent = carried_through([=](double e) { return std::pow(base, e); },
                                             value == 0 ? 0 : value * std::log(base), y);
  for (std::size_t k = 0; k < sample_runs; ++k) result.errors[k] += by_exponent[k];
  round_runs(model, result);
  const double limit =
      model.may_derive_pow()
          ? reach_from(raised(model, Set<double>::point(base), Set<double>::point(exponent)), value)
          : limit_at(model, Operation::pow, base, value);
  add_approximation(result, Operation::pow, base, limit);
  return result;
}

/// 1 / y, with the errors of whichever way the device takes to x / y.
inline Sample sampled_reciprocal(const Model& model, double dividend, const Sample& y) {
  const double divisor = y.centre.high;
  Sample result{.centre = DoubleDouble{1} / y.centre, .exact = y.exact};
  const double value = result.centre.high;
  for (std::size_t k = 0; !y.exact && k < sample_runs; ++k) {
    const double share = y.errors[k] * value;
    result.errors[k] = -value * share / (1 + share);
  }
  round_runs(model, result);
  add_approximation(result, Operation::reciprocal, divisor,
                    limit_at(model, Operation::reciprocal, divisor, value));
  // Beside a pole, errors have no typical size.
  if (!(plausible_error(y) < std::fabs(divisor)) || !std::isfinite(dividend * value)) {
    forget_errors(result);
  }
  return result;
}

}  // namespace errbound::detail
