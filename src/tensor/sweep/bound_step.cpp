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
  if (relative + absolute == 0) return with_signs(without_dust(allowed, quotient), signs_of(total));
  Ball direct = real_product<Wide>(allowed, flushed(lattice, total),
                                   factor_at(scheme.mean->quotients, scheme, i));
  const Lanes below_normal = max(lattice.least_normal * padding - max(least_size_of(direct), 0), 0);
  const Lanes floor = where(size_of(total) > 0, mul_add(below_normal, relative, absolute));
  quotient.up = max(quotient.up, direct.up + floor);
  quotient.down = max(quotient.down, direct.down + floor);
  return without_dust(allowed, widened(flushed(lattice, quotient), 0));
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

  std::ptrdiff_t offset;
  std::size_t raises;
  std::size_t lowers;
  Factor weight;
  double size;
  /// Masks a product's binade. A power of two only scales the roundings that a ball already holds.
  double rounded_bits = infinity;
};

struct QuickSum {
  Ball total{};
  Lanes spread = 0;        ///< Both offsets together. No product is farther from its centre.
  Lanes size = 0;          ///< Of all products.
  Lanes least = infinity;  ///< The smallest product's, with the whole spread.
  Lanes binades = 0;       ///< Of the products that are rounded.
  // Only in a mean.
  Lanes terms = 0;   ///< That are not exactly zero.
  Lanes lowest = 0;  ///< Of the cells' centres, and zero.
};

/// In a mean, the offsets are those of `positive_product`.
template <bool Wide, bool IsMean>
HWY_INLINE void add_product(QuickSum& sum, const QuickTap& tap, const double* cell,
                            std::size_t stride) {
  Ball x{load(cell), Wide ? load(cell + plane::low * stride) : 0, load(cell + tap.raises),
         load(cell + tap.lowers)};
  Ball& total = sum.total;
  if (Wide) {
    add_centre<Wide>(total, centre_times<Wide>(x, tap.weight.centre));
  } else {
    total.centre = mul_add(x.centre, tap.weight.centre, total.centre);
  }
  total.up = mul_add(x.up, tap.size, total.up);
  total.down = mul_add(x.down, tap.size, total.down);
  if (!IsMean) return;
  if (Wide) total.low = mul_add(x.centre, tap.weight.low, total.low);
  total.up = mul_add(abs(x.centre), tap.weight.up, total.up);
  total.down = mul_add(abs(x.centre), tap.weight.down, total.down);
  sum.terms += where(x.centre + x.up + x.down > 0, 1);
  sum.lowest = min(sum.lowest, x.centre);
}

HWY_INLINE void add_size(QuickSum& sum, const QuickTap& tap, const double* cell) {
  const Lanes own = mul_add(abs(load(cell)), tap.size, sum.spread);
  sum.size += own;
  sum.least = min(sum.least, own);
  sum.binades += hn::And(own.raw, Lanes(tap.rounded_bits).raw);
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
  HWY_INLINE Ball closed(const QuickSum& sum, Lanes additions) const {
    const Lanes reach = abs(sum.total.centre) + sum.spread;
    const Lanes partial = min((sum.size + reach) * 0.5, sum.size - (sum.least - sum.spread));
    const Lanes inner = min(binade(mul_add(partial, growth_, floor_)) * (additions * unit_),
                            mul_add(sum.size, depth_unit_, floor_));
    const Lanes last =
        binade(mul_add(reach, host_padding_, mul_add(sum.size, most_error_, floor_)));
    const Lanes error =
        mul_add(sum.binades + last, unit_, mul_add(sum.size, host_error_, floor_)) + inner;
    return {sum.total.centre, sum.total.low, sum.total.up + error, sum.total.down + error};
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
  return at_most(
      widened(positive_product<Wide>(total, factor, most), rounding, allowed.host_padding),
      allowed.scale);
}

/// Puts right the cells that are kept, zero or not ordinary, whose terms total `size`.
template <bool Wide>
HWY_INLINE void amend(const Scheme& scheme, const Slice<double>& slice, std::size_t i,
                      Mask is_ordinary, Lanes size, double largest, Seen& seen) {
  const Mask computed = kinds_at(scheme, i) >= kind::computed;
  seen.may_leave_scope |= any(!(size <= largest));
  if (any(computed && is_ordinary)) seen.most_terms = scheme.taps.size();
  put<Wide>(where(computed, where(size > 0, ball_at<Wide>(slice.to + i, slice.stride), Ball{}),
                  ball_at<Wide>(slice.from + i, slice.stride)),
            slice.to + i, slice.stride);
  const Mask chosen = computed && !is_ordinary && size > 0;
  if (any(chosen)) redo_carefully<Wide>(scheme, slice, i, chosen, seen);
}

template <bool Wide, bool IsMean>
HWY_NOINLINE Seen compute(const Scheme& scheme, const Slice<double>& whole) {
  // The stores could change the original, for all that the compiler knows.
  Slice<double> slice = whole;
  const Allowances& allowed = scheme.allowed;
  std::vector<QuickTap> taps;
  taps.reserve(scheme.taps.size());
  for (const Tap& tap : scheme.taps) taps.emplace_back(tap, slice.stride, allowed.host_padding);
  const auto count = static_cast<double>(taps.size());
  QuickCharge charge(allowed, count);
  const double largest = (allowed.largest_sum - allowed.floor) / allowed.growth;
  // With one or two terms, where each end lies between the format's values matters.
  const double ordinary = count > 2 ? allowed.ordinary_size : infinity;
  Seen seen;
  for (std::size_t first = slice.begin; first < slice.end; first += batch * lanes) {
    const double* const cell = slice.from + first;
    std::array<QuickSum, batch> sums{};
    for (const QuickTap& tap : taps) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < batch; ++k) {
        add_product<Wide, IsMean>(sums[k], tap, cell + k * lanes + tap.offset, slice.stride);
      }
    }
#pragma GCC unroll 4
    for (QuickSum& sum : sums) sum.spread = sum.total.up + sum.total.down;
    for (const QuickTap& tap : taps) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < batch; ++k) add_size(sums[k], tap, cell + k * lanes + tap.offset);
    }
    std::array<Mask, batch> are_ordinary;
    std::array<Lanes, batch> sizes;
    Mask all_are_ordinary = all_lanes(true);
#pragma GCC unroll 4
    for (std::size_t k = 0; k < batch; ++k) {
      QuickSum& sum = sums[k];
      const std::size_t i = first + k * lanes;
      // The spread need count only once. What is left of the rest covers the host's rounding of it.
      sizes[k] = sum.size = mul_add(sum.spread, (1 - count) * (1 - 0x1p-20), sum.size);
      sum.total = normalised<Wide>(sum.total);
      Ball total = charge.closed(sum, (IsMean ? sum.terms : count) - 2);
      put<Wide>(IsMean ? quick_mean<Wide>(scheme, total, i) : total, slice.to + i, slice.stride);
      // Not all terms are exact, and the sum is not near the ends of the format's range. In a mean
      // no term is negative, and else none is zero.
      are_ordinary[k] =
          sum.size <= largest &&
          (IsMean ? sum.terms > 2 && sum.lowest >= 0 && total.centre - 2 * total.down > ordinary &&
                        !is_point(ball_at<Wide>(slice.from + i, slice.stride))
                  : sum.least > sum.spread && sum.spread > 0 && sum.size > ordinary);
      all_are_ordinary = all_are_ordinary && are_ordinary[k];
    }
    if (HWY_LIKELY(!any(!all_are_ordinary) &&
                   are_all_computed<batch * lanes>(&scheme.layout.kinds[first]))) {
      seen.most_terms = taps.size();
      continue;
    }
    for (std::size_t k = 0; k < batch; ++k) {
      amend<Wide>(scheme, whole, first + k * lanes, are_ordinary[k], sizes[k], largest, seen);
    }
  }
  return seen;
}

template <bool Wide>
Seen step_in(const Scheme& scheme, const Slice<double>& slice) {
  Seen seen =
      scheme.mean ? compute<Wide, true>(scheme, slice) : compute<Wide, false>(scheme, slice);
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
