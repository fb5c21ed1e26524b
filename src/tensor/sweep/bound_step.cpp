// One step of a proof. The quick rule takes the ordinary cells, and the careful one the rest.

#include <algorithm>
#include <array>
#include <cmath>

#include "tensor/sweep/scheme.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/bound_step.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/balls-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

HWY_INLINE Lanes kinds_at(const Scheme& scheme, std::size_t i) {
  const auto bytes = hn::LoadU(hn::Rebind<std::uint8_t, Tag>(), &scheme.layout.kinds[i]);
  return hn::PromoteTo(tag, hn::PromoteTo(hn::Rebind<std::int32_t, Tag>(), bytes));
}

HWY_INLINE Ball factor_at(const ByKind<Factor>& factors, const Scheme& scheme, std::size_t i) {
  Ball found = ball_of(factors[0]);
  if (are_all_computed<lanes>(&scheme.layout.kinds[i])) return found;
  const Lanes kinds = kinds_at(scheme, i);
#pragma GCC unroll 4
  for (std::size_t k = 1; k < factors.size(); ++k) {
    found = where(kinds == static_cast<double>(kind::computed + k), ball_of(factors[k]), found);
  }
  return found;
}

/// As `divided` in rules/operations.hpp.
template <bool Wide>
HWY_INLINE Ball quotient_of(const Scheme& scheme, const Ball& total, std::size_t i) {
  const Allowances& allowed = scheme.allowed;
  const Lattice& lattice = allowed.operations;
  const auto [relative, absolute] = scheme.mean->error;
  Ball quotient = multiplied<Wide>(allowed, total, factor_at(scheme.mean->reciprocals, scheme, i));
  if (relative + absolute == 0)
    return with_signs(without_tiny_centre(allowed, quotient), signs_of(total));
  Ball direct = real_product<Wide>(allowed, flushed(lattice, total),
                                   factor_at(scheme.mean->quotients, scheme, i));
  const Lanes below_normal = max(lattice.least_normal * padding - max(least_size_of(direct), 0), 0);
  const Lanes floor = where(size_of(total) > 0, mul_add(below_normal, relative, absolute));
  quotient.up = max(quotient.up, direct.up + floor);
  quotient.down = max(quotient.down, direct.down + floor);
  return without_tiny_centre(allowed, widened(flushed(lattice, quotient), 0));
}

template <bool Wide>
HWY_NOINLINE void redo_carefully(const Scheme& scheme, const Slice<double>& slice, std::size_t i,
                                 Mask chosen, Seen& seen) {
  const Allowances& allowed = scheme.allowed;
  CarefulSum<Wide> sum;
  for (const Tap& tap : scheme.taps) {
    Ball x = ball_at<Wide>(slice.from + i + tap.offset, slice.stride);
    if (tap.is_negative) x = opposite(x);
    sum.add(multiplied<Wide>(allowed, x, ball_of(tap.size)), signs_of(x));
  }
  seen.most_terms =
      std::max(seen.most_terms, static_cast<std::size_t>(largest_of(where(chosen, sum.count()))));
  Ball result = sum.closed(allowed);
  if (scheme.mean) {
    const double least = scheme.mean->least_dividend;
    seen.may_leave_scope |=
        least > 0 && any(chosen && size_of(result) > 0 && least_size_of(result) < least);
    result = at_most(at_least_zero(allowed.operations, quotient_of<Wide>(scheme, result, i)),
                     allowed.scale);
  }
  put<Wide>(where(chosen, result, ball_at<Wide>(slice.to + i, slice.stride)), slice.to + i,
            slice.stride);
}

/// A tap as the quick rule reads it.
struct QuickTap {
  QuickTap() = default;
  QuickTap(const Tap& tap, std::size_t stride, double host_padding)
      : offset(tap.offset),
        raises((tap.is_negative ? plane::down : plane::up) * stride),
        lowers((tap.is_negative ? plane::up : plane::down) * stride),
        weight{tap.is_negative ? -tap.size.centre : tap.size.centre, tap.size.low,
               tap.size.up * host_padding, tap.size.down * host_padding},
        size((tap.size.centre + tap.size.up) * host_padding) {
    const auto [centre, low, up, down] = tap.size;
    if (detail::binade(centre) == centre && low == 0 && up + down == 0) rounded_bits = 0;
  }

  std::ptrdiff_t offset = 0;
  std::size_t raises = 0;
  std::size_t lowers = 0;
  Factor weight;
  double size = 0;
  /// Masks a product's binade. A power of two only scales the roundings that a ball already holds.
  double rounded_bits = infinity;
};

/// In a mean, the offsets are those of `product_of` for centres that are not negative.
template <bool Wide, bool IsMean, std::ranges::random_access_range Taps>
HWY_INLINE Ball real_sum(const Taps& taps, const double* cell, std::size_t stride) {
  Ball total{};
  const std::size_t count = taps.size();
#pragma GCC unroll 7
  for (std::size_t j = 0; j < count; ++j) {
    const QuickTap& tap = taps[j];
    const double* const own = cell + tap.offset;
    Ball x{load(own), Wide ? load(own + plane::low * stride) : 0, load(own + tap.raises),
           load(own + tap.lowers)};
    if (Wide) {
      add_centre<Wide>(total, centre_times<Wide>(x, tap.weight.centre));
    } else {
      total.centre = mul_add(x.centre, tap.weight.centre, total.centre);
    }
    total.up = mul_add(x.up, tap.size, total.up);
    total.down = mul_add(x.down, tap.size, total.down);
    if (!IsMean) continue;
    if (Wide) total.low = mul_add(x.centre, tap.weight.low, total.low);
    total.up = mul_add(abs(x.centre), tap.weight.up, total.up);
    total.down = mul_add(abs(x.centre), tap.weight.down, total.down);
  }
  return normalised<Wide>(total);
}

/// Of the products in a sum.
struct Sizes {
  Lanes spread;  ///< Both offsets together. No product is farther than that from its centre.
  Lanes total;
  Lanes least = infinity;  ///< With the whole spread.
  Lanes binades = 0;       ///< Of those that are rounded.
  // Only for a mean.
  Lanes terms = 0;   ///< That are not exactly zero.
  Lanes lowest = 0;  ///< Of the cells' centres, and zero.
};

template <std::ranges::random_access_range Taps>
HWY_INLINE Sizes sizes_at(const Taps& taps, const double* cell, Lanes spread) {
  const std::size_t count = taps.size();
  // The spread need count only once. What is left of the rest covers the host's rounding of it.
  Sizes sum{spread, spread * ((1 - static_cast<double>(count)) * (1 - 0x1p-20))};
#pragma GCC unroll 7
  for (std::size_t j = 0; j < count; ++j) {
    const QuickTap& tap = taps[j];
    const double* const own = cell + tap.offset;
    const Lanes size = mul_add(abs(load(own)), tap.size, spread);
    sum.total += size;
    sum.least = min(sum.least, size);
    sum.binades += hn::And(size.raw, Lanes(tap.rounded_bits).raw);
    sum.terms += where(load(own) + load(own + tap.raises) + load(own + tap.lowers) > 0, 1);
    sum.lowest = min(sum.lowest, load(own));
  }
  return sum;
}

/// Claim: each product errs by its share of the gap at its size, and so does the last addition. A
/// partial sum leaves out a term, and is within the total of the terms of one sign, which is half
/// of the sizes and the sum together. The floor has all underflows and flushes.
class QuickCharge {
 public:
  /// For sums of at most so many terms.
  QuickCharge(const Allowances& allowed, double terms)
      : host_padding_(allowed.host_padding),
        unit_(allowed.operations.unit() * host_padding_),
        growth_(allowed.growth),
        floor_(allowed.floor * growth_),
        host_error_(allowed.host_error * host_padding_),
        depth_unit_(allowed.inner_depth * growth_ * unit_),
        most_error_(((terms - 1) * unit_ + host_error_) * growth_) {}

  /// `additions` are those before the last. Their error is as in CarefulSum.
  HWY_INLINE Ball closed(const Ball& total, const Sizes& sum, Lanes additions) const {
    const Lanes reach = abs(total.centre) + sum.spread;
    const Lanes partial = min(mul_add(sum.total + reach, growth_ / 2, floor_),
                              mul_add(sum.total - (sum.least - sum.spread), growth_, floor_));
    const Lanes inner =
        min(binade(partial) * (additions * unit_), mul_add(sum.total, depth_unit_, floor_));
    const Lanes last =
        binade(mul_add(reach, host_padding_, mul_add(sum.total, most_error_, floor_)));
    const Lanes error =
        mul_add(sum.binades + last, unit_, mul_add(sum.total, host_error_, floor_)) + inner;
    return {total.centre, total.low, total.up + error, total.down + error};
  }

 private:
  double host_padding_;
  double unit_;
  double growth_;
  double floor_;
  double host_error_;
  double depth_unit_;
  double most_error_;  ///< Before the last addition, over the size.
};

/// For a total that is well above zero.
template <bool Wide>
HWY_INLINE Ball quick_mean(const Scheme& scheme, const Ball& total, std::size_t i) {
  const Allowances& allowed = scheme.allowed;
  Ball factor = factor_at(scheme.mean->either_way, scheme, i);
  const Lanes most = factor.centre * scheme.mean->excess;
  // A rounding above 1 is clamped away, so the gap below 1 is enough.
  const Lanes top = (total.centre + total.up) * most * allowed.host_padding;
  const Lanes rounding =
      min(binade(top), max(top, allowed.scale) * 0.5) * allowed.operations.unit();
  return at_most(widened(product_of<Wide>(total, factor, most), rounding, allowed.host_padding),
                 allowed.scale);
}

template <bool Wide, bool IsMean, std::ranges::random_access_range Taps>
HWY_NOINLINE Seen compute(const Scheme& scheme, const Slice<double>& whole, Taps taps) {
  // The stores could change the original, for all that the compiler knows.
  Slice<double> slice = whole;
  const Allowances& allowed = scheme.allowed;
  for (std::size_t j = 0; j < taps.size(); ++j) {
    taps[j] = {scheme.taps[j], slice.stride, allowed.host_padding};
  }
  const auto count = static_cast<double>(taps.size());
  QuickCharge charge(allowed, count);
  const double largest = (allowed.largest_sum - allowed.floor) / allowed.growth;
  // With one or two terms, where each end lies between the format's values matters.
  const double ordinary = count > 2 ? allowed.ordinary_size : HUGE_VAL;
  const std::uint8_t* const kinds = scheme.layout.kinds.data();
  Seen seen;
  for (std::size_t i = slice.begin; i < slice.end; i += lanes) {
    // In one loop with the charge, the chain of operations would be too long to overlap the next.
    put<Wide>(real_sum<Wide, IsMean>(taps, slice.from + i, slice.stride), slice.to + i,
              slice.stride);
  }
  for (std::size_t i = slice.begin; i < slice.end; i += lanes) {
    Ball total = ball_at<Wide>(slice.to + i, slice.stride);
    Sizes sum = sizes_at(taps, slice.from + i, total.up + total.down);
    total = charge.closed(total, sum, (IsMean ? sum.terms : count) - 2);
    Ball result = IsMean ? quick_mean<Wide>(scheme, total, i) : total;
    // Not all terms are exact, and the sum is not near the ends of the format's range. In a mean
    // no term is negative, and else none is zero.
    const Mask is_ordinary =
        sum.total <= largest &&
        (IsMean ? sum.terms > 2 && sum.lowest >= 0 && total.centre - 2 * total.down > ordinary &&
                      !is_point(ball_at<Wide>(slice.from + i, slice.stride))
                : sum.least > sum.spread && sum.spread > 0 && sum.total > ordinary);
    if (HWY_LIKELY(hn::AllTrue(tag, is_ordinary.raw) && are_all_computed<lanes>(kinds + i))) {
      put<Wide>(result, slice.to + i, slice.stride);
      seen.most_terms = taps.size();
      continue;
    }
    const Mask computed = kinds_at(scheme, i) >= kind::computed;
    seen.may_leave_scope |= any(!(sum.total <= largest));
    if (any(computed && is_ordinary)) seen.most_terms = taps.size();
    put<Wide>(where(computed, where(sum.total > 0, result, Ball{}),
                    ball_at<Wide>(slice.from + i, slice.stride)),
              slice.to + i, slice.stride);
    const Mask chosen = computed && !is_ordinary && sum.total > 0;
    if (any(chosen)) redo_carefully<Wide>(scheme, whole, i, chosen, seen);
  }
  return seen;
}

/// The usual counts of taps have loops that are unrolled.
template <bool Wide>
Seen compute(const Scheme& scheme, const Slice<double>& slice) {
  const std::size_t count = scheme.taps.size();
  if (scheme.mean) return compute<Wide, true>(scheme, slice, std::array<QuickTap, 5>());
  if (count == 3) return compute<Wide, false>(scheme, slice, std::array<QuickTap, 3>());
  if (count == 5) return compute<Wide, false>(scheme, slice, std::array<QuickTap, 5>());
  if (count == 7) return compute<Wide, false>(scheme, slice, std::array<QuickTap, 7>());
  return compute<Wide, false>(scheme, slice, std::vector<QuickTap>(count));
}

template <bool Wide>
Seen step_in(const Scheme& scheme, const Slice<double>& slice) {
  Seen seen = compute<Wide>(scheme, slice);
  // A ball keeps the unrounded values too, since a device may leave the conversion out.
  for (std::size_t i = slice.begin; slice.is_stored && i < slice.end; i += lanes) {
    const Lattice& memory = *scheme.allowed.memory;
    Ball x = ball_at<Wide>(slice.to + i, slice.stride);
    Ball kept = with_signs(rounded<false>(scheme.allowed, memory, flushed(memory, x)), signs_of(x));
    const Mask computed = kinds_at(scheme, i) >= kind::computed;
    seen.may_leave_scope |= any(computed && !(size_of(kept) <= memory.largest));
    put<Wide>(where(computed, kept, x), slice.to + i, slice.stride);
  }
  return seen;
}

}  // namespace

Seen step(const Scheme& scheme, const Slice<double>& slice) {
  return scheme.allowed.is_wide ? step_in<true>(scheme, slice) : step_in<false>(scheme, slice);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(step);

Seen bound_step(const Scheme& scheme, const Slice<double>& slice) {
  return HWY_DYNAMIC_DISPATCH(step)(scheme, slice);
}

}  // namespace errbound::detail::sweep
#endif
