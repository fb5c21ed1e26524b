#pragma once

// Rules for roundings whose place is not known: a kernel may hold a value times some factor, and
// take that factor out later. They use relative errors only, which no scaling changes.
// docs/proofs/rules.md has the proofs in full.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "rules/operations.hpp"
#include "rules/upper.hpp"

namespace errbound::detail {

/// Every value within the error of a member. An exact zero is zero at every scale.
template <EndType End>
Set<End> widened_by(const Model& model, const Set<End>& x, FunctionError error) {
  if (x.has_no_number() || (x.lo == 0 && x.hi == 0)) return x;
  return settled<End>(model,
                      {-highest_value(model, -x, error), highest_value(model, x, error), x.flags});
}

/// The kernel may hold x times `scale`, and cut that with `operand`.
///
/// Claim: each rounding is a factor 1 + d with |d| <= u, plus an underflow that the later ones
/// enlarge. Taking a scale below 1 out again enlarges the underflows too.
inline FunctionError looseness_of(const Model& model, const Model& operand, std::uint64_t roundings,
                                  std::uint64_t underflows, double scale) {
  double underflow = model.underflow;
  if (0 < scale && scale < 1) {
    underflow = quotient_up(
        std::max({underflow, operand.format.smallest_subnormal, operand.flush_below}), scale);
  }
  const double operations = sum_up(count_up(roundings), count_up(underflows));
  const double enlarged = sum_up(1, growth(product_up(operations, model.operation.unit)));
  return {growth(product_up(count_up(roundings), model.operation.unit)),
          product_up(product_up(operations, underflow), enlarged)};
}

template <EndType End>
Set<End> loosened(const Model& model, const Model& operand, const Set<End>& x,
                  std::uint64_t roundings, std::uint64_t underflows, double scale) {
  return widened_by(model, x, looseness_of(model, operand, roundings, underflows, scale));
}

/// x, or what a conversion makes of it. A known value is rounded as it stands. Any other may be met
/// at another scale, where the conversion keeps its sign and errs by at most u, or by a whole gap
/// if it truncates.
template <EndType End>
Set<End> cut(const Model& to, const Model& from, const Set<End>& x) {
  Set<End> result = hull(x, converted(to, from, x));
  if (x.lo < x.hi) {
    const double unit = to.rounding_error().unit;
    Set<End> scaled = flushed(to, widened_by(to, x, {unit, 0}));
    if (x.lo >= 0) scaled.lo = std::max<End>(scaled.lo, 0);
    if (x.hi <= 0) scaled.hi = std::min<End>(scaled.hi, 0);
    result = hull(result, scaled);
  }
  return result;
}

/// The limit of an operation on arguments of these magnitudes, its rounding included.
inline std::optional<FunctionError> error_of(const Model& model, Operation operation,
                                             const Set<double>& magnitudes) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) {
    return FunctionError{model.operation.unit, 0};
  }
  std::optional<FunctionError> error = function_error(model, accuracy, magnitudes);
  if (error) error->relative = std::max(error->relative, model.operation.unit);
  return error;
}

/// The relative error of a division by 1 to `most`, or of a product with the reciprocal.
/// Infinite if there is no limit. The absolute part counts as an underflow.
inline Upper division_error(const Model& model, double most) {
  const auto direct = error_of(model, Operation::divide, {1, most});
  const auto reciprocal = error_of(model, Operation::reciprocal, {1, most});
  if (!direct || !reciprocal || reciprocal->absolute > 0) return infinity;
  return larger_of(direct->relative, Upper(reciprocal->relative) + model.operation.unit);
}

}  // namespace errbound::detail
