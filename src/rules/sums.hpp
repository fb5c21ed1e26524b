#pragma once

// Open sums: additions only gather their terms, and the rounding of every grouping is charged at
// once when the sum is read. docs/proofs/rules.md has the proofs in full.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include "arithmetic/saturating_sum.hpp"
#include "rules/rounding.hpp"

namespace errbound::detail {

/// The grain of terms that are not known exactly.
inline constexpr std::int32_t no_grain = -10'000;

template <EndType End>
bool is_open(const Terms<End>& x) {
  return x.count >= 2;
}

template <EndType End>
Terms<End> closed_terms(const Set<End>& x) {
  return {.lo = x.lo, .hi = x.hi, .flags = x.flags};
}

/// The real sum of the terms.
template <EndType End>
Set<End> real_total(const Terms<End>& x) {
  if (!is_open(x)) return {x.lo, x.hi, x.flags};
  return {sum_down(x.lo, x.lo_rest), sum_up(x.hi, x.hi_rest), x.flags};
}

template <EndType End>
Terms<End> negated(const Terms<End>& x) {
  return {-x.hi, -x.lo, -x.hi_rest, -x.lo_rest, x.negative, x.positive, x.count, x.flags, x.grain};
}

/// The largest e for which x is a multiple of 2^e.
template <EndType End>
std::int32_t grain_of(const Set<End>& x) {
  if (x.lo != x.hi) return no_grain;
  const Nearest value = nearest(x.lo);
  if (value.side != 0) return no_grain;
  const auto bits = std::bit_cast<std::uint64_t>(value.value);
  const auto exponent = static_cast<std::int32_t>((bits >> 52) & 0x7ff);
  if (value.value == 0) return -no_grain;
  return std::max(exponent, 1) - 1075 + std::countr_zero(bits | std::uint64_t{1} << 52);
}

/// x as an addition sees it, with every field filled in.
template <EndType End>
Terms<End> as_addend(const Model& model, const Terms<End>& x) {
  if (is_open(x)) return x;
  const Set<End> term = read(model, real_total(x));
  return {.lo = term.lo,
          .hi = term.hi,
          .positive = std::max<End>(term.hi, 0),
          .negative = std::max<End>(-term.lo, 0),
          .count = term.is(0) ? 0U : 1U,
          .flags = term.flags,
          .grain = grain_of(term)};
}

/// An upper end in two parts, so that the host's own rounding does not grow with the count.
template <EndType End>
struct Tally {
  End total;
  End rest;
};

template <EndType End>
Tally<End> tally_up(const Tally<End>& a, const Tally<End>& b) {
  if (a.total == infinity || b.total == infinity) return {infinity, 0};
  const End rests = sum_up(a.rest, b.rest);
  if constexpr (std::same_as<End, double>) {
    const double total = a.total + b.total;
    if (std::isfinite(total)) return {total, sum_up(rests, sum_residual(a.total, b.total, total))};
  }
  return {sum_up(a.total, b.total), rests};
}

/// Claim: a sum with both infinities among its terms is NaN in every grouping, unless a partial sum
/// may saturate.
template <EndType End>
bool always_cancel_infinities(const Model& model, const Terms<End>& a, const Terms<End>& b) {
  return model.overflow == Overflow::infinite &&
         ((a.lo == infinity && b.hi == -infinity) || (b.lo == infinity && a.hi == -infinity));
}

/// The terms of both addends.
template <EndType End>
Terms<End> merged(const Terms<End>& a, const Terms<End>& b) {
  const Flags flags = a.flags | b.flags;
  const auto only_nan = [](const Terms<End>& x) { return x.lo == infinity && x.hi == -infinity; };
  if (only_nan(a) || only_nan(b)) return closed_terms<End>({.flags = flags});
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const Tally<End> down = tally_up<End>({-a.lo, -a.lo_rest}, {-b.lo, -b.lo_rest});
  const Tally<End> up = tally_up<End>({a.hi, a.hi_rest}, {b.hi, b.hi_rest});
  return {-down.total,
          up.total,
          -down.rest,
          up.rest,
          sum_up(a.positive, b.positive),
          sum_up(a.negative, b.negative),
          saturating_sum(a.count, b.count),
          flags,
          std::min(a.grain, b.grain)};
}

/// The terms of one or the other. The charge grows with each field, so it covers both.
template <EndType End>
Terms<End> either_terms(const Model& model, const Terms<End>& first, const Terms<End>& second) {
  if (!is_open(first) && !is_open(second)) {
    return closed_terms(hull(real_total(first), real_total(second)));
  }
  const Terms<End> a = as_addend(model, first);
  const Terms<End> b = as_addend(model, second);
  const Set<End> total = hull(real_total(a), real_total(b));
  return {.lo = total.lo,
          .hi = total.hi,
          .positive = std::max(a.positive, b.positive),
          .negative = std::max(a.negative, b.negative),
          .count = std::max(a.count, b.count),
          .flags = total.flags,
          .grain = std::min(a.grain, b.grain)};
}

/// Claim: no grouping rounds. Every partial sum is a multiple of 2^grain and at most
/// max(positive, negative) in size, so the format holds it, and none is small enough to flush.
template <EndType End>
bool adds_exactly(const Model& model, const Terms<End>& x) {
  if (x.grain == no_grain) return false;
  const double step = std::ldexp(1.0, x.grain);
  const double reach = std::min(std::ldexp(step, model.format.precision), model.format.largest);
  return step >= std::max(model.format.smallest_subnormal, model.flush_below) &&
         std::max(x.positive, x.negative) <= reach;
}

/// What the additions of a sum may do, if none overflows.
template <EndType End>
struct Charge {
  End error;   ///< The distance from the real sum.
  End floor;   ///< The total of the absolute errors, of underflow and of flushing.
  End factor;  ///< By which the roundings above a partial sum may enlarge it.
  bool may_saturate;

  /// The most that any partial sum reaches on the side whose terms total `mass`. Rounding is
  /// monotone, so the terms of the other sign only lower it.
  End reach(const End& mass) const {
    return mass == 0 ? End(0) : product_up(sum_up(mass, floor), factor);
  }
};

/// The factors of a sum's charge, which depend on its count and its depth alone.
struct SumRates {
  double by_depth;  ///< Of P + N.
  double by_count;  ///< Of max(P, N).
  double floor;
};

/// Claim: with n terms, none of which passes through more than `depth` additions, the error is at
/// most min(g(depth) (P + N), g(n - 1) max(P, N)) + floor (1 + g(depth)). P and N are the total
/// sizes of the positive and of the negative terms, and g(k) = (1 + u)^k - 1. The first form is
/// Higham's (Accuracy and Stability of Numerical Algorithms, 4.2). The second holds by induction,
/// because each real partial sum lies in [-N, P]. A fused addition may underflow; a flush that the
/// terms' own sets do not cover wipes out two terms or more.
inline SumRates sum_rates(const Model& model, std::uint64_t count, std::uint64_t depth) {
  double additions = count_up(count - 1);
  // A saturated count may stand for any number of terms.
  if (count == std::numeric_limits<std::uint64_t>::max()) additions = infinity;
  const double by_count = growth(product_up(additions, model.addition.unit));
  return {depth >= count - 1 ? by_count : growth(product_up(count_up(depth), model.addition.unit)),
          by_count,
          sum_up(product_up(additions, model.addition.tiny),
                 product_up(count_up(count / 2), model.sum_flush))};
}

template <EndType End>
Charge<End> charge_of(const Model& model, const Terms<End>& x, std::uint64_t depth) {
  const SumRates rates = sum_rates(model, x.count, depth);
  const End factor = sum_up(End(1), End(rates.by_depth));
  const End relative = std::min(product_up(End(rates.by_depth), sum_up(x.positive, x.negative)),
                                product_up(End(rates.by_count), std::max(x.positive, x.negative)));
  return {sum_up(relative, product_up(End(rates.floor), factor)), rates.floor, factor,
          model.may_saturate()};
}

template <EndType End>
End highest_sum(const Model& model, const Terms<End>& x, const Charge<End>& charge) {
  if (x.hi == -infinity) return x.hi;  // A term is -infinity in every execution.
  const End reach = charge.reach(x.positive);
  if (reach > model.format.largest) return infinity;
  // A negative overflow may stop at the largest number, an error of any size.
  if (charge.may_saturate && charge.reach(x.negative) > model.format.largest) return reach;
  return std::min(reach, sum_up(x.hi, sum_up(x.hi_rest, charge.error)));
}

template <EndType End>
Set<End> charged(const Model& model, const Terms<End>& x, const Charge<End>& charge) {
  Flags flags = x.flags;
  if (charge.reach(std::min(x.positive, x.negative)) > model.format.largest) flags |= flag::nan;
  if (charge.factor == infinity) flags |= flag::sum_too_long;
  return settled<End>(
      model, {-highest_sum(model, negated(x), charge), highest_sum(model, x, charge), flags});
}

/// Every result of adding the terms, if none passes through more than `depth` additions.
template <EndType End>
Set<End> closed(const Model& model, const Terms<End>& x,
                std::uint64_t depth = std::numeric_limits<std::uint64_t>::max()) {
  if (!is_open(x)) return real_total(x);
  if (x.count == 2) {
    const bool opposite_infinities = x.positive == infinity && x.negative == infinity;
    return rounded(model, real_total(x).with(opposite_infinities ? flag::nan : 0));
  }
  if (adds_exactly(model, x)) return settled(model, real_total(x));
  return charged(model, x, charge_of(model, x, depth));
}

/// Claim: n steps of Kahan's loop on terms of total size A err by at most D + u M + tiny, where
/// D = 2 u A + n (12 u^2 M + 4 tiny) bounds the drift of sum minus compensation, and
/// M = (A + 2 u A + (4 n + 1) tiny) / (1 - u - 12 n u^2) bounds every partial sum.
/// It assumes u <= 1/16, and that the loop's variables each have one value.
template <EndType End>
Set<End> closed_by_kahan(const Model& model, const Terms<End>& terms, std::uint64_t steps) {
  const Terms<End> x = as_addend(model, terms);
  const Set<End> total = real_total(x);
  if (adds_exactly(model, x)) return settled(model, total);
  // A lone term is only rounded. Any later step, even on a zero, feeds that error back in.
  if (steps <= 1 && !is_open(x) && total.is_finite()) return total;
  if (!total.is_finite()) {
    const bool has_reason = (x.flags & ~flag::nan) != 0;
    return Set<End>::anything(has_reason ? x.flags : x.flags | flag::overflow);
  }
  const double u = model.compensated.unit;
  const double n = count_up(steps);
  const double per_size = sum_up(u, product_up(product_up(12, n), product_up(u, u)));
  if (u > 0x1p-4 || per_size >= 1) return Set<End>::anything(flag::sum_too_long);
  const End size = sum_up(x.positive, x.negative);
  const End fixed = sum_up(product_up(End(2 * u), size),
                           End(product_up(sum_up(product_up(4, n), 1), model.compensated.tiny)));
  const End largest_sum = quotient_up(sum_up(size, fixed), End(sum_down(1.0, -per_size)));
  if (product_up(End(2), largest_sum) > model.format.largest) {
    return Set<End>::anything(flag::overflow);
  }
  const End error = sum_up(fixed, product_up(End(per_size), largest_sum));
  return {sum_down(x.lo, sum_down(x.lo_rest, -error)), sum_up(x.hi, sum_up(x.hi_rest, error))};
}

}  // namespace errbound::detail
