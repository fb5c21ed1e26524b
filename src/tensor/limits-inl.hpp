// A profile's limits, in lanes; see rules/operations.hpp.

#include "tensor/sets-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

/// As `function_error` gives it.
struct Allowance {
  Lanes relative;
  Lanes absolute;
  Mask is_known;
};

HWY_INLINE Allowance allowance_of(const Model& model, Operation operation, Ends sizes) {
  const Accuracy& accuracy = model.functions[operation];
  Allowance own{0, 0, all_lanes(accuracy.kind == Accuracy::Kind::correctly_rounded)};
  if (any(own.is_known)) return own;
  const bool from_exact = accuracy.kind == Accuracy::Kind::from_exact;
  for (const Limit& limit : accuracy.limits) {
    const Mask applies = !own.is_known && sizes.hi >= limit.from && sizes.lo <= limit.to;
    const double ulps = limit.ulps + (from_exact ? 0 : model.directed ? 1 : 0.5);
    Lanes relative = (ulps + limit.ulps_per_unit * min(sizes.hi, limit.to)) * model.format.epsilon;
    // e^t - 1 <= t + t^2 for t <= 1.
    if (!from_exact) relative += relative * relative;
    own.relative = max(own.relative, where(applies, padded(relative)));
    own.absolute = max(own.absolute, where(applies, limit.absolute));
    own.is_known = own.is_known || (sizes.lo >= limit.from && sizes.hi <= limit.to);
  }
  own.is_known = own.is_known && own.relative <= 1 && all_lanes(model.limits_hold(operation));
  return own;
}

HWY_INLINE Ends approximated(const Model& model, Operation operation, Ends exact,
                             const Allowance& allowance) {
  const Ends correct = rounded(model, exact);
  if (model.functions[operation].kind == Accuracy::Kind::correctly_rounded) return correct;
  const Ends limit = widened_by(model, exact, allowance.relative, allowance.absolute);
  const Mask is_fixed =
      is(exact, 0) && (allowance.absolute == 0 || all_lanes(operation == Operation::divide));
  return where(is_fixed, correct, flushed_below(model.flush_below, hull(correct, limit)));
}

/// At the reference itself, since the proof may be far wider.
HWY_INLINE Lanes limit_at(const Model& model, Operation operation, Lanes argument, Lanes value) {
  const Allowance own = allowance_of(model, operation, {abs(argument), abs(argument)});
  return where(own.is_known,
               own.relative * max(abs(value), model.format.smallest_normal) + own.absolute,
               not_a_number);
}

HWY_INLINE Moments approximation_of(const Model& model, Lanes value, Lanes limit) {
  return rounding_of(model, value) + noise_of(limit * limit_share) +
         shared(copysign(limit * limit_share, value));
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
