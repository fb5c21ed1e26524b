#pragma once

// Roundings, sums, products and choices in Affine. Each charges, at every point of its operands'
// ranges, at least what the rule of Bounded charges there. docs/proofs/iteration.md has the proofs
// in full.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <tuple>

#include "arithmetic/saturating_sum.hpp"
#include "number/affine_forms.hpp"
#include "rules/sums.hpp"

namespace errbound::detail::affine {

/// Affine has no rules for overflow: whatever may pass the largest number has no bound.
inline Form within(const Model& model, const Form& x) {
  return greatest(x).value() <= model.format.largest ? x : unbounded(x.centre);
}

/// Claim: a flush moves only a subnormal, and by its own size.
inline Form flushed(const Model& model, const Form& x) {
  if (model.flush_below == 0 || std::fabs(x.centre) >= (reach(x) + model.flush_below).value()) {
    return x;
  }
  return with_error(x, std::min(greatest(x).value(), model.flush_below));
}

/// Claim: a rounding moves a number of at most this size by no more than model.cpp's share of the
/// gap in its binade, or by the whole gap if it may truncate.
inline Upper rounding_error(const Model& model, Upper size) {
  const RoundingError error = model.rounding_error();
  return larger_of(Upper(binade(size.value())) * error.unit, error.tiny);
}

inline bool is_held(const Model& model, const Form& x) {
  return is_exact(x) && std::isfinite(x.centre) && format_up(model.format, x.centre) == x.centre;
}

/// The results of a correctly rounded operation whose real results are `exact`.
inline Form rounded(const Model& model, const Form& exact) {
  const Form x = flushed(model, exact);
  return is_held(model, x) ? x : within(model, with_error(x, rounding_error(model, greatest(x))));
}

/// A change of format, between two conversion models.
inline Form converted(const Model& to, const Model& from, const Form& x) {
  if (to.format.format == from.format.format) return x;
  const Form operand = flushed(from, x);
  return covers(from.format.format, to.format.format) ? within(to, flushed(to, operand))
                                                      : rounded(to, operand);
}

/// Claim: a factor may meet the conversion at another scale, where it errs in proportion to its
/// size and not to its binade. It may also underflow or flush, and its reader may round it again.
inline Form cut(const Model& model, const Model& to, const Form& x) {
  if (is_held(to, x) && is_held(model, x)) return flushed(model, flushed(to, x));
  const double unit = to.rounding_error().unit;
  const Upper size = larger_of(greatest(x), to.format.smallest_normal);
  const Form narrow = within(to, flushed(to, with_error(flushed(to, x), size * unit)));
  return covers(to.format.format, model.format.format) ? flushed(model, narrow)
                                                       : flushed(model, rounded(model, narrow));
}

inline bool is_open(const Form& x) { return x.count >= 2; }

/// x as an addition sees it, with every field filled in.
inline Form as_term(const Model& model, const Form& x) {
  if (is_open(x)) return x;
  Form term = flushed(model, x);
  const double size = std::fabs(term.centre);
  term.positive = (Upper(size) + reach(term)).value();
  term.negative = reach(term).beyond(size).value();
  if (term.centre < 0) std::swap(term.positive, term.negative);
  term.count = is_exactly(term, 0) ? 0 : 1;
  term.is_state = false;
  return term;
}

/// The terms of both addends, as `as_term` gives them. The host's residual is known exactly.
inline Form merged(const Form& a, const Form& b) {
  const double centre = a.centre + b.centre;
  if (!is_bounded(a) || !is_bounded(b) || !std::isfinite(centre)) return unbounded(centre);
  if (a.count == 0 || b.count == 0) return a.count == 0 ? b : a;
  const Upper by_host = Upper::size_of(sum_residual(a.centre, b.centre, centre));
  Form sum = Combination().plus(1, a).plus(1, b).form(centre, by_host + a.error + b.error);
  sum.positive = (Upper(a.positive) + b.positive).value();
  sum.negative = (Upper(a.negative) + b.negative).value();
  sum.count = saturating_sum(a.count, b.count);
  return sum;
}

inline Form without_terms(Form x) {
  x.count = 0;
  return x;
}

/// The bound of `growth`, for t <= 1.
inline Upper small_growth(Upper t) {
  return t.value() <= 1 ? t * (Upper(1) + t * (Upper(0.5) + t * 0.25)) : infinity;
}

/// Charges the additions at `sum_rates`, if no term passes through more than `depth`.
inline Form closed(const Model& model, const Form& x,
                   std::uint64_t depth = std::numeric_limits<std::uint64_t>::max()) {
  if (!is_open(x)) return x;
  if (x.count == 2) return rounded(model, without_terms(x));
  // A step closes the same sum in every cell, and its rates cost ten times as much as the rest.
  thread_local std::tuple<std::uint64_t, std::uint64_t, double, double, double> known;
  thread_local SumRates rates;
  const std::tuple key{x.count, depth, model.addition.unit, model.addition.tiny, model.sum_flush};
  if (key != known) rates = sum_rates(model, x.count, depth);
  known = key;
  const Upper factor = Upper(1) + rates.by_depth;
  const Upper mass = larger_of(x.positive, x.negative);
  if (!(((mass + rates.floor) * factor).value() <= model.format.largest)) {
    return unbounded(x.centre);
  }
  const Upper relative =
      tighter_of((Upper(x.positive) + x.negative) * rates.by_depth, mass * rates.by_count);
  return with_error(without_terms(x), relative + factor * rates.floor);
}

/// The error of `closed_by_kahan` depends only on the terms' sizes, so ask it about a sum of zero.
inline Form closed_by_kahan(const Model& model, const Form& total, std::uint64_t steps) {
  const Form x = as_term(model, total);
  if (!is_bounded(x) || x.count == 0) return without_terms(x);
  const Terms<double> sizes{
      .positive = x.positive, .negative = x.negative, .count = 2, .grain = no_grain};
  const Set<double> error = detail::closed_by_kahan(model, sizes, steps);
  return error.is_finite() ? with_error(without_terms(x), error.hi) : unbounded(x.centre);
}

/// Claim: with deviations da and db, the ideal product is ca cb + cb da + ca db + da db. Operands
/// within ea and eb of the ideal ones change it by at most (|ca| + ra) eb + (|cb| + rb + eb) ea.
inline Form multiplied(const Model& model, const Form& a, const Form& b) {
  const double centre = a.centre * b.centre;
  if (!is_bounded(a) || !is_bounded(b)) return unbounded(centre);
  if (is_exactly(a, 0) || is_exactly(b, 0)) return {};
  const bool exact = is_exact(a) && is_exact(b) && nearest_product(a.centre, b.centre).side == 0;
  const Upper error = (Upper::size_of(a.centre) + a.radius) * b.error + greatest(b) * a.error +
                      (exact ? 0 : host_error(centre));
  Upper remainder = Upper(a.radius) * b.radius;
  if (matters(remainder, error)) remainder = Upper(tightened(a).radius) * tightened(b).radius;
  const Form product =
      Combination().plus(b.centre, a).plus(a.centre, b).form(centre, error, remainder);
  // By the invariant, the error of the other factor already covers its rounding.
  const auto is_unit = [](const Form& x) { return is_exactly(x, 1) || is_exactly(x, -1); };
  return is_unit(a) || is_unit(b) ? product : rounded(model, product);
}

/// Claim: the maximum moves no further than its operands do. If the ideal a - b is gap + t, with
/// gap >= 0 and |t| <= s, then max(gap + t, 0) - gap - k t is convex in t, and its size is at most
/// max((1 - k) s, k s - gap) for any k in [0, 1]. The k chosen makes both equal.
inline Form larger(const Model& model, const Form& a, const Form& b) {
  if (a.centre < b.centre) return larger(model, b, a);
  if (is_bounded(a) && is_exactly(b, -infinity) && !model.assumes_finite) return a;
  if (!is_bounded(a) || !is_bounded(b)) return unbounded(a.centre);
  const double gap = sum_down(a.centre, -b.centre);
  Upper spread = Upper(a.radius) + b.radius;
  if (spread.value() > gap) spread = spread_between(a, b);
  Form result = a;
  if (spread.value() <= gap) {
    result.error = larger_of(a.error, (spread + b.error).beyond(gap)).value();
  } else {
    const double share = std::clamp(0.5 + 0.5 * gap / spread.value(), 0.5, 1.0);
    const double other = 1 - share;  // Exact, by Sterbenz's lemma.
    const Upper remainder = larger_of(spread * other, (spread * share).beyond(gap));
    result = Combination().plus(share, a).plus(other, b).form(a.centre, larger_of(a.error, b.error),
                                                              remainder);
  }
  // A comparison may see a subnormal as zero, while the copy that follows keeps it. That may be
  // the smaller operand's, which moves the result by its own size.
  if (std::fabs(b.centre) < (reach(b) + model.flush_below).value() &&
      std::fabs(a.centre) < (reach(a) + model.flush_below).value()) {
    result = with_error(result, std::min(greatest(b).value(), model.flush_below));
  }
  return flushed(model, result);
}

/// Claim: the ideal value is that of `first`, and `second` errs from it by its own error and the
/// distance between the two ideal values. The charge of an open sum grows with each field.
inline Form either_form(const Model& model, const Form& first, const Form& second) {
  if (!is_bounded(first) || !is_bounded(second)) return unbounded(first.centre);
  const bool open = is_open(first) || is_open(second);
  Form a = open ? as_term(model, first) : first;
  const Form b = open ? as_term(model, second) : second;
  const Upper apart = farthest(Set<double>::point(b.centre), a.centre) + spread_between(a, b);
  a.error = larger_of(a.error, apart + b.error).value();
  a.positive = std::max(a.positive, b.positive);
  a.negative = std::max(a.negative, b.negative);
  a.count = std::max(a.count, b.count);
  a.is_state = false;
  return greatest(a).is_finite() ? a : unbounded(a.centre);
}

/// The values that a - b may take in real arithmetic, for bounded operands.
inline Set<double> difference(const Form& a, const Form& b) {
  const double distance = (spread_between(a, b) + a.error + b.error).value();
  return {sum_down(sum_down(a.centre, -b.centre), -distance),
          sum_up(sum_up(a.centre, -b.centre), distance)};
}

/// Converts x to the format in which it is kept in memory, and back.
inline Form through_memory(const Model& memory, const Model& own, const Form& x) {
  const Form kept = converted(memory, own, x);
  return covers(own.format.format, memory.format.format) ? flushed(own, kept)
                                                         : converted(own, memory, kept);
}

}  // namespace errbound::detail::affine
