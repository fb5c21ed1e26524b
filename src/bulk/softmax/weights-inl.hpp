// What the proof and the band both need of a weight, for each of Highway's targets.

#if defined(ERRBOUND_SOFTMAX_WEIGHTS) == defined(HWY_TARGET_TOGGLE)
#ifdef ERRBOUND_SOFTMAX_WEIGHTS
#undef ERRBOUND_SOFTMAX_WEIGHTS
#else
#define ERRBOUND_SOFTMAX_WEIGHTS
#endif

#include <limits>

#include "bulk/softmax/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

/// An error term takes a dozen operations at most, here and in the rule that it follows. Times
/// this, it is above the rule's, which rounds each of them up.
inline constexpr double padding = 1 + 0x1p-47;

/// Beyond the range of exp, the weight of this distance stands in. No double is that small.
inline constexpr double stand_in_distance = 800;

/// Unlike `exact_sum`, it overflows only if its result does.
HWY_INLINE Pair exact_difference(V a, V b) {
  const Mask a_is_larger = hn::Abs(b) < hn::Abs(a);
  return exact_ordered_sum(hn::IfThenElse(a_is_larger, a, hn::Neg(b)),
                           hn::IfThenElse(a_is_larger, hn::Neg(b), a));
}

/// How far some values lie below the maximum.
struct Distances {
  V plain;        ///< Rounded, but never infinite.
  Mask is_exact;  ///< It needed no rounding.
  Mask is_far;
  Mask is_masked;
  Pair near;  ///< Exact, or else the stand-in.

  HWY_INLINE Pair unless_far(Pair x) const {
    return {hn::IfThenElse(is_far, all(stand_in_distance), x.high),
            hn::IfThenZeroElse(is_far, x.low)};
  }
};

HWY_INLINE Distances distances_of(V x, double top) {
  const Pair exact = exact_difference(all(top), x);
  Distances distances{hn::Min(exact.high, all(std::numeric_limits<double>::max())),
                      exact.low == all(0), exact.high >= all(-lowest_exp_argument),
                      x == all(-detail::infinity), exact};
  distances.near = distances.unless_far(exact);
  return distances;
}

/// As `growth`, for t <= 1.
HWY_INLINE V small_growth(V t) {
  return t * hn::MulAdd(t, hn::MulAdd(t, all(0.25), all(0.5)), all(1));
}

/// As `function_error`, for all that rounding and flushing make of the arguments. It is no limit if
/// it is above 1.
HWY_INLINE V exp_error_at(const Rules& rules, const Distances& distances, bool may_flush) {
  if (rules.exp_error) return all(*rules.exp_error);
  const V largest = all(std::numeric_limits<double>::max());
  const V blur = hn::MulAdd(distances.plain, all(0x1p-51), all(4 * rules.input_flush));
  const Mask is_sharp =
      hn::And(distances.is_exact,
              distances.plain >= (may_flush ? all(detail::infinity) : all(rules.input_flush)));
  V least = hn::Max(distances.plain - hn::IfThenZeroElse(is_sharp, blur), all(0));
  V most = hn::Min(distances.plain + hn::IfThenZeroElse(is_sharp, blur), largest);
  if (!rules.is_f64()) {
    least = hn::Neg(multiple_up(hn::Neg(least), gap_at(rules.arguments, least)));
    most = hn::Min(multiple_up(most, gap_at(rules.arguments, most)), largest);
  }
  V error = all(0);
  Mask is_covered = hn::FirstN(tag, 0);
  for (const ExpLimit& limit : rules.exp_limits) {
    const Mask touches = hn::And(most >= all(limit.from), least <= all(limit.to));
    const V own = hn::MulAdd(hn::Min(most, all(limit.to)), all(limit.per_unit), all(limit.base));
    error = hn::Max(error, hn::IfThenElseZero(hn::AndNot(is_covered, touches), own));
    is_covered = hn::Or(is_covered, hn::And(least >= all(limit.from), most <= all(limit.to)));
  }
  return rules.exp_counts_from_rounded ? small_growth(error) : error;
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
