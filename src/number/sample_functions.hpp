#pragma once

// The typical errors of division and of the math functions. docs/proofs/band.md describes the
// model.

#include <algorithm>
#include <array>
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

ERRBOUND_LEAN inline double derived_limit(const Model& model, Operation operation, double argument,
                                          double value) {
  return reach_from(evaluated(model, operation, Set<double>::point(argument)), value);
}

inline void add_approximation(Simulated& result, Operation operation, double argument,
                              double limit) {
  const auto name = static_cast<std::uint64_t>(operation) + 1;
  add_noise(result, std::copysign(limit * limit_share, result.centre.high), name);
  add_noise(result, limit * limit_share, mixed(name, hash_of(argument)));
}

/// What the errors of x make of those of f(x), where f has this slope for about a `stretch`.
template <std::invocable<double> Function>
PerRun carried_through(const Function& f, double slope, const Simulated& x, double stretch = 1) {
  PerRun errors{};
  if (x.exact) return errors;
  const double centre = x.centre.high;
  const bool is_linear = mean_size(x.errors) <= 0x1p-12 * std::min(stretch, std::fabs(centre));
#pragma omp simd
  for (std::size_t k = 0; k < sample_runs; ++k) errors[k] = slope * x.errors[k];
  if (is_linear) return errors;
  const double value = f(centre);
  for (std::size_t k = 0; k < sample_runs; ++k) {
    // A device may be some deviations further out than any run, where f may be steeper.
    constexpr double further = 4;
    const double near = f(centre + x.errors[k]) - value;
    const double far = (f(centre + further * x.errors[k]) - value) / further;
    errors[k] = std::fabs(near) >= std::fabs(far) ? near : far;
  }
  return errors;
}

/// `operation` is one of ERRBOUND_FUNCTIONS.
inline Simulated sampled_function(const Model& model, Operation operation, const Simulated& x) {
  const double argument = x.centre.high;
  Simulated result{.errors = {}, .centre = libm_function(operation, x.centre), .exact = true};
  const double value = result.centre.high;
  if (has_unknown_errors(x)) forget_errors(result);
  if (!std::isfinite(argument) || (!std::isfinite(value) && x.exact)) return result;
  result.errors = carried_through([operation](double y) { return libm_function(operation, y); },
                                  slope_of(operation, argument, value), x,
                                  straight_stretch(operation, argument, value));
  result.exact = false;
  round_runs(model, result);
  const double limit = model.functions[operation].may_be_derived
                           ? derived_limit(model, operation, argument, value)
                           : limit_at(model, operation, argument, value);
  add_approximation(result, operation, argument, limit);
  return result;
}

/// A device may be beyond a jump that no run meets, as at a multiple of fmod's divisor.
inline void add_jump(Simulated& result, Binary operation, const Simulated& x, const Simulated& y,
                     const std::array<double, 2>& slopes) {
  const auto plausible = [](const Simulated& own) {
    const double reach = own.exact ? 0 : plausible_error(own);
    return Set<double>{own.centre.high - reach, own.centre.high + reach};
  };
  const Set<double> a = plausible(x);
  const Set<double> b = plausible(y);
  if (!std::isfinite(a.hi - a.lo + b.hi - b.lo + result.centre.high)) return;
  const double reach = reach_from(image(operation, a, b), result.centre.high);
  const double smooth = std::fabs(slopes[0]) * (a.hi - a.lo) + std::fabs(slopes[1]) * (b.hi - b.lo);
  const Set<double> wholes =
      exact_unary(operation == Binary::fmod ? Unary::trunc : Unary::rint, exact_quotient(a, b));
  const bool wraps = function_of(operation).limit == Operation::fmod && wholes.lo < wholes.hi;
  if (wraps || !(reach <= smooth + std::fabs(result.centre.high) * 0x1p-50))
    add_noise(result, reach / 2, hash_of(x.centre.high));
}

ERRBOUND_LEAN inline Simulated sampled_function(const Model& model, Binary operation,
                                                const Simulated& x, const Simulated& y) {
  const PairFunction& f = function_of(operation);
  const double a = x.centre.high;
  const double b = y.centre.high;
  const double value = f.host(a, b);
  const std::array<double, 2> slopes = f.slopes(a, b, value);
  Simulated result{
      .errors = {}, .centre = {value, 0}, .exact = operation >= Binary::fmod && x.exact && y.exact};
  result.errors = carried_through([&](double own) { return f.host(own, b); }, slopes[0], x);
  const PerRun by_second =
      carried_through([&](double own) { return f.host(a, own); }, slopes[1], y);
  for (std::size_t k = 0; k < sample_runs; ++k) result.errors[k] += by_second[k];
  if (operation != Binary::pow && !(x.exact && y.exact)) add_jump(result, operation, x, y, slopes);
  round_runs(model, result);
  if (!f.limit) return result;
  const bool is_derived =
      operation == Binary::pow ? model.may_derive_pow() : model.functions[*f.limit].may_be_derived;
  const double limit =
      is_derived
          ? reach_from(evaluated(model, operation, Set<double>::point(a), Set<double>::point(b)),
                       value)
          : limit_at(model, *f.limit, a, value);
  add_approximation(result, *f.limit, a, limit);
  return result;
}

/// 1 / y, with the errors of whichever way the device takes to x / y.
inline Simulated sampled_reciprocal(const Model& model, const Simulated& y) {
  const double divisor = y.centre.high;
  Simulated result{.errors = {}, .centre = DoubleDouble{1} / y.centre, .exact = y.exact};
  const double value = result.centre.high;
  if (!y.exact) {
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) {
      const double share = y.errors[k] * value;
      result.errors[k] = -value * share / (1 + share);
    }
  }
  round_runs(model, result);
  add_approximation(result, Operation::reciprocal, divisor,
                    limit_at(model, Operation::reciprocal, divisor, value));
  // Beside a pole, errors have no typical size.
  if (!(plausible_error(y) < std::fabs(divisor))) forget_errors(result);
  return result;
}

}  // namespace errbound::detail
