// Each function follows the rule that it names, and gives ends that hold the rule's exact ones.

#include "bulk/softmax/ends.hpp"

#include <array>
#include <cstddef>
#include <cstring>

#include "rules/upper.hpp"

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

/// In a narrower format than f64, an error term is at least 2^-25 of its value. Times this, it also
/// covers a few roundings of that value on the host. An f64 target cannot spare them, and its ends
/// are rounded up from pairs.
constexpr double narrow_padding = 1 + 0x1p-22;

/// `highest_rounding`, below the largest number of a narrower format than f64.
HWY_INLINE V highest_rounding(const Grid& grid, V x) {
  const V gap = gap_at(grid, x);
  V rise = all(grid.rise);
  if (grid.negative_rise != grid.rise)
    rise = hn::IfThenElse(x < all(0), all(grid.negative_rise), rise);
  return hn::Min(multiple_up(x, gap), hn::MulAdd(gap, rise * all(narrow_padding), x));
}

/// `flushed`. The upper end is positive.
HWY_INLINE Ends flushed(const Grid& grid, Ends x) {
  return {hn::IfThenElse(x.below > all(-grid.flush_below), hn::Max(x.below, all(0)), x.below),
          x.hi};
}

/// `highest_value`, where the error is relative to `size`. Only in f64 has x a low part.
template <bool for_f64>
HWY_INLINE V highest_value(const Grid& grid, Pair x, V size, V relative, V absolute) {
  const V error = hn::MulAdd(relative, hn::Max(size, all(grid.smallest_normal)), absolute);
  if constexpr (!for_f64) return hn::MulAdd(error, all(narrow_padding), x.high);
  return double_up(exact_sum(x.high, hn::MulAdd(error, all(padding), x.low)));
}

template <bool for_f64>
HWY_INLINE V highest_value(const Grid& grid, Pair x, V relative, V absolute) {
  return highest_value<for_f64>(grid, x, hn::Abs(for_f64 ? x.high + x.low : x.high), relative,
                                absolute);
}

/// x (1 + d), for a small d.
template <bool for_f64>
HWY_INLINE Pair enlarged(Pair x, V d) {
  if constexpr (!for_f64) return {hn::MulAdd(x.high, d, x.high), x.low};
  return {x.high, hn::MulAdd(x.high, d, x.low)};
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

/// The ends of exp(x - max), by `closed` and `evaluated`. For masks they mean nothing.
///
/// Claim: 1 + d <= exp(d) <= 1 + d + d^2 for |d| <= 1, so one exponential gives both ends. The
/// argument's d is below 2^-13, and 2^-42 in f64. The host's roundings of these terms, and the
/// flush of an argument, therefore stay below a sixteenth of the exponential's own limit.
template <bool for_f64>
HWY_INLINE void add_ends(const Rules& rules, const Row& row, V x, Weights& weights) {
  const Distances& distances = weights.distances;
  Pair least = distances.near;
  Pair most = distances.near;
  if (row.may_flush) {
    const V flushed_x = hn::IfThenZeroElse(hn::Abs(x) < all(rules.input_flush), x);
    least = distances.unless_far(exact_difference(all(row.top_lo), hn::Max(x, flushed_x)));
    most = distances.unless_far(exact_difference(all(row.top_hi), hn::Min(x, flushed_x)));
  }
  const V rise = overshoot<for_f64>(rules, -least, -distances.near);
  const V fall = overshoot<for_f64>(rules, most, distances.near);
  const Pair weight = weights.reference;
  V own_error = all(exp_error_limit(for_f64) * 17 / 16);
  if constexpr (for_f64) {
    own_error = hn::IfThenElse(distances.plain < all(small_exp_argument),
                               all(small_exp_error_limit * 17 / 16), own_error);
  }
  const Pair hi = enlarged<for_f64>(weight, hn::MulAdd(rise, rise, rise) + own_error);
  const Pair lo = enlarged<for_f64>(weight, hn::Neg(fall + own_error));
  const Pair below{hn::IfThenZeroElse(distances.is_far, hn::Neg(lo.high)),
                   hn::IfThenZeroElse(distances.is_far, hn::Neg(lo.low))};
  const V error = exp_error_at(rules, distances, row.may_flush);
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
  weights.exp_error = error;
  weights.ends = ends;
}

/// Each step goes through a block before the next begins. A processor overlaps the vectors of such
/// short loops, but would wait on the long chain of all the steps.
constexpr std::size_t block_vectors = 16;
using Block = std::array<Weights, block_vectors>;

/// Fills a block from the first of the values, and gives the part that it has filled.
template <bool for_f64>
HWY_INLINE std::span<Weights> weigh_block(const Rules& rules, const Row& row,
                                          std::span<const double> values, Block& block) {
  const std::span part(block.data(), std::min(block_vectors, values.size() / lanes()));
  for (std::size_t k = 0; k < part.size(); ++k) {
    part[k].distances = distances_of(load(&values[k * lanes()]), row.top);
  }
  for (Weights& weights : part) weights.reference = scaled_exp<for_f64>(-weights.distances.near);
  for (std::size_t k = 0; k < part.size(); ++k) {
    add_ends<for_f64>(rules, row, load(&values[k * lanes()]), part[k]);
  }
  return part;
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
  Block block;
  for (std::size_t first = 0; first < values.size(); first += block_vectors * lanes()) {
    const std::span<Weights> part = weigh_block<for_f64>(rules, row, values.subspan(first), block);
    for (std::size_t k = 0; stages && k < part.size(); ++k) {
      const V rescales = hn::Min(load(&ranks[first + k * lanes()]), most_rescales);
      part[k].ends = rescaled<for_f64>(rules, *stages, part[k], rescales);
    }
    for (const Weights& weights : part) {
      const Mask is_masked = weights.distances.is_masked;
      reference.add(weights.reference.high);
      if constexpr (for_f64) reference.add_small(weights.reference.low);
      below.add(hn::IfThenZeroElse(is_masked, weights.ends.below));
      hi.add(hn::IfThenZeroElse(is_masked, weights.ends.hi));
      negative = negative + hn::IfThenZeroElse(is_masked, hn::Max(weights.ends.below, all(0)));
      exp_error = hn::Max(exp_error, hn::IfThenZeroElse(is_masked, weights.exp_error));
    }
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
HWY_INLINE Pair product_up(V x, V high, V low) {
  const Pair product = exact_product(x, high);
  const V rest = hn::MulAdd(x, low, product.low);
  return {product.high, hn::MulAdd(hn::Abs(product.high), all(0x1p-98), rest)};
}

/// At least x times any factor in a positive range. An upper end is never negative.
template <bool for_f64, bool is_upper>
HWY_INLINE Pair highest_product(V x, DoubleDouble least, DoubleDouble most) {
  const auto either = [&](double for_negative, double for_positive) HWY_ATTR {
    return is_upper ? all(for_positive)
                    : hn::IfThenElse(x < all(0), all(for_negative), all(for_positive));
  };
  if constexpr (for_f64)
    return product_up(x, either(least.high, most.high), either(least.low, most.low));
  // The factor's low part, its padding and the product each err by 2^-53.
  return {x * either(least.high * (1 - 0x1p-51), most.high * (1 + 0x1p-51)), all(0)};
}

/// The same for factors that are doubles, as a double. In f64 it is the least one.
template <bool for_f64, bool is_upper>
HWY_INLINE V highest_end(V x, double least, double most) {
  if constexpr (!for_f64) return highest_product<false, is_upper>(x, {least, 0}, {most, 0}).high;
  return double_up(exact_product(x, hn::IfThenElse(x < all(0), all(least), all(most))));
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
  const double least = division.reciprocal.lo;
  const double most = division.reciprocal.hi;
  const Ends product = rounded<for_f64>(grid, {highest_end<for_f64, false>(x.below, least, most),
                                               highest_end<for_f64, true>(x.hi, least, most)});
  if (division.errors.empty()) return product;
  const Pair below = highest_product<for_f64, false>(x.below, division.per_hi, division.per_lo);
  const Pair hi = highest_product<for_f64, true>(x.hi, division.per_hi, division.per_lo);
  V relative = all(division.errors.front().relative);
  V absolute = all(division.errors.front().absolute * scale);
  V lower_size = hn::Abs(below.high);
  for (std::size_t k = 1; k < division.errors.size(); ++k) {
    const Mask is_smaller =
        hn::Max(hn::Neg(x.below), all(0)) < all(division.errors[k - 1].from * scale);
    relative = hn::IfThenElse(is_smaller, all(division.errors[k].relative), relative);
    absolute = hn::IfThenElse(is_smaller, all(division.errors[k].absolute * scale), absolute);
    lower_size = hn::IfThenElse(relative > all(1), hi.high, lower_size);
  }
  return flushed(
      grid,
      {hn::Max(product.below, highest_value<for_f64>(grid, below, lower_size, relative, absolute)),
       hn::Max(product.hi, highest_value<for_f64>(grid, hi, hi.high, relative, absolute))});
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

HWY_NOINLINE void leave_to_rules(Mask is_odd, const Weights& weights, const ByRules& by_rules,
                                 std::span<Bound> bounds) {
  Lanes odd{};
  Lanes below{};
  Lanes hi{};
  store(hn::IfThenElseZero(is_odd, all(1)), odd.data());
  store(hn::IfThenZeroElse(weights.distances.is_masked, weights.ends.below), below.data());
  store(hn::IfThenZeroElse(weights.distances.is_masked, weights.ends.hi), hi.data());
  for (std::size_t lane = 0; lane < bounds.size(); ++lane) {
    if (odd[lane] == 0) continue;
    by_rules({-detail::product_up(below[lane], 1 / scale), detail::product_up(hi[lane], 1 / scale)},
             bounds[lane]);
  }
}

/// There may be fewer bounds than lanes.
template <bool for_f64>
HWY_INLINE void write_vector(const Rules& rules, const Division& division, const Weights& weights,
                             Ends quotient, std::span<Bound> bounds) {
  const Ends result = stored(rules, quotient);
  const Mask is_masked = weights.distances.is_masked;
  const V unscale = all(1 / scale);
  const V own = reference_of<for_f64>(weights.reference, division.per_reference);
  const V reference = hn::IfThenZeroElse(weights.distances.is_far, own) * unscale;
  const V lo = all(0) - hn::IfThenZeroElse(is_masked, result.below) * unscale;
  const V hi = hn::IfThenZeroElse(is_masked, result.hi) * unscale;
  // The zeros are `may_be_nan` and its padding.
  static_assert(sizeof(Bound) == 32 && offsetof(Bound, lo) == 8 && offsetof(Bound, hi) == 16);
  std::array<double, 4 * most_lanes> fields;
  hn::StoreInterleaved4(reference, lo, hi, all(0), tag, fields.data());
  const std::span<std::byte> bytes = std::as_writable_bytes(bounds);
  if (HWY_LIKELY(bounds.size() == lanes())) {
    std::memcpy(bytes.data(), fields.data(), lanes() * sizeof(Bound));
  } else {
    std::memcpy(bytes.data(), fields.data(), bytes.size());
  }
}

template <bool for_f64>
void write_quotients(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                     const Division& division, const ByRules& by_rules, std::span<Bound> bounds) {
  const V least_weight = all(division.least_weight * scale);
  const Mask all_are_odd = least_weight == all(detail::infinity);
  const V largest = all(std::min(rules.stored.format.largest, 0x1p20) / 2 * scale);
  const V rescales_of_top = all(stages && stages->reach_top ? 1 : 0);
  const std::span<const double> values = row.values;
  Block block;
  std::array<Ends, block_vectors> quotients;
  for (std::size_t first = 0; first < bounds.size(); first += block_vectors * lanes()) {
    const std::span<Weights> part = weigh_block<for_f64>(rules, row, values.subspan(first), block);
    for (std::size_t k = 0; stages && k < part.size(); ++k) {
      const V once = hn::IfThenElse(part[k].distances.plain > all(0), all(1), rescales_of_top);
      part[k].ends = rescaled<for_f64>(rules, *stages, part[k], once);
    }
    for (std::size_t k = 0; k < part.size(); ++k) {
      quotients[k] = divided<for_f64>(rules, division, part[k].ends);
    }
    for (std::size_t k = 0, i = first; k < part.size() && i < bounds.size(); ++k, i += lanes()) {
      const std::span<Bound> own = bounds.subspan(i, std::min(lanes(), bounds.size() - i));
      write_vector<for_f64>(rules, division, part[k], quotients[k], own);
      const V lowest = hn::Max(hn::Neg(part[k].ends.below), all(0));
      const Mask is_beyond = hn::Or(lowest<least_weight, quotients[k].hi> largest);
      const Mask is_odd = hn::Or(all_are_odd, hn::AndNot(part[k].distances.is_masked, is_beyond));
      if (HWY_UNLIKELY(!hn::AllFalse(tag, is_odd))) leave_to_rules(is_odd, part[k], by_rules, own);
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
