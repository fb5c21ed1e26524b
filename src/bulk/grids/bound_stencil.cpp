// A step of a stencil in a proof. The quick rule holds everywhere, and the careful one takes over
// in the cells where it is tighter by more than a little.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "bulk/grids/bound_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/grids/bound_stencil.cpp"
#include <hwy/foreach_target.h>

#include "bulk/grids/balls-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::grids::HWY_NAMESPACE {
namespace {

/// Returns the most terms in one of the chosen lanes.
template <bool Wide>
HWY_NOINLINE double redo_carefully(const Allowances& allowed, std::span<const Tap> taps,
                                   const Slice<double>& slice, std::ptrdiff_t i, Mask chosen) {
  const Lattice& lattice = allowed.operations;
  CarefulSum<Wide> sum;
  for (const Tap& tap : taps) {
    Ball x = load<Wide>(slice.from + i + tap.offset, slice.stride);
    if (tap.weight < 0) x = opposite(x);
    const double weight = std::fabs(tap.weight);
    Ball product = centre_times<Wide>(flushed(lattice, x), all(weight));
    product = flushed(lattice, widened(product, zero(), all(weight * padding)));
    sum.add(rounded<Wide>(allowed, product), signs_of(x));
  }
  const Ball quick = load<Wide>(slice.to + i, slice.stride);
  store<Wide>(choose(chosen, sum.closed(allowed), quick), slice.to + i, slice.stride);
  return hn::GetLane(hn::MaxOfLanes(doubles, hn::IfThenElseZero(chosen, sum.count())));
}

/// A tap as the quick rule reads it.
struct QuickTap {
  QuickTap() = default;
  QuickTap(const Tap& tap, std::ptrdiff_t stride)
      : centre(tap.offset),
        raises(tap.offset + (tap.weight > 0 ? plane::up : plane::down) * stride),
        lowers(tap.offset + (tap.weight > 0 ? plane::down : plane::up) * stride),
        weight(tap.weight),
        size(std::fabs(tap.weight) * padding),
        rounded_bits(tap.is_power_of_two ? 0 : HUGE_VAL) {}

  std::ptrdiff_t centre = 0;
  std::ptrdiff_t raises = 0;
  std::ptrdiff_t lowers = 0;
  double weight = 0;
  double size = 0;
  /// Masks a product's binade. A power of two only scales the roundings that a ball already holds.
  double rounded_bits = 0;
};

struct QuickSum {
  Ball total;
  V size;     ///< Of all products.
  V least;    ///< The smallest product's.
  V binades;  ///< Of the products that are rounded.
};

template <bool Wide>
HWY_INLINE QuickSum term_at(const QuickTap& tap, const double* cell, std::ptrdiff_t stride) {
  const Ball x{hn::LoadU(doubles, cell + tap.centre),
               Wide ? hn::LoadU(doubles, cell + tap.centre + plane::low * stride) : zero(),
               hn::LoadU(doubles, cell + tap.raises), hn::LoadU(doubles, cell + tap.lowers)};
  const V size = size_of(x) * all(tap.size);
  return {x, size, size, hn::And(size, all(tap.rounded_bits))};
}

template <bool Wide, std::ranges::random_access_range Taps>
HWY_INLINE QuickSum quick_sum(const Taps& taps, const double* cell, std::ptrdiff_t stride) {
  QuickSum sum = term_at<Wide>(taps[0], cell, stride);
  sum.total = centre_times<Wide>(sum.total, all(taps[0].weight));
  sum.total.up *= all(taps[0].size);
  sum.total.down *= all(taps[0].size);
  const std::size_t count = taps.size();
#pragma GCC unroll 6
  for (std::size_t j = 1; j < count; ++j) {
    const QuickSum term = term_at<Wide>(taps[j], cell, stride);
    if (Wide) {
      add_centre<Wide>(sum.total, centre_times<Wide>(term.total, all(taps[j].weight)));
    } else {
      sum.total.centre = hn::MulAdd(term.total.centre, all(taps[j].weight), sum.total.centre);
    }
    sum.total.up = hn::MulAdd(term.total.up, all(taps[j].size), sum.total.up);
    sum.total.down = hn::MulAdd(term.total.down, all(taps[j].size), sum.total.down);
    sum.size += term.size;
    sum.least = hn::Min(sum.least, term.size);
    sum.binades += term.binades;
  }
  sum.total = normalised<Wide>(sum.total);
  return sum;
}

/// Claim: each product errs by its share of the gap at its size, and so does the last addition. A
/// partial sum leaves out a term, and is within the total of the terms of one sign, which is half
/// of the sizes and the sum together. The floor has all underflows and flushes.
HWY_INLINE Ball quickly_closed(const Allowances& allowed, const QuickSum& sum, V additions) {
  const V unit = all(allowed.operations.unit());
  const V reach = hn::Abs(sum.total.centre) + (sum.total.up + sum.total.down);
  const V partial = hn::Min((sum.size + reach) * all(0.5), sum.size - sum.least);
  const V fixed = hn::MulAdd(sum.size, all(allowed.host_error), all(allowed.floor));
  const V before_last =
      hn::MulAdd(sum.binades, unit, fixed) + inner_error(allowed, additions, partial, sum.size);
  const V host_padding = all(allowed.host_padding);
  const V last = binade((reach + before_last) * host_padding);
  return widened(sum.total, hn::MulAdd(last, unit, before_last), host_padding);
}

template <bool Wide, std::ranges::random_access_range Taps>
HWY_NOINLINE Seen step_with(const Allowances& given, std::span<const Tap> taps, Taps quick,
                            const Slice<double>& whole) {
  // The stores could change the originals, for all that the compiler knows.
  const Allowances allowed = given;
  const Slice<double> slice = whole;
  for (std::size_t j = 0; j < quick.size(); ++j) quick[j] = {taps[j], slice.stride};
  const auto count = static_cast<double>(quick.size());
  const V additions = all(std::max(count - 2, 0.0));
  const V largest = all((allowed.operations.largest - allowed.floor) / allowed.growth);
  // With one or two terms, where each end lies between the format's values matters.
  const V ordinary = all(count > 2 ? allowed.ordinary_size : HUGE_VAL);
  Mask is_in_range = zero() == zero();
  Mask has_all_terms = hn::Not(is_in_range);
  double most_terms = 0;
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += lanes) {
    const QuickSum sum = quick_sum<Wide>(quick, slice.from + i, slice.stride);
    is_in_range = hn::And(is_in_range, sum.size <= largest);
    const Mask computed = is_computed(kinds_at<double>(slice.kinds + i));
    const Mask is_full = hn::And(computed, sum.least > zero());
    const Mask is_ordinary = hn::AndNot(is_point(sum.total), hn::And(is_full, sum.size > ordinary));
    has_all_terms = hn::Or(has_all_terms, is_full);
    const Ball result = quickly_closed(allowed, sum, additions);
    if (HWY_LIKELY(hn::AllTrue(doubles, is_ordinary))) {
      store<Wide>(result, slice.to + i, slice.stride);
      continue;
    }
    const Mask has_terms = sum.size > zero();
    store<Wide>(choose(computed, only(has_terms, result), load<Wide>(slice.from + i, slice.stride)),
                slice.to + i, slice.stride);
    const Mask chosen = hn::AndNot(is_ordinary, hn::And(computed, has_terms));
    if (any(chosen)) {
      most_terms = std::max(most_terms, redo_carefully<Wide>(given, taps, whole, i, chosen));
    }
  }
  return {!hn::AllTrue(doubles, is_in_range),
          any(has_all_terms) ? quick.size() : static_cast<std::size_t>(most_terms)};
}

/// The usual counts keep their weights in registers.
template <bool Wide>
Seen step_in(const Allowances& allowed, std::span<const Tap> taps, const Slice<double>& slice) {
  switch (taps.size()) {
    case 3:
      return step_with<Wide>(allowed, taps, std::array<QuickTap, 3>(), slice);
    case 5:
      return step_with<Wide>(allowed, taps, std::array<QuickTap, 5>(), slice);
    case 7:
      return step_with<Wide>(allowed, taps, std::array<QuickTap, 7>(), slice);
    default:
      return step_with<Wide>(allowed, taps, std::vector<QuickTap>(taps.size()), slice);
  }
}

}  // namespace

Seen stencil_step(const Allowances& allowed, std::span<const Tap> taps,
                  const Slice<double>& slice) {
  return allowed.is_wide ? step_in<true>(allowed, taps, slice)
                         : step_in<false>(allowed, taps, slice);
}

}  // namespace errbound::bulk::grids::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::grids {

HWY_EXPORT(stencil_step);

Seen bound_stencil_step(const Allowances& allowed, std::span<const Tap> taps,
                        const Slice<double>& slice) {
  return HWY_DYNAMIC_DISPATCH(stencil_step)(allowed, taps, slice);
}

}  // namespace errbound::bulk::grids
#endif
