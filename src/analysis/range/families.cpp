// Softmax, attention and the norms over a box, by every algorithm of their families. The error
// terms are those of rules/softmax.hpp and rules/norm.hpp.

#include "analysis/range/rules.hpp"
#include "rules/norm.hpp"
#include "rules/softmax.hpp"

namespace errbound::detail::range {
namespace {

Value within(const Context& context, const Range& real, const Deviation& error) {
  const Range computed = settled(context.model, around(real, error.largest));
  const bool overflows = most(computed) > context.model.format.largest;
  if (overflows) return unbounded(real, flag::overflow, context.format());
  return opaque(real, computed, error, context.format());
}

double width_of(const Range& x) { return sum_up(x.hi, -x.lo); }

/// For rows of this deviation at most. No value is farther than sqrt(n) deviations from the mean.
MomentErrors by_welford(const Context& context, const Value& x, std::uint64_t size,
                        double deviation) {
  const double farthest =
      std::min(width_of(x.real), product_up(deviation, above(nearest_sqrt(count_up(size)))));
  return moment_errors(context.model, {.size = size,
                                       .depth = declared_depth(context.setting.order, size),
                                       .mean = most(x.real),
                                       .deviation = deviation,
                                       .farthest = sum_up(farthest, x.error.largest),
                                       .radius = x.error.largest});
}

/// Of the mean square of exact values in this range.
Deviation of_mean_square(const Context& context, const Range& x, std::uint64_t size) {
  const Value given{.real = x, .computed = x, .held = context.format()};
  const Value squares = repeated(context, multiplied(context, given, given, true).value, size);
  const Value total = closed(context, squares, context.setting.order, size, false);
  const Range count = literal_set<double>(context.model, nearest(literal(size)));
  const Value divisor = opaque(Range::point(static_cast<double>(size)), count,
                               Deviation::within(infinity), context.format());
  return divided(context, read(context, total), divisor).value.error;
}

}  // namespace

/// Claim: the errors of x and of the maximum are errors of the exponential's argument. Where the
/// weights may have any common scale, the maximum's only sets that scale. Any running maximum is
/// one of the values, so their sizes stand for its size.
Value weight(const Context& context, const Value& x, const Value& largest, Stages stages,
             bool at_any_scale) {
  const Model& model = context.model;
  const Range real =
      image(Operation::exp, common(exact_sum(x.real, -largest.real), {-infinity, 0}));
  if (!largest.span().is_finite())
    return unbounded({0, 1, flag::nan}, largest.computed.flags, context.format());
  if (x.is_constant() && x.real.is(-infinity)) return stored_in(context.format(), Range::point(0));
  if (!x.span().is_finite()) return unbounded(real, x.computed.flags, context.format());
  const double farthest = std::max(0.0, sum_up(largest.computed.hi, -x.computed.lo));
  if (farthest > model.format.largest) return unbounded(real, flag::overflow, context.format());
  const WeightErrors errors = weight_errors(model, stages, farthest);
  if (errors.no_limit != 0) return unbounded(real, errors.no_limit, context.format());
  const Upper rescales = count_up(stages.rescales);
  const Upper of_arguments = Upper(x.error.largest) + (at_any_scale ? 0 : largest.error.largest);
  const Range maxima = hull(exact_abs(largest.computed), exact_abs(x.computed));
  const double relative =
      growth((errors.exponent(rescales, farthest, maxima) + of_arguments).value());
  const Upper scale = Upper(1) + growth(largest.error.largest);
  const double absolute =
      ((rescales + 1) * errors.absolute * (Upper(relative) + 1) * scale).value();
  if (!(relative < 1)) return unbounded(real, flag::no_limit(Operation::exp), context.format());
  return within(context, real,
                {sum_up(product_up(relative, real.hi), absolute), relative, absolute});
}

/// Claim: a mean whose weights total 1 lies among its values. With the largest size in place of
/// each value it is that size, and every rule charges it at least as much, as a share of that size.
Value weighted_mean(const Context& context, const Value& of_largest, const Value& largest) {
  const double size = most(largest.real);
  if (!of_largest.span().is_finite())
    return unbounded({-size, size}, of_largest.computed.flags, context.format());
  return within(context, {-size, size}, Deviation::within(of_largest.error.at(size)));
}

/// Claim: no row in a range has a deviation above half its width (Popoviciu's inequality).
Value welford_mean(const Context& context, const Value& x, std::uint64_t size) {
  if (!x.span().is_finite()) return unbounded(x.real, x.computed.flags, context.format());
  const Upper error = by_welford(context, x, size, width_of(x.real) / 2).mean;
  return within(context, x.real, Deviation::within(error.value()));
}

/// Claim: if the centred values err by h in the root mean square, so does the deviation s. Then the
/// variance errs by at most 2 s h + h^2, and by the roundings of a mean square of (s + h)^2. That
/// grows with s, and so does the error of Welford's, so steps in s bound their share of s^2 + eps.
Value spread(const Context& context, const Value& x, const Value& centred, const Value& eps,
             const Row& row) {
  const Range deviations = row.subtracts_mean ? Range{0, width_of(x.real) / 2} : exact_abs(x.real);
  const Range real = exact_sum(exact_product(deviations, deviations), eps.real);
  if (!centred.span().is_finite() || !eps.span().is_finite() || !real.is_finite() || real.lo < 0)
    return unbounded(real, centred.computed.flags | eps.computed.flags, context.format());
  const Deviation squaring = of_mean_square(context, centred.computed, row.size);
  const auto error_at = [&](double s) {
    const Upper h = centred.error.at(s);
    Upper error = (h + s + s) * h + squaring.at(((h + s) * (h + s)).value());
    if (row.covers_welford) {
      const MomentErrors other = by_welford(context, x, row.size, s);
      error = larger_of(error, larger_of(other.most_variance.beyond(-product_up(-s, s)),
                                         (Upper(s) * s).beyond(other.least_variance)));
    }
    return (error + eps.error.largest).value();
  };
  Deviation error = Deviation::within(error_at(deviations.hi));
  if (real.lo > 0 && error.largest < infinity) {
    error.absolute = 0;
    constexpr double step = 1 + 1.0 / 32;
    double s = deviations.lo;
    do {
      const double lowest = std::max(sum_down(-product_up(-s, s), eps.real.lo), real.lo);
      s = std::min(std::max(s * step, std::sqrt(real.lo) / 64), deviations.hi);
      error.relative = std::max(error.relative, quotient_up(error_at(s), lowest));
    } while (s < deviations.hi);
  }
  Value exact = within(context, real, error);
  // Neither kind of variance is ever negative.
  exact.computed.lo = std::max(exact.computed.lo, std::min(eps.computed.lo, exact.computed.hi));
  return rounded(context.model, exact);
}

}  // namespace errbound::detail::range
