// A step of heat in a proof. The quick rule is for cells well above zero with no negative
// neighbour, and the careful one for the rest. Insulators are hidden, so their terms are zero.

#include <algorithm>
#include <array>
#include <utility>

#include "tensor/sweep/bound_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/bound_heat.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/balls-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

HWY_INLINE Ball in_all_lanes(const Factor& factor) {
  return {all(factor.centre), all(factor.low), all(factor.up), all(factor.down)};
}

template <bool Wide>
HWY_INLINE Ball factors_at(const Factors& table, const std::uint8_t* kinds) {
  return {looked_up(table.centre, kinds), Wide ? looked_up(table.low, kinds) : zero(),
          looked_up(table.up, kinds), looked_up(table.down, kinds)};
}

HWY_INLINE V highest(const Ball& factor) { return (factor.centre + factor.up) * all(padding); }

/// Claim: w x - w0 x0 = w (x - x0) + (w - w0) x0. This is for centres that are not negative, and
/// leaves the host's rounding to the caller.
template <bool Wide>
HWY_INLINE Ball positive_product(const Ball& x, const Ball& factor, V most) {
  Ball product = centre_times<Wide>(x, factor.centre, factor.low);
  product.up = hn::MulAdd(x.up, most, x.centre * factor.up);
  product.down = hn::MulAdd(x.down, most, x.centre * factor.down);
  return product;
}

/// The real products, for either sign. Of two points, it is exact.
template <bool Wide>
HWY_INLINE Ball real_product(const Allowances& allowed, const Ball& x, const Ball& factor) {
  const Mask is_negative = x.centre < zero();
  Ball size = positive_product<Wide>(choose(is_negative, opposite(x), x), factor, highest(factor));
  const V by_host = hn::IfThenZeroElse(is_point(size), size.centre * all(allowed.host_error));
  Ball padded = widened(normalised<Wide>(size), by_host, all(padding));
  return choose(is_negative, opposite(padded), padded);
}

HWY_INLINE Ball at_most(const Ball& x, V limit) {
  const V over = (x.centre - limit) + x.low;
  const V down = hn::Max(hn::NegMulAdd(over, all(1 / padding), x.down), zero()) * all(padding);
  return choose(over > zero(), {limit, zero(), zero(), down},
                {x.centre, x.low, hn::Min(x.up, over * all(-padding)), x.down});
}

/// As `larger` in rules/operations.hpp: a comparison may take a negative subnormal for zero.
HWY_INLINE Ball at_least_zero(const Lattice& lattice, const Ball& x) {
  const V subnormals = all(lattice.flush_below);
  const V end = hn::MulAdd(x.centre, all(1 / padding), x.up) * all(padding);
  const V kept = hn::Min((x.down - x.centre) * all(padding), subnormals);
  Ball raised{zero(), zero(), hn::Max(end, zero()),
              hn::IfThenElseZero(end > hn::Neg(subnormals), kept)};
  Ball limited =
      lattice.flush_below == 0
          ? not_below_zero(x, x.centre >= zero())
          : Ball{x.centre, x.low, x.up, hn::Min(x.down, (x.centre + subnormals) * all(padding))};
  return choose(x.centre < zero(), raised, limited);
}

/// As `divided` in rules/operations.hpp.
template <bool Wide>
HWY_INLINE Ball quotient_of(const Allowances& allowed, const HeatFactors& factors,
                            const Ball& total, const std::uint8_t* kinds) {
  const Lattice& lattice = allowed.operations;
  Ball dividend = flushed(lattice, total);
  Ball product =
      real_product<Wide>(allowed, dividend, factors_at<Wide>(factors.reciprocals, kinds));
  Ball quotient = rounded<Wide>(allowed, flushed(lattice, product));
  if (factors.quotient_error.relative + factors.quotient_error.absolute == 0) {
    return with_signs(without_dust(allowed, quotient), signs_of(total));
  }
  Ball direct = real_product<Wide>(allowed, dividend, factors_at<Wide>(factors.quotients, kinds));
  const V least = hn::Abs(direct.centre) - (direct.up + direct.down) * all(padding);
  const V below_normal =
      hn::Max(all(lattice.least_normal * padding) - hn::Max(least, zero()), zero());
  const V floor = hn::IfThenElseZero(size_of(total) > zero(),
                                     hn::MulAdd(below_normal, all(factors.quotient_error.relative),
                                                all(factors.quotient_error.absolute)));
  quotient.up = hn::Max(quotient.up, direct.up + floor);
  quotient.down = hn::Max(quotient.down, direct.down + floor);
  return without_dust(allowed, widened(flushed(lattice, quotient), zero(), all(padding)));
}

/// Returns whether the division has its limit in all the chosen lanes.
template <bool Wide>
HWY_NOINLINE bool redo_carefully(const Allowances& allowed, const HeatFactors& factors,
                                 const Slice<double>& slice, std::ptrdiff_t i, Mask chosen) {
  const Lattice& lattice = allowed.operations;
  CarefulSum<Wide> sum;
  for (const std::ptrdiff_t offset :
       std::array<std::ptrdiff_t, 5>{0, -factors.width, factors.width, -1, 1}) {
    Ball x = load<Wide>(slice.from + i + offset, slice.stride);
    Ball weight = in_all_lanes(offset == 0 ? factors.inner : factors.outer);
    Ball product = real_product<Wide>(allowed, flushed(lattice, x), weight);
    sum.add(rounded<Wide>(allowed, flushed(lattice, product)), signs_of(x));
  }
  Ball total = sum.closed(allowed);
  Ball quotient = quotient_of<Wide>(allowed, factors, total, slice.kinds + i);
  Ball result = at_most(at_least_zero(lattice, quotient), all(allowed.scale));
  store<Wide>(choose(chosen, result, load<Wide>(slice.to + i, slice.stride)), slice.to + i,
              slice.stride);
  const V least = hn::Abs(total.centre) - (total.up + total.down) * all(padding);
  const V most = (sum.size() + all(allowed.floor)) * all(allowed.growth);
  const Mask is_small = hn::And(size_of(total) > zero(), least < all(factors.least_dividend));
  return hn::AllTrue(doubles, most <= all(factors.largest_dividend)) &&
         (factors.least_dividend == 0 || !any(hn::And(chosen, is_small)));
}

struct QuickTotal {
  Ball total;
  V size;
  V terms;
  V lowest;  ///< Of the cells' centres.
  Mask is_exact;
};

/// Claim: each product errs by its share of the gap at its size, and each addition by that at the
/// size of all terms. A power of two only scales the roundings that a ball already holds. The floor
/// has all underflows and flushes.
template <bool Wide>
HWY_INLINE QuickTotal quick_total(const Allowances& allowed, const HeatFactors& factors,
                                  const double* cell, std::ptrdiff_t stride) {
  Ball inner = in_all_lanes(factors.inner);
  Ball outer = in_all_lanes(factors.outer);
  Ball own = load<Wide>(cell, stride);
  V size = (own.centre + hn::Max(own.up, own.down)) * highest(inner);
  V binades = binade(size);
  V terms = hn::IfThenElseZero(size > zero(), all(1.0));
  V lowest = own.centre;
  Ball around{};
  const std::array<std::ptrdiff_t, 4> offsets{-factors.width, factors.width, -1, 1};
#pragma GCC unroll 4
  for (std::size_t j = 0; j < offsets.size(); ++j) {
    Ball x = load<Wide>(cell + offsets[j], stride);
    const V term = (x.centre + hn::Max(x.up, x.down)) * highest(outer);
    size += term;
    binades += hn::And(term, all(factors.outer_is_power_of_two ? 0 : HUGE_VAL));
    terms = hn::IfThenElse(term > zero(), terms + all(1.0), terms);
    lowest = hn::Min(lowest, x.centre);
    if (j == 0) {
      around = x;
    } else {
      add_centre<Wide>(around, x);
      around.up += x.up;
      around.down += x.down;
    }
  }
  Ball total = positive_product<Wide>(own, inner, highest(inner));
  Ball rest = positive_product<Wide>(around, outer, highest(outer));
  add_centre<Wide>(total, rest);
  const V floor = all(allowed.floor);
  binades = hn::MulAdd(terms - all(1.0), binade((size + floor) * all(allowed.growth)), binades);
  // The host's error is charged twice, for the quotient too.
  const V error = hn::MulAdd(binades, all(allowed.operations.unit()),
                             hn::MulAdd(size, all(2 * allowed.host_error), floor));
  total.up += rest.up + error;
  total.down += rest.down + error;
  return {total, size, terms, lowest, is_point(own)};
}

template <bool Wide>
Seen step_in(const Allowances& given, const HeatFactors& given_factors,
             const Slice<double>& whole) {
  // The stores could change the originals, for all that the compiler knows.
  Allowances allowed = given;
  HeatFactors factors = given_factors;
  Slice<double> slice = whole;
  const V excess = all(factors.excess);
  const V largest = all((factors.largest_dividend - allowed.floor) / allowed.growth);
  // Above this, no quotient is near the subnormals either.
  const V ordinary = all(std::max(allowed.ordinary_size, factors.least_dividend));
  Mask is_in_range = hn::FirstN(doubles, lanes);
  bool has_limits = true;
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += lanes) {
    auto [total, size, terms, lowest, is_exact] =
        quick_total<Wide>(allowed, factors, slice.from + i, slice.stride);
    Ball factor = factors_at<Wide>(factors.either_way, slice.kinds + i);
    const V most = factor.centre * excess;
    // A rounding above 1 is clamped away, so the gap below 1 is enough.
    const V top = (total.centre + total.up) * most * all(allowed.host_padding);
    const V rounding = hn::Min(binade(top), hn::Max(top, all(allowed.scale)) * all(0.5)) *
                       all(allowed.operations.unit());
    Ball quotient = widened(normalised<Wide>(positive_product<Wide>(total, factor, most)), rounding,
                            all(allowed.host_padding));
    Ball result = at_most(quotient, all(allowed.scale));

    const Mask computed = is_computed(kinds_at<double>(slice.kinds + i));
    const Mask has_sign = lowest >= zero();
    const Mask is_clear = hn::NegMulAdd(total.down, all(2.0), total.centre) > ordinary;
    const Mask is_ordinary = hn::And(hn::And(computed, hn::AndNot(is_exact, has_sign)),
                                     hn::And(is_clear, terms > all(2.0)));
    is_in_range = hn::And(is_in_range, size <= largest);
    const Mask has_terms = hn::Or(size > zero(), hn::Not(has_sign));
    store<Wide>(choose(computed, only(has_terms, result), load<Wide>(slice.from + i, slice.stride)),
                slice.to + i, slice.stride);
    const Mask chosen = hn::AndNot(is_ordinary, hn::And(computed, has_terms));
    if (HWY_UNLIKELY(any(chosen)) &&
        !redo_carefully<Wide>(given, given_factors, whole, i, chosen)) {
      has_limits = false;
    }
  }
  return {.may_leave_scope = !has_limits || !hn::AllTrue(doubles, is_in_range)};
}

}  // namespace

Seen heat_step(const Allowances& allowed, const HeatFactors& factors, const Slice<double>& slice) {
  return allowed.is_wide ? step_in<true>(allowed, factors, slice)
                         : step_in<false>(allowed, factors, slice);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(heat_step);

Seen bound_heat_step(const Allowances& allowed, const HeatFactors& factors,
                     const Slice<double>& slice) {
  return HWY_DYNAMIC_DISPATCH(heat_step)(allowed, factors, slice);
}

}  // namespace errbound::detail::sweep
#endif
