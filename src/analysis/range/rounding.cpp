// What roundings, flushes and changes of format add to an error.

#include "analysis/range/rules.hpp"
#include "rules/scales.hpp"

namespace errbound::detail::range {
namespace {

/// Whether a value other than an exact zero may be smaller than this.
bool may_be_below(const Range& x, double size) { return least(x) < size && most(x) > 0; }

/// Claim: a rounding moves x by at most `unit` times the power of two below |x|, or by `tiny`
/// below the normal range.
Deviation of_rounding(const FormatInfo& format, RoundingError error, const Range& x) {
  const double tiny = may_be_below(x, format.smallest_normal) ? error.tiny : 0;
  const double below = most(x) == 0 ? 0 : binade(-next_up(-most(x)));
  return {std::max(product_up(error.unit, below), tiny), error.unit, tiny};
}

Deviation of_limit(const FormatInfo& format, FunctionError limit, const Range& x) {
  const double floor =
      least(x) < format.smallest_normal ? product_up(limit.relative, format.smallest_normal) : 0;
  return {sum_up(std::max(product_up(limit.relative, most(x)), floor), limit.absolute),
          limit.relative, sum_up(floor, limit.absolute)};
}

/// A device may flush a result before it is rounded, or after.
Value moved_by(const Model& model, const Value& exact, const Deviation& by) {
  Value x = perturbed(exact, by);
  x.computed = exact.computed.is_finite() ? around(exact.computed, by.largest) : exact.computed;
  x.flushed_below = 0;
  return flushed(model.flush_below, x);
}

Value rounded_within(const Model& model, const Value& exact, FunctionError limit) {
  const Deviation by = of_rounding(model.format, model.rounding_error(), exact.computed);
  if (limit.relative == 0 && limit.absolute == 0) return moved_by(model, exact, by);
  return moved_by(model, exact, larger_of(by, of_limit(model.format, limit, exact.computed)));
}

Value in_format(const Model& model, Value x, const Range& computed) {
  x.computed = computed;
  x.held = model.format.format;
  x.sum = {};
  return tightened(x);
}

}  // namespace

/// Claim: a flush moves only a subnormal, by its own size, and leaves nothing for another one.
Value flushed(double below, Value x) {
  if (below <= x.flushed_below || !may_be_below(x.computed, below)) return x;
  const bool is_stored = x.is_stored;
  x = perturbed(x, Deviation::within(std::min(below, most(x.computed))));
  x.computed = flushed_below(below, x.computed);
  x.flushed_below = below;
  x.is_stored = is_stored;
  return x;
}

Value rounded(const Model& model, const Value& exact, FunctionError limit) {
  Range computed = detail::rounded(model, exact.computed);
  if (limit.relative > 0 || limit.absolute > 0)
    computed = hull(computed, detail::flushed(model, widened_by(model, exact.computed, limit)));
  return in_format(model, rounded_within(model, exact, limit), computed);
}

Value scaled(const Model& model, const Value& exact) {
  const Deviation by = of_rounding(model.format, {0, model.operation.tiny}, exact.computed);
  return in_format(model, moved_by(model, exact, by), detail::rounded(model, exact.computed));
}

Value approximated(const Model& model, Operation operation, const Value& exact,
                   const Range& arguments) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return rounded(model, exact);
  const std::optional<FunctionError> limit = function_error(model, accuracy, arguments);
  const Value x = limit && model.limits_hold(operation)
                      ? rounded_within(model, exact, *limit)
                      : perturbed(exact, Deviation::within(infinity));
  return in_format(model, x, detail::approximated(model, operation, exact.computed, arguments));
}

/// As in Bounded, a value stays held in a narrower format, which may take another rounding. A
/// conversion that may saturate counts as an overflow.
Value converted(const Setting& setting, Format to, Format from, const Value& closed) {
  if (to == from) return closed;
  const Model& target = setting.conversion(to);
  const Format held = closed.held;
  const Value x = flushed(setting.conversion(from).flush_below, closed);
  const bool is_kept = x.is_stored && holds(to, held) && most(x.computed) <= target.format.largest;
  if (covers(held, to) || is_kept) {
    Value same = flushed(target.flush_below, x);
    same.computed = settled(target, explained(setting.conversion(from), same.computed));
    return tightened(same);
  }
  const Value result = rounded(target, x);
  return holds(to, held) ? rounded(setting.conversion(held), result) : result;
}

/// Claim: as in Bounded, a stored value is rounded as it stands, and any other at any scale.
Value cut(const Context& context, Format to, const Value& x) {
  if (to == context.format()) return x;
  const Model& target = context.setting.conversion(to);
  if (covers(x.held, to)) return converted(context.setting, to, context.format(), x);
  const Value narrow = rounded(target, x, {x.is_stored ? 0 : target.rounding_error().unit, 0});
  if (covers(to, context.format())) return flushed(context.model.flush_below, narrow);
  return rounded(context.model, narrow);
}

Value loosened(const Context& context, const Value& x, std::uint64_t roundings,
               std::uint64_t underflows, double scale) {
  const Model& model = context.model;
  const FunctionError limit = looseness_of(model, context.setting.conversion(context.operand()),
                                           roundings, underflows, scale);
  if (x.computed.is(0)) return x;
  Value result = perturbed(x, of_limit(model.format, limit, x.computed));
  result.computed = widened_by(model, x.computed, limit);
  // No rounding changes a sign, though the underflow of a term may.
  if (underflows == 0 && x.computed.lo >= 0) result.computed.lo = std::max(result.computed.lo, 0.0);
  if (underflows == 0 && x.computed.hi <= 0) result.computed.hi = std::min(result.computed.hi, 0.0);
  return tightened(result);
}

}  // namespace errbound::detail::range
