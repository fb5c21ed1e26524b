#pragma once

// The weights exp(x - maximum) of a softmax or of attention, by every algorithm of a family.
// docs/proofs/families.md has the proofs in full.

#include <algorithm>
#include <bit>
#include <cstdint>
#include <optional>

#include <errbound/number/values.hpp>

#include "rules/scales.hpp"

namespace errbound::detail {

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
    return StageErrors{model.operation.unit, 0, model.underflow};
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
      sum_up(sum_up(floor, std::max(inside->absolute, beyond->absolute)), model.underflow);
  return errors;
}

/// Attention may normalise its output after each block of at least this many keys.
inline constexpr std::uint64_t least_block = 16;

/// A weight that meets r rescalings, and whose x is d below the maximum, errs by a factor within
/// e^exponent of 1, and then by (r + 1) `absolute` times that factor.
struct WeightErrors {
  Upper fixed;
  Upper per_rescale;
  Upper per_distance;  ///< Beyond the vanishing distance nothing more is charged.
  Upper per_maximum;
  Upper absolute;
  double largest_folded = infinity;  ///< A row whose maximum is larger pays no `per_maximum`.
  Flags no_limit = 0;                ///< Why there is no bound, if there is none.

  /// `maximum` holds the magnitude of the row's maximum.
  Upper exponent(Upper rescales, double distance, const Set<double>& maximum) const {
    const double folded = maximum.lo > largest_folded ? 0 : std::min(maximum.hi, largest_folded);
    return fixed + per_rescale * rescales + per_distance * std::min(distance, vanishing_distance) +
           per_maximum * folded;
  }
};

/// Adds what it costs to normalise on the way, and to merge parts by their log-sum-exp.
///
/// Claim: the sums that a kernel divides by and multiplies by again cancel, but for a division and
/// a product each time. A weight meets two log-sum-exps, its part's and the whole's, and their
/// errors are errors of its argument: two logarithms of at most log n, and six roundings of at most
/// |m| + d + log n. The merge's exponential is one of the rescalings, and its argument is at most
/// log n larger.
inline void add_parts(const Model& model, Stages stages, Upper per_argument, WeightErrors& errors) {
  const double terms = count_up(stages.terms);
  const auto natural = error_of(model, Operation::log, {0.5, 2 * terms});
  const auto binary = error_of(model, Operation::log2, {0.5, 2 * terms});
  const Upper division = division_error(model, 2 * terms);
  if (!natural || !binary || !division.is_finite()) {
    errors.no_limit = flag::no_limit(!natural  ? Operation::log
                                     : !binary ? Operation::log2
                                               : Operation::divide);
    return;
  }
  const Upper u = model.operation.unit;
  const Upper roundings = growth((u * 6).value());
  // A change of base has a constant and a product.
  const Upper logarithms = (larger_of(natural->relative, binary->relative) + u * 2) * 2;
  const Upper per_log = per_argument + roundings + logarithms;
  const Upper log_terms = Upper(count_up(std::bit_width(stages.terms))) * 0.6932;
  const std::uint64_t blocks = (stages.terms + least_block - 1) / least_block;
  errors.fixed += (division + u) * count_up(std::min(blocks, stages.rescales) + 1) +
                  per_log * log_terms + larger_of(natural->absolute, binary->absolute) * 2;
  errors.per_distance += roundings;
  errors.per_maximum += roundings;
  // The log-sum-exps hold the weights' own errors too.
  for (Upper* part :
       {&errors.fixed, &errors.per_rescale, &errors.per_distance, &errors.per_maximum}) {
    *part = *part * (per_log + 1);
  }
}

/// For weights up to `distance` below the maximum. Only attention needs `stages.rescales` here.
///
/// Claim: after r rescalings the weight is a product of r + 1 exponentials, whose arguments are not
/// positive and total x - m. So the errors in proportion to an argument, the subtractions'
/// included, total those of one argument. Each stage adds its own error and a product's. Four more
/// roundings stand for those that follow at the stage's scale: a product, a sum of two terms, a
/// reciprocal and a product with it.
///
/// In base two, x and each running maximum may be multiplied by log2(e) and rounded before they are
/// subtracted, and none is larger than |m| + d. A maximum occurs in two stages with opposite signs,
/// so two roundings remain if the kernel keeps the product. Attention may take it again, and fuse
/// it in one of the two stages, which leaves r + 2.
inline WeightErrors weight_errors(const Model& model, Stages stages, double distance) {
  const bool natural = stages.family == Family::two_passes;
  const auto first = stage_errors(model, Operation::exp, distance);
  const auto second = natural ? first : stage_errors(model, Operation::exp2, distance);
  WeightErrors errors;
  if (!first || !second) {
    errors.no_limit = flag::no_limit(first ? Operation::exp2 : Operation::exp);
    return errors;
  }
  const Upper u = model.operation.unit;
  const Upper each = std::max(first->each, second->each);
  // The subtraction; in base two also the constant's two roundings, and the product with it.
  const Upper own = natural ? u : growth((u * 3 + u).value());
  const Upper per_argument = own + std::max(first->per_unit, second->per_unit);
  errors.fixed = each;
  errors.absolute = Upper(std::max(first->absolute, second->absolute)) + model.underflow;
  if (!natural) {
    const bool telescopes = stages.family == Family::softmax;
    errors.fixed += u * 2 + u * 2;
    errors.per_rescale = each + u;
    errors.per_maximum = Upper(count_up(telescopes ? 2 : stages.rescales + 2)) * u * (own + 1);
    if (telescopes) errors.largest_folded = largest_folded(model.format.epsilon);
  }
  errors.per_distance = per_argument + errors.per_maximum;
  if (stages.family == Family::attention_in_parts) add_parts(model, stages, per_argument, errors);
  if (errors.per_distance.value() > 0.5) errors.no_limit = flag::no_limit(Operation::exp);
  return errors;
}

/// `weight` holds the real exp(x - m), for x and the maximum m in their sets. An operand format is
/// that of matrix products, so it cuts no factor here.
template <EndType End>
Set<End> rescaled(const Model& model, const Set<End>& weight, const Set<double>& x,
                  const Set<double>& maximum, Stages stages) {
  if (weight.has_no_number() || weight.is(0)) return weight;
  double distance = infinity;
  if (maximum.is_finite()) distance = std::max(0.0, sum_up(maximum.hi, -x.lo));
  const WeightErrors errors = weight_errors(model, stages, distance);
  if (errors.no_limit != 0) return Set<End>::anything(errors.no_limit);
  const Upper rescales = count_up(stages.rescales);
  const Upper relative = growth(errors.exponent(rescales, distance, exact_abs(maximum)).value());
  const Upper absolute = (rescales + 1) * errors.absolute * (relative + 1);
  return widened_by(model, weight, {relative.value(), absolute.value()});
}

}  // namespace errbound::detail
