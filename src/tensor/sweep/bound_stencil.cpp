// A step of a stencil in a proof. The quick rule holds everywhere, and the careful one takes over
// in the cells where it is tighter by more than a little.

#include <algorithm>
#include <array>
#include <cmath>
#include <span>
#include <utility>
#include <vector>

#include "tensor/sweep/bound_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/bound_stencil.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/balls-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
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
  Ball quick = load<Wide>(slice.to + i, slice.stride);
  store<Wide>(choose(chosen, sum.closed(allowed), quick), slice.to + i, slice.stride);
  return hn::GetLane(hn::MaxOfLanes(doubles, hn::IfThenElseZero(chosen, sum.count())));
}

/// A tap as the quick rule reads it.
struct QuickTap {
  QuickTap() = default;
  QuickTap(const Tap& tap, std::ptrdiff_t stride, double host_padding)
      : centre(tap.offset),
        raises(tap.offset + (tap.weight > 0 ? plane::up : plane::down) * stride),
        lowers(tap.offset + (tap.weight > 0 ? plane::down : plane::up) * stride),
        weight(tap.weight),
        size(std::fabs(tap.weight) * host_padding),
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
  V spread;   ///< Both offsets together. No product is farther than that from its centre.
  V size;     ///< Of all products.
  V least;    ///< The smallest product's, with the whole spread.
  V partial;  ///< The size without that product's centre.
  V binades;  ///< Of the products that are rounded.
};

template <bool Wide>
HWY_INLINE Ball term_at(const QuickTap& tap, const double* cell, std::ptrdiff_t stride) {
  return {hn::LoadU(doubles, cell + tap.centre),
          Wide ? hn::LoadU(doubles, cell + tap.centre + plane::low * stride) : zero(),
          hn::LoadU(doubles, cell + tap.raises), hn::LoadU(doubles, cell + tap.lowers)};
}

template <bool Wide, std::ranges::random_access_range Taps>
HWY_INLINE QuickSum quick_sum(const Taps& taps, const double* cell, std::ptrdiff_t stride) {
  Ball total = centre_times<Wide>(term_at<Wide>(taps[0], cell, stride), all(taps[0].weight));
  total.up *= all(taps[0].size);
  total.down *= all(taps[0].size);
  const std::size_t count = taps.size();
#pragma GCC unroll 6
  for (std::size_t j = 1; j < count; ++j) {
    Ball x = term_at<Wide>(taps[j], cell, stride);
    if (Wide) {
      add_centre<Wide>(total, centre_times<Wide>(x, all(taps[j].weight)));
    } else {
      total.centre = hn::MulAdd(x.centre, all(taps[j].weight), total.centre);
    }
    total.up = hn::MulAdd(x.up, all(taps[j].size), total.up);
    total.down = hn::MulAdd(x.down, all(taps[j].size), total.down);
  }
  const V spread = total.up + total.down;
  V size =
      hn::MulAdd(hn::Abs(hn::LoadU(doubles, cell + taps[0].centre)), all(taps[0].size), spread);
  V least = size;
  V binades = hn::And(size, all(taps[0].rounded_bits));
#pragma GCC unroll 6
  for (std::size_t j = 1; j < count; ++j) {
    const V own =
        hn::MulAdd(hn::Abs(hn::LoadU(doubles, cell + taps[j].centre)), all(taps[j].size), spread);
    size += own;
    least = hn::Min(least, own);
    binades += hn::And(own, all(taps[j].rounded_bits));
  }
  // The spread need count only once. What is left of the rest covers the host's rounding of it.
  size = hn::NegMulAdd(spread, all(static_cast<double>(count - 1) * (1 - 0x1p-20)), size);
  return {normalised<Wide>(total), spread, size, least, size - (least - spread), binades};
}

/// Claim: each product errs by its share of the gap at its size, and so does the last addition. A
/// partial sum leaves out a term, and is within the total of the terms of one sign, which is half
/// of the sizes and the sum together. The floor has all underflows and flushes.
class QuickCharge {
 public:
  /// `additions` are those before the last. Their error is as in `inner_error`.
  QuickCharge(const Allowances& allowed, double additions)
      : host_padding_(allowed.host_padding),
        unit_(allowed.operations.unit() * host_padding_),
        inner_unit_(additions * unit_),
        growth_(allowed.growth),
        floor_(allowed.floor * growth_),
        host_error_(allowed.host_error * host_padding_),
        depth_unit_(allowed.inner_depth * growth_ * unit_),
        most_error_(((additions + 1) * unit_ + host_error_) * growth_) {}

  HWY_INLINE Ball closed(const QuickSum& sum) const {
    const V floor = all(floor_);
    const V reach = hn::Abs(sum.total.centre) + sum.spread;
    const V partial = hn::Min((sum.size + reach) * all(0.5), sum.partial);
    const V inner = hn::Min(binade(hn::MulAdd(partial, all(growth_), floor)) * all(inner_unit_),
                            hn::MulAdd(sum.size, all(depth_unit_), floor));
    const V last = binade(
        hn::MulAdd(reach, all(host_padding_), hn::MulAdd(sum.size, all(most_error_), floor)));
    const V error =
        hn::MulAdd(sum.binades + last, all(unit_), hn::MulAdd(sum.size, all(host_error_), floor)) +
        inner;
    return {sum.total.centre, sum.total.low, sum.total.up + error, sum.total.down + error};
  }

 private:
  double host_padding_;
  double unit_;
  double inner_unit_;
  double growth_;
  double floor_;
  double host_error_;
  double depth_unit_;
  double most_error_;  ///< Before the last addition, over the size.
};

template <bool Wide, std::ranges::random_access_range Taps>
HWY_NOINLINE Seen step_with(const Allowances& allowed, std::span<const Tap> taps, Taps quick,
                            const Slice<double>& whole) {
  // The stores could change the original, for all that the compiler knows.
  Slice<double> slice = whole;
  for (std::size_t j = 0; j < quick.size(); ++j)
    quick[j] = {taps[j], slice.stride, allowed.host_padding};
  const auto count = static_cast<double>(quick.size());
  QuickCharge charge(allowed, std::max(count - 2, 0.0));
  const V largest = all((allowed.operations.largest - allowed.floor) / allowed.growth);
  // With one or two terms, where each end lies between the format's values matters.
  const V ordinary = all(count > 2 ? allowed.ordinary_size : HUGE_VAL);
  bool is_in_range = true;
  double most_terms = 0;
  bool has_all_terms = false;
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += lanes) {
    QuickSum sum = quick_sum<Wide>(quick, slice.from + i, slice.stride);
    Ball result = charge.closed(sum);
    // No term is zero, not all are exact, and none is near the ends of the format's range.
    const Mask is_ordinary = hn::And(hn::And(sum.least > sum.spread, sum.spread > zero()),
                                     hn::And(sum.size > ordinary, sum.size <= largest));
    if (HWY_LIKELY(hn::AllTrue(doubles, is_ordinary) &&
                   are_all_computed<double>(slice.kinds + i))) {
      store<Wide>(result, slice.to + i, slice.stride);
      has_all_terms = true;
      continue;
    }
    const Mask computed = is_computed(kinds_at<double>(slice.kinds + i));
    is_in_range = is_in_range && hn::AllTrue(doubles, sum.size <= largest);
    has_all_terms = has_all_terms || any(hn::And(computed, is_ordinary));
    const Mask has_terms = sum.size > zero();
    store<Wide>(choose(computed, only(has_terms, result), load<Wide>(slice.from + i, slice.stride)),
                slice.to + i, slice.stride);
    const Mask chosen = hn::AndNot(is_ordinary, hn::And(computed, has_terms));
    if (any(chosen)) {
      most_terms = std::max(most_terms, redo_carefully<Wide>(allowed, taps, whole, i, chosen));
    }
  }
  return {!is_in_range, has_all_terms ? quick.size() : static_cast<std::size_t>(most_terms)};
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

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(stencil_step);

Seen bound_stencil_step(const Allowances& allowed, std::span<const Tap> taps,
                        const Slice<double>& slice) {
  return HWY_DYNAMIC_DISPATCH(stencil_step)(allowed, taps, slice);
}

}  // namespace errbound::detail::sweep
#endif
