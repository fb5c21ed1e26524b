// Open sums over a box. The charges are those of rules/sums.hpp and rules/tensor_cores.hpp.

#include <concepts>

#include "analysis/range/rules.hpp"
#include "arithmetic/saturating_sum.hpp"

namespace errbound::detail::range {
namespace {

/// Claim: a stored value is a multiple of its format's gap at the least size that it may have.
std::int32_t grain_in(const Value& x) {
  if (!x.computed.is_finite()) return no_grain;
  const std::int32_t known = std::max(x.sum.grain, grain_of(x.computed));
  if (!x.is_stored) return grain_of(x.computed);
  const FormatInfo& format = info(x.held);
  const double size = std::max(least(x.computed), format.smallest_normal);
  return std::max(known, std::ilogb(size) + 1 - format.precision);
}

/// x as an addition sees it, with its terms filled in.
Value as_term(const Context& context, const Value& x) {
  if (x.is_open()) return x;
  Value term = read(context, x);
  const Range& values = term.computed;
  OpenTerms& sum = term.sum;
  sum.positive = std::max(values.hi, 0.0);
  sum.negative = std::max(-values.lo, 0.0);
  sum.mass = sum.widest = most(values);
  sum.count = values.is(0) ? 0 : 1;
  sum.grain = grain_in(term);
  sum.cancels = term.real.lo < 0 && term.real.hi > 0;
  return term;
}

BlockUse use_of(const OpenTerms& sum) {
  if (sum.blocks.dots > 0) return sum.blocks;
  return {.others = float_up(count_up(std::max<std::uint64_t>(sum.count, 1))),
          .lifted = sum.blocks.lifted};
}

/// What the terms of both sums have in common with those of one or the other.
OpenTerms either_terms(const OpenTerms& a, const OpenTerms& b) {
  const bool has_dots = a.blocks.dots > 0 || b.blocks.dots > 0;
  return {.positive = std::max(a.positive, b.positive),
          .negative = std::max(a.negative, b.negative),
          .mass = std::max(a.mass, b.mass),
          .widest = std::max(a.widest, b.widest),
          .lift = std::max(a.lift, b.lift),
          .count = std::max(a.count, b.count),
          .grain = std::min(a.grain, b.grain),
          .blocks = has_dots ? either_use(use_of(a), use_of(b)) : either_use(a.blocks, b.blocks),
          .units = joined(a.units, b.units),
          .cancels = a.cancels || b.cancels};
}

Terms<double> terms_of(const Value& x) {
  return {.lo = x.computed.lo,
          .hi = x.computed.hi,
          .positive = x.sum.positive,
          .negative = x.sum.negative,
          .count = x.sum.count,
          .flags = x.computed.flags,
          .grain = x.sum.grain};
}

/// Terms whose sizes total `mass`, and `side` among those of one sign.
Terms<double> terms_of_mass(double mass, double side, std::uint64_t count) {
  return {.positive = side, .negative = sum_up(mass, -side), .count = count, .grain = no_grain};
}

/// `charge(mass)` is the error of a sum whose terms' sizes total at most that. It is convex.
///
/// Claim: where no real terms cancel, the sizes of the computed ones total at most |real| plus
/// their error, so the chord of the charge is a relative bound.
template <std::invocable<double> Charge>
Deviation with_chord(const OpenTerms& sum, double largest, const Charge& charge) {
  if (sum.cancels || largest == infinity || sum.mass == 0) return Deviation::within(largest);
  const double at_zero = charge(0.0);
  return {largest, quotient_up(sum_up(charge(sum.mass), -at_zero), sum.mass), at_zero};
}

Deviation by_additions(const Model& model, const OpenTerms& sum, Order order, std::uint64_t depth) {
  const auto charge = [&](double mass, double side) {
    return charge_of(model, terms_of_mass(mass, side, sum.count), depth).error;
  };
  double largest = charge(sum.mass, std::max(sum.positive, sum.negative));
  // Claim: in source order the terms pass through (n - 1)(n + 2) / 2 additions in all, and the
  // error of k additions is at most k / (n - 1) times that of n - 1, since it is convex in k.
  if (order == Order::source()) {
    const double mass = product_up(sum.widest, count_up(sum.count + 2) / 2);
    largest = std::min(largest, charge(mass, mass));
  }
  return with_chord(sum, largest, [&](double mass) { return charge(mass, mass); });
}

/// The rule's error depends on the terms only by their mass, so ask it about a sum of zero.
Deviation by_kahan(const Model& model, const OpenTerms& sum, std::uint64_t steps) {
  const auto charge = [&](double mass) {
    return closed_by_kahan(model, terms_of_mass(mass, mass, 2), steps).hi;
  };
  return with_chord(sum, charge(sum.mass), charge);
}

/// Claim: for a real sum of -mass, the rule's upper end is its error above the sum, or else the
/// most that any partial sum reaches.
Deviation by_blocks(const Context& context, const OpenTerms& sum) {
  const auto charge = [&](double mass, double lifted) {
    Terms<double> terms = terms_of_mass(2 * mass, mass, sum.count);
    terms.lo = terms.hi = -mass;
    BlockUse use = sum.blocks;
    use.lifted = float_up(lifted);
    double error = 0;
    for (const TensorCore& core : context.cores(sum.units)) {
      const Range results = added_in_blocks(context.model, core, terms, use);
      error = std::max(error, results.is_finite() ? sum_up(results.hi, mass) : HUGE_VAL);
    }
    return error;
  };
  return with_chord(sum, charge(std::max(sum.positive, sum.negative), sum.blocks.lifted),
                    [&](double mass) { return charge(mass, sum_up(mass, sum.lift)); });
}

Value charged(const Context& context, Value x, const Deviation& charge, const Range& results) {
  x = perturbed(x, charge);
  x.computed = results;
  x.flushed_below = 0;
  x.held = context.format();
  x.sum = {};
  return tightened(x);
}

/// Of two terms, only the total is a partial sum.
bool is_exact_sum(const Model& model, const Value& x) {
  Terms<double> all = terms_of(x);
  if (all.count == 2) all.positive = all.negative = most(x.computed);
  return x.computed.is_finite() && adds_exactly(model, all);
}

Value closed_at(const Context& context, const Value& x, Order order, std::uint64_t terms,
                std::uint64_t depth) {
  const Model& model = context.additions(x.sum.units, order);
  const Terms<double> all = terms_of(x);
  Value result;
  // A lone term is only rounded. Any later step, even on a zero, feeds that error back in.
  if (order == Order::compensated() && (terms > 1 || x.sum.count > 1)) {
    result = charged(context, x, by_kahan(model, x.sum, terms), closed_by_kahan(model, all, terms));
  } else if (x.sum.count < 2) {
    result = charged(context, x, {}, x.computed);
    result.flushed_below = x.flushed_below;
  } else if (is_exact_sum(model, x)) {
    result = charged(context, x, {}, x.computed);
    result.flushed_below = model.flush_below;
    result.is_stored = true;
    result.sum.grain = x.sum.grain;
  } else if (x.sum.count == 2) {
    result = rounded(model, x);
  } else {
    const Range results = detail::flushed(model, detail::closed(model, all, depth));
    result = charged(context, x, by_additions(model, x.sum, order, depth), results);
    // The charge allows for a flush of every partial sum.
    result.flushed_below = model.flush_below;
  }
  if (x.sum.blocks.dots == 0) return result;
  Range results;
  for (const TensorCore& core : context.cores(x.sum.units)) {
    results = hull(results, added_in_blocks(context.model, core, all, x.sum.blocks));
  }
  Value in_blocks = charged(context, x, by_blocks(context, x.sum), results);
  in_blocks.flushed_below = result.flushed_below;
  return one_of(context, result, in_blocks);
}

}  // namespace

Value closed(const Context& context, const Value& x) {
  return x.is_open() ? closed_at(context, x, {}, 0, ~std::uint64_t{0}) : x;
}

Value closed(const Context& context, const Value& x, Order order, std::uint64_t terms,
             bool with_start) {
  return closed_at(context, as_term(context, x), order, terms,
                   declared_depth(order, terms, with_start));
}

Value read(const Context& context, const Value& x) {
  Value result = flushed(context.model.flush_below, closed(context, x));
  if (result.computed.is_finite()) return result;
  result.computed = explained(context.model, result.computed);
  return tightened(result);
}

Step gathered(const Context& context, const Value& a, const Value& b) {
  const Value x = as_term(context, a);
  const Value y = as_term(context, b);
  OpenTerms sum = either_terms(x.sum, y.sum);
  sum.positive = sum_up(x.sum.positive, y.sum.positive);
  sum.negative = sum_up(x.sum.negative, y.sum.negative);
  sum.mass = sum_up(x.sum.mass, y.sum.mass);
  sum.count = saturating_sum(x.sum.count, y.sum.count);
  if (sum.blocks.dots > 0) sum.blocks = joined(use_of(x.sum), use_of(y.sum));
  const bool has_one_sign =
      std::min(x.real.lo, y.real.lo) >= 0 || std::max(x.real.hi, y.real.hi) <= 0;
  sum.cancels = sum.cancels || !has_one_sign;
  Deviation error = Deviation::within(sum_up(x.error.largest, y.error.largest));
  if (!sum.cancels) {
    error.relative = std::max(x.error.relative, y.error.relative);
    error.absolute = sum_up(x.error.absolute, y.error.absolute);
  }
  const Value total{.real = exact_sum(x.real, y.real),
                    .computed = exact_sum(x.computed, y.computed),
                    .error = error,
                    .unshared = sum_up(x.unshared, y.unshared),
                    .flushed_below = context.model.flush_below,
                    .held = context.format(),
                    .sum = sum};
  return {tightened(total), {{passed_on(x), passed_on(y)}}};
}

Step added(const Context& context, const Value& a, const Value& b) {
  const Value x = read(context, a);
  const Value y = read(context, b);
  Step step = gathered(context, x, y);
  if (!step.value.is_open()) return step;
  step.value.unshared = 0;
  return {closed_at(context, step.value, Order::source(), 2, 1),
          {{absorbed(x, 1), absorbed(y, 1)}}};
}

Value repeated(const Context& context, const Value& x, std::uint64_t times) {
  Value all = as_term(context, x);
  const Range count{below(nearest(literal(times))), count_up(times)};
  all.real = exact_product(all.real, count);
  all.computed = exact_product(all.computed, count);
  OpenTerms& sum = all.sum;
  sum.cancels = sum.cancels || (x.real.lo < 0 && x.real.hi > 0);
  if (sum.cancels) all.error = Deviation::within(all.error.largest);
  for (double* total :
       {&all.error.largest, &all.error.absolute, &sum.positive, &sum.negative, &sum.mass}) {
    *total = product_up(*total, count.hi);
  }
  for (float* total : {&sum.blocks.dots, &sum.blocks.products, &sum.blocks.others}) {
    *total = float_up(product_up(*total, count.hi));
  }
  if (__builtin_mul_overflow(sum.count, times, &sum.count)) sum.count = ~std::uint64_t{0};
  all.held = context.format();
  all.is_stored = false;
  return tightened(all);
}

Value as_dot(const Context& context, Value total, DotUnits units, std::uint64_t terms,
             const std::optional<Value>& start) {
  total = as_term(context, total);
  OpenTerms& sum = total.sum;
  sum.units = joined(sum.units, units);
  if (context.cores(units).empty() || terms == 0) return total;
  sum.blocks = joined(start ? use_of(start->sum) : BlockUse{},
                      {1, float_up(count_up(terms)), 0, sum.blocks.lifted});
  return total;
}

/// The charge of an open sum grows with each of its figures.
Value one_of(const Context& context, const Value& a, const Value& b) {
  const bool is_open = a.is_open() || b.is_open();
  const Value x = is_open ? as_term(context, a) : a;
  const Value y = is_open ? as_term(context, b) : b;
  const bool are_held_alike = x.held == y.held;
  return tightened({.real = hull(x.real, y.real),
                    .computed = hull(x.computed, y.computed),
                    .error = larger_of(x.error, y.error),
                    .unshared = std::max(x.unshared, y.unshared),
                    .flushed_below = std::min(x.flushed_below, y.flushed_below),
                    .held = are_held_alike ? x.held : context.format(),
                    .is_stored = are_held_alike && x.is_stored && y.is_stored,
                    .sum = either_terms(x.sum, y.sum)});
}

}  // namespace errbound::detail::range
