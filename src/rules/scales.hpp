#pragma once

// Rules for roundings whose place is not known: a kernel may hold a value times some factor, and
// take that factor out later. They use relative errors only, which no scaling changes.
// docs/rules.md has the proofs in full.

#include <algorithm>
#include <cstdint>
#include <optional>

#include "rules/operations.hpp"

namespace errbound::detail {

/// Every value within the error of a member. An exact zero is zero at every scale.
template <EndType End>
Set<End> widened_by(const Model& model, const Set<End>& x, FunctionError error) {
  if (x.has_no_number() || (x.lo == 0 && x.hi == 0)) return x;
  return settled<End>(model,
                      {-highest_value(model, -x, error), highest_value(model, x, error), x.flags});
}

/// What one operation may lose to underflow, or to flushing.
inline double underflow_error(const Model& model) {
  return std::max(model.operation.tiny, model.flush_below);
}

/// The kernel may hold x times `scale`, and cut that with `operand`.
///
/// Claim: each rounding is a factor 1 + d with |d| <= u, plus an underflow that the later ones
/// enlarge. Taking a scale below 1 out again enlarges the underflows too.
template <EndType End>
Set<End> loosened(const Model& model, const Model& operand, const Set<End>& x,
                  std::uint64_t roundings, std::uint64_t underflows, double scale) {
  double underflow = underflow_error(model);
  if (0 < scale && scale < 1) {
    underflow = quotient_up(
        std::max({underflow, operand.format.smallest_subnormal, operand.flush_below}), scale);
  }
  const double operations = sum_up(count_up(roundings), count_up(underflows));
  const double enlarged = sum_up(1, growth(product_up(operations, model.operation.unit)));
  return widened_by(model, x,
                    {growth(product_up(count_up(roundings), model.operation.unit)),
                     product_up(product_up(operations, underflow), enlarged)});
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

/// The errors of the stages of an exponential.
struct StageErrors {
  double each = 0;      ///< Relative, in every stage.
  double per_unit = 0;  ///< Relative, for each unit of a stage's argument.
  double absolute = 0;  ///< In every stage.
};

/// An exponential of an argument below minus this is zero in every format, even if that argument is
/// off by half.
inline constexpr double vanishing_distance = 2048;

/// For arguments from -distance to 0. An argument of exp2 is up to 1.5 times as large.
inline std::optional<StageErrors> stage_errors(const Model& model, Operation operation,
                                               double distance) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) {
    return StageErrors{model.operation.unit, 0, underflow_error(model)};
  }
  const double stretch = operation == Operation::exp2 ? 1.5 : 1;
  const double farthest = product_up(distance, stretch);
  const double near = std::min(farthest, vanishing_distance * stretch);
  const auto inside = function_error(model, accuracy, {0, near});
  const auto beyond = function_error(model, accuracy, {near, farthest});
  if (!model.functions_limited || !inside || !beyond) return std::nullopt;
  StageErrors errors;
  for (const Limit& limit : accuracy.limits) {
    if (limit.from > near) continue;
    // One more ulp covers limits that count from the rounded result.
    const double ulps = sum_up(limit.ulps, accuracy.kind == Accuracy::Kind::from_exact ? 0 : 1);
    errors.each = std::max(errors.each, product_up(ulps, model.format.epsilon));
    errors.per_unit = std::max(errors.per_unit, product_up(product_up(limit.ulps_per_unit, stretch),
                                                           model.format.epsilon));
  }
  const double floor =
      product_up(std::max(inside->relative, beyond->relative), model.format.smallest_normal);
  errors.absolute =
      sum_up(sum_up(floor, std::max(inside->absolute, beyond->absolute)), underflow_error(model));
  return errors;
}

/// `weight` holds the real exp(x - m), where m is the maximum, and `distance` is at least m - x.
///
/// Claim: after r rescalings the weight is a product of r + 1 exponentials, whose arguments are not
/// positive and total x - m. So the errors in proportion to an argument, the subtractions'
/// included, total those of one argument. Each stage adds its own error and a product's. Four more
/// roundings stand for those that follow at the stage's scale: a product, a sum of two terms, a
/// reciprocal and a product with it.
///
/// In base two, x and each running maximum may be multiplied by log2(e) and rounded before they are
/// subtracted, and none is larger than |m| + distance. A maximum occurs in two stages with opposite
/// signs, and fusing may leave it unrounded in one of them: r + 2 roundings remain.
template <EndType End>
Set<End> rescaled(const Model& model, const Set<End>& weight, double distance, double maximum,
                  std::uint64_t rescales, Base base) {
  const bool base_two = base == Base::e_or_two;
  if ((rescales == 0 && !base_two) || weight.has_no_number() || weight.is(0)) return weight;
  std::optional<StageErrors> stage = stage_errors(model, Operation::exp, distance);
  const auto other = stage_errors(model, base_two ? Operation::exp2 : Operation::exp, distance);
  if (!stage || !other) {
    return Set<End>::anything(flag::no_limit(stage ? Operation::exp2 : Operation::exp));
  }
  stage = {std::max(stage->each, other->each), std::max(stage->per_unit, other->per_unit),
           std::max(stage->absolute, other->absolute)};
  const double u = model.operation.unit;
  const double stages = sum_up(count_up(rescales), 1);
  const double by_maxima = base_two ? product_up(sum_up(stages, 1), u) : 0;
  // The subtraction; in base two also the constant's two roundings, and the product with it.
  const double own = growth(product_up(base_two ? 4 : 1, u));
  const double per_size = product_up(by_maxima, sum_up(1, own));
  const double per_unit = sum_up(sum_up(stage->per_unit, own), per_size);
  if (per_unit > 0.5) return Set<End>::anything(flag::no_limit(Operation::exp));
  double exponent = product_up(stages, sum_up(stage->each, u));
  exponent = sum_up(exponent, product_up(3, u));
  exponent = sum_up(exponent, product_up(per_unit, std::min(distance, vanishing_distance)));
  exponent = sum_up(exponent, product_up(per_size, maximum));
  const double relative = growth(exponent);
  const double absolute = product_up(stages, sum_up(stage->absolute, underflow_error(model)));
  return widened_by(model, weight, {relative, product_up(absolute, sum_up(1, relative))});
}

}  // namespace errbound::detail
