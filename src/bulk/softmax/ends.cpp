// Each function follows the rule that it names, and gives ends that hold the rule's exact ones.

#include "bulk/softmax/ends.hpp"

#include <array>

#include "number/upper.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/softmax/ends.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "bulk/softmax/weights-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

using detail::DoubleDouble;
using Lanes = std::array<double, most_lanes>;

/// The smallest double, times `scale`.
constexpr double least_step = detail::least_double * scale;

/// A set, times `scale`. The lower end is negated, so that both are rounded up. It is never the
/// larger in size.
struct Ends {
  V below;
  V hi;
};

/// At least x. An f64 target cannot spare a gap, and any other cannot tell four.
template <bool for_f64>
HWY_INLINE V at_least(Pair x) {
  if constexpr (for_f64) return double_up(exact_sum(x.high, x.low));
  const V sum = x.high + x.low;
  return hn::MulAdd(hn::Abs(sum), all(0x1p-51), sum);
}

/// `highest_rounding`, below the largest number.
HWY_INLINE V highest_rounding(const Grid& grid, V x) {
  const V gap = gap_at(grid, x);
  const V rise = hn::IfThenElse(x < all(0), all(grid.negative_rise), all(grid.rise));
  return hn::Min(multiple_up(x, gap), at_least<false>({x, gap * rise}));
}

/// `flushed`. The upper end is positive.
HWY_INLINE Ends flushed(const Grid& grid, Ends x) {
  return {hn::IfThenElse(x.below > all(-grid.flush_below), hn::Max(x.below, all(0)), x.below),
          x.hi};
}

/// `highest_value`, where the error is relative to `size`.
template <bool for_f64>
HWY_INLINE V highest_value(const Grid& grid, Pair x, V size, V relative, V absolute) {
  const V error = hn::MulAdd(relative, hn::Max(size, all(grid.smallest_normal)), absolute);
  return at_least<for_f64>({x.high, hn::MulAdd(error, all(padding), x.low)});
}

template <bool for_f64>
HWY_INLINE V highest_value(const Grid& grid, Pair x, V relative, V absolute) {
  return highest_value<for_f64>(grid, x, hn::Abs(x.high + x.low), relative, absolute);
}

/// By how much the rounding of a difference may exceed `centre`.
template <bool for_f64>
HWY_INLINE V overshoot(const Rules& rules, Pair difference, Pair centre) {
  V end = double_up(difference);
  if constexpr (!for_f64) end = highest_rounding(rules.arguments, end);
  return (end - centre.high) - centre.low;
}

struct Weights {
  Distances distances;
  Pair reference;
  V exp_error;
  Ends ends;
};

/// exp(x - max), by `closed` and `evaluated`. For masks they mean nothing.
///
/// Claim: 1 + d <= exp(d) <= 1 + d + d^2 for |d| <= 1, so one exponential gives both ends. The
/// argument's d is below 2^-13, and 2^-42 in f64. The host's roundings of these terms, and the
/// flush of an argument, therefore stay far below a sixteenth of the exponential's own limit.
template <bool for_f64>
HWY_INLINE Weights weights_of(const Rules& rules, const Row& row, V x) {
  const Distances distances = distances_of(x, row.top);
  Pair least = distances.near;
  Pair most = distances.near;
  if (row.may_flush) {
    const V flushed_x = hn::IfThenZeroElse(hn::Abs(x) < all(rules.input_flush), x);
    least = distances.unless_far(exact_difference(all(row.top_lo), hn::Max(x, flushed_x)));
    most = distances.unless_far(exact_difference(all(row.top_hi), hn::Min(x, flushed_x)));
  }
  const V rise = overshoot<for_f64>(rules, -least, -distances.near);
  const V fall = overshoot<for_f64>(rules, most, distances.near);
  const Pair weight = scaled_exp<for_f64>(-distances.near);
  const V own_error = all(exp_error_limit(for_f64) * 17 / 16);
  const Pair hi{weight.high,
                hn::MulAdd(weight.high, hn::MulAdd(rise, rise, rise) + own_error, weight.low)};
  const Pair below{
      hn::IfThenZeroElse(distances.is_far, hn::Neg(weight.high)),
      hn::IfThenZeroElse(distances.is_far, hn::MulSub(weight.high, fall + own_error, weight.low))};
  const V error = exp_error_at(rules, distances.plain);
  Ends ends = flushed(rules.weights, {highest_value<for_f64>(rules.weights, below, error, all(0)),
                                      highest_value<for_f64>(rules.weights, hi, error, all(0))});
  if constexpr (for_f64) {
    // The ends of exp(0) may be doubles, which any padding would move by a whole gap. Under one
    // limit for all arguments, no smaller argument has a higher end.
    const Mask is_zero = hn::And(least.high == all(0), most.high == all(0));
    const Mask is_below_one = rules.exp_error ? least.high >= all(0) : is_zero;
    const V most_hi = all(rules.exp_of_zero.hi * scale);
    ends = {hn::IfThenElse(is_zero, all(-rules.exp_of_zero.lo * scale), ends.below),
            hn::IfThenElse(is_below_one, hn::Min(ends.hi, most_hi), ends.hi)};
  }
  return {distances, weight, error, ends};
}

/// `growth`, for t up to the end of exp's range.
HWY_INLINE V growth(V t) {
  const V small = small_growth(hn::Min(t, all(1)));
  if (HWY_LIKELY(hn::AllFalse(tag, t > all(1)))) return small;
  const V power = scaled_exp<false>({t, all(0)}).high;
  return hn::Max(small, hn::MulSub(power, all(padding / scale), all(1)));
}

/// `rescaled`, as an operand.
template <bool for_f64>
HWY_INLINE Ends rescaled(const Rules& rules, const Stages& stages, const Weights& weights,
                         V rescales) {
  const V count = rescales + all(1);
  const V distance = hn::Min(weights.distances.plain, all(detail::vanishing_distance));
  const V exponent = hn::MulAdd(count, all(stages.each),
                                hn::MulAdd(distance, all(stages.per_unit), all(stages.fixed)));
  const V relative = growth(exponent * all(padding));
  V absolute = count * all(stages.absolute) * (all(1) + relative);
  // The rule rounds it up to a double.
  if constexpr (for_f64) absolute = multiple_up(absolute * all(padding), all(least_step));
  const Ends& x = weights.ends;
  const V lower_size = hn::IfThenElse(relative < all(0.99), hn::Abs(x.below), x.hi);
  const Ends widened = flushed(
      rules.weights,
      {highest_value<for_f64>(rules.weights, {x.below, all(0)}, lower_size, relative, absolute),
       highest_value<for_f64>(rules.weights, {x.hi, all(0)}, x.hi, relative, absolute)});
  const Mask stays = rescales == all(0);
  return {hn::IfThenElse(stays, x.below, widened.below), hn::IfThenElse(stays, x.hi, widened.hi)};
}

/// A sum, with the total of its additions' errors beside it.
class Tally {
 public:
  HWY_INLINE Tally() : sum_{all(0), all(0)} {}

  HWY_INLINE void add(V term) {
    const Pair next = exact_sum(sum_.high, term);
    sum_ = {next.high, sum_.low + next.low};
  }
  HWY_INLINE void add_small(V term) { sum_.low = sum_.low + term; }

  HWY_INLINE DoubleDouble total() const {
    Lanes highs{};
    Lanes lows{};
    store(sum_.high, highs.data());
    store(sum_.low, lows.data());
    DoubleDouble total{0, 0};
    for (std::size_t lane = 0; lane < lanes(); ++lane) {
      const DoubleDouble next = detail::exact_sum(total.high, highs[lane]);
      total = {next.high, total.low + (next.low + lows[lane])};
    }
    return total;
  }

 private:
  Pair sum_;
};

/// `merged`, from the tallies of the ends.
///
/// Claim: a tally of n terms has fewer than 2 n additions that err, each by at most 2^-53 of twice
/// the terms' sizes. Totalling those errors loses at most 4 n 2^-53 of them. Two terms have one
/// such error, which is kept as it is.
detail::Terms<double> terms_of(DoubleDouble below, DoubleDouble hi, double negative,
                               std::size_t count) {
  using detail::product_up;
  using detail::sum_up;
  const detail::Upper terms = static_cast<double>(count);
  const double lost = count <= 2 ? 0 : (terms * terms * 0x1p-102 * hi.high).value();
  const auto unscaled = [](double x) { return product_up(x, 1 / scale); };
  const double hi_rest = unscaled(sum_up(hi.low, lost));
  return {.lo = -unscaled(below.high),
          .hi = unscaled(hi.high),
          .lo_rest = -unscaled(sum_up(below.low, lost)),
          .hi_rest = hi_rest,
          .positive = sum_up(unscaled(hi.high), hi_rest),
          .negative = unscaled((negative * (detail::host_growth(count) + 1)).value()),
          .count = count,
          .grain = detail::no_grain};
}

/// `ranks` has a count for each value, if there are stages.
template <bool for_f64>
Denominator add_weights(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                        std::span<const double> values, std::span<const double> ranks) {
  Tally reference;
  Tally below;
  Tally hi;
  V negative = all(0);
  V exp_error = all(0);
  const V most_rescales = all(detail::count_up(rules.most_rescales));
  for (std::size_t i = 0; i < values.size(); i += lanes()) {
    const Weights weights = weights_of<for_f64>(rules, row, load(&values[i]));
    Ends ends = weights.ends;
    if (stages)
      ends = rescaled<for_f64>(rules, *stages, weights, hn::Min(load(&ranks[i]), most_rescales));
    const Mask is_masked = weights.distances.is_masked;
    reference.add(weights.reference.high);
    if constexpr (for_f64) reference.add_small(weights.reference.low);
    below.add(hn::IfThenZeroElse(is_masked, ends.below));
    hi.add(hn::IfThenZeroElse(is_masked, ends.hi));
    negative = negative + hn::IfThenZeroElse(is_masked, hn::Max(ends.below, all(0)));
    exp_error = hn::Max(exp_error, hn::IfThenZeroElse(is_masked, weights.exp_error));
  }
  const DoubleDouble total = reference.total();
  return {terms_of(below.total(), hi.total(), total_of(negative), row.unmasked),
          detail::exact_sum(total.high / scale, total.low / scale), largest_of(exp_error)};
}

Denominator add_row(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                    std::span<const double> values, std::span<const double> ranks) {
  return rules.is_f64() ? add_weights<true>(rules, row, stages, values, ranks)
                        : add_weights<false>(rules, row, stages, values, ranks);
}

/// At least x times a factor, of which the pair is within 2^-100.
template <bool for_f64>
HWY_INLINE Pair product_up(V x, V high, V low) {
  if constexpr (for_f64) {
    const Pair product = exact_product(x, high);
    const V rest = hn::MulAdd(x, low, product.low);
    return {product.high, hn::MulAdd(hn::Abs(product.high), all(0x1p-98), rest)};
  } else {
    const V product = x * high;
    return {product, hn::Abs(product) * all(0x1p-51)};
  }
}

/// At least x times any factor in a positive range.
template <bool for_f64>
HWY_INLINE Pair highest_product(V x, DoubleDouble least, DoubleDouble most) {
  const Mask is_negative = x < all(0);
  return product_up<for_f64>(x, hn::IfThenElse(is_negative, all(least.high), all(most.high)),
                             hn::IfThenElse(is_negative, all(least.low), all(most.low)));
}

/// `rounded`.
template <bool for_f64>
HWY_INLINE Ends rounded(const Grid& grid, Ends exact) {
  const Ends x = flushed(grid, exact);
  if constexpr (for_f64) {
    return {multiple_up(x.below, gap_at(grid, x.below)), multiple_up(x.hi, gap_at(grid, x.hi))};
  } else {
    return {highest_rounding(grid, x.below), highest_rounding(grid, x.hi)};
  }
}

/// `divided`. The reciprocal's set holds the real one, so the product's holds a correctly rounded
/// quotient.
template <bool for_f64>
HWY_INLINE Ends divided(const Rules& rules, const Division& division, Ends x) {
  const Grid& grid = rules.weights;
  const DoubleDouble least{division.reciprocal.lo, 0};
  const DoubleDouble most{division.reciprocal.hi, 0};
  const Ends product = rounded<for_f64>(
      grid, {at_least<for_f64>(highest_product<for_f64>(x.below, least, most)),
             at_least<for_f64>(product_up<for_f64>(x.hi, all(most.high), all(0)))});
  if (!division.error) return product;
  const V relative = all(division.error->relative);
  const V absolute = all(division.error->absolute * scale);
  const Pair below = highest_product<for_f64>(x.below, division.per_hi, division.per_lo);
  const Pair hi = product_up<for_f64>(x.hi, all(division.per_lo.high), all(division.per_lo.low));
  return flushed(grid,
                 {hn::Max(product.below, highest_value<for_f64>(grid, below, relative, absolute)),
                  hn::Max(product.hi, highest_value<for_f64>(grid, hi, relative, absolute))});
}

/// `converted`, far from an overflow. The ends stay doubles when the scale is taken out.
HWY_INLINE Ends stored(const Rules& rules, Ends x) {
  if (!detail::covers(rules.model.format.format, rules.stored.format.format)) {
    x = rounded<false>(rules.outputs, x);
  } else if (&rules.stored != &rules.leaving) {
    x = flushed(rules.outputs, x);
  }
  const V floor = all(least_step);
  const V least_normal = all(detail::least_normal_double * scale);
  if (hn::AllFalse(tag, hn::Min(hn::Abs(x.below), x.hi) < least_normal)) return x;
  return {hn::IfThenElse(hn::Abs(x.below) < least_normal, multiple_up(x.below, floor), x.below),
          hn::IfThenElse(x.hi < least_normal, multiple_up(x.hi, floor), x.hi)};
}

template <bool for_f64>
HWY_INLINE V reference_of(Pair weight, DoubleDouble factor) {
  if constexpr (!for_f64) return weight.high * all(factor.high);
  const Pair product = exact_product(weight.high, all(factor.high));
  return product.high + hn::MulAdd(weight.low, all(factor.high),
                                   hn::MulAdd(weight.high, all(factor.low), product.low));
}

HWY_NOINLINE void leave_to_rules(Mask is_odd, Ends weight, const ByRules& by_rules,
                                 std::span<Bound> bounds) {
  Lanes odd{};
  Lanes below{};
  Lanes hi{};
  store(hn::IfThenElseZero(is_odd, all(1)), odd.data());
  store(weight.below, below.data());
  store(weight.hi, hi.data());
  for (std::size_t lane = 0; lane < bounds.size(); ++lane) {
    if (odd[lane] == 0) continue;
    by_rules({-detail::product_up(below[lane], 1 / scale), detail::product_up(hi[lane], 1 / scale)},
             bounds[lane]);
  }
}

template <bool for_f64>
void write_quotients(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                     const Division& division, const ByRules& by_rules, std::span<Bound> bounds) {
  const V least_weight = all(division.least_weight * scale);
  const Mask all_are_odd = least_weight == all(detail::infinity);
  const V largest = all(std::min(rules.stored.format.largest, 0x1p20) / 2 * scale);
  const V rescales_of_top = all(stages && stages->reach_top ? 1 : 0);
  Lanes reference{};
  Lanes lo{};
  Lanes hi{};
  for (std::size_t i = 0; i < bounds.size(); i += lanes()) {
    const V x = load(&row.values[i]);
    const Weights weights = weights_of<for_f64>(rules, row, x);
    Ends weight = weights.ends;
    if (stages) {
      weight = rescaled<for_f64>(rules, *stages, weights,
                                 hn::IfThenElse(x < all(row.top), all(1), rescales_of_top));
    }
    const Ends quotient = divided<for_f64>(rules, division, weight);
    const Ends result = stored(rules, quotient);
    const Mask is_masked = weights.distances.is_masked;
    const V unscale = all(1 / scale);
    const V own = reference_of<for_f64>(weights.reference, division.per_reference);
    store(hn::IfThenZeroElse(weights.distances.is_far, own) * unscale, reference.data());
    store(all(0) - hn::IfThenZeroElse(is_masked, result.below) * unscale, lo.data());
    store(hn::IfThenZeroElse(is_masked, result.hi) * unscale, hi.data());
    const std::span<Bound> own_bounds = bounds.subspan(i, std::min(lanes(), bounds.size() - i));
    for (std::size_t lane = 0; lane < own_bounds.size(); ++lane) {
      own_bounds[lane] = {reference[lane], lo[lane], hi[lane]};
    }
    const Mask is_beyond =
        hn::Or(hn::Max(hn::Neg(weight.below), all(0)) < least_weight, quotient.hi > largest);
    const Mask is_odd = hn::Or(all_are_odd, hn::AndNot(is_masked, is_beyond));
    if (HWY_UNLIKELY(!hn::AllFalse(tag, is_odd))) {
      leave_to_rules(
          is_odd,
          {hn::IfThenZeroElse(is_masked, weight.below), hn::IfThenZeroElse(is_masked, weight.hi)},
          by_rules, own_bounds);
    }
  }
}

void write_row(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
               const Division& division, const ByRules& by_rules, std::span<Bound> bounds) {
  if (rules.is_f64()) {
    write_quotients<true>(rules, row, stages, division, by_rules, bounds);
  } else {
    write_quotients<false>(rules, row, stages, division, by_rules, bounds);
  }
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::softmax {

HWY_EXPORT(add_row);
HWY_EXPORT(write_row);

Denominator denominator_of(const Rules& rules, Row& row, std::optional<Stages>& stages) {
  if (!stages) return HWY_DYNAMIC_DISPATCH(add_row)(rules, row, stages, row.values, {});
  const Sorted& sorted = row.sort();
  stages->reach_top = sorted.ranks.front() > 0;
  return HWY_DYNAMIC_DISPATCH(add_row)(rules, row, stages, sorted.values, sorted.ranks);
}

void write_bounds(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                  const Division& division, const ByRules& by_rules, std::span<Bound> bounds) {
  HWY_DYNAMIC_DISPATCH(write_row)(rules, row, stages, division, by_rules, bounds);
}

}  // namespace errbound::bulk::softmax
#endif
