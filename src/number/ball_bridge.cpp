#include "number/ball_bridge.hpp"

#include <algorithm>
#include <cmath>

#include <errbound/number/ball_arithmetic.hpp>

#include "number/bounded.hpp"

namespace errbound::detail {
namespace {

/// More than the host can lose by flushing all that one operation on balls reads and writes.
constexpr double host_flush = 0x1p-1000;

/// An end in two parts.
Tally<double> upper_end(const Ball& x, double reach) {
  return tally_up<double>({x.high, x.low}, {0, reach});
}

Terms<double> set_of_ball(const Ball& x) {
  const auto end = [](const Ball& own) { return sum_up(own.high, sum_up(own.low, own.radius)); };
  return {.lo = -end(ball::negated(x)), .hi = end(x)};
}

/// Claim: each of the host's totals has met n - 1 roundings of 2^-52, and a term's mass misses its
/// low part by 2^-51 of itself. Of the centre only the low part is rounded, twice in each addition,
/// and it is below (n + 2) 2^-52 of the mass. The positive terms' centres total half of mass +
/// centre, and the negative ones' half of mass - centre.
Terms<double> terms_of_ball(const Ball& x) {
  const int grain = x.grain();
  const bool is_exact =
      x.is_exact() && grain >= ball::least_exponent(true) && x.mass < std::ldexp(1.0, grain + 53);
  const double n = x.count();
  const double enlarged = is_exact ? 1 : sum_up(1, growth((n + 2) * 0x1p-52));
  const double mass = product_up(x.mass, enlarged);
  const double per_mass = product_up(n + 16, n + 16) * 0x1p-103;
  const double by_host =
      is_exact ? 0 : sum_up(product_up(product_up(per_mass, enlarged), mass), n * host_flush);
  const double reach = sum_up(product_up(x.radius, enlarged), by_host);
  const auto total_on = [&](const Ball& side) {
    const double twice = sum_up(mass, sum_up(side.high, side.low));
    return std::max(sum_up(product_up(twice, 0.5), reach), 0.0);
  };
  const Ball opposite = ball::negated(x);
  const Tally<double> down = upper_end(opposite, reach);
  const Tally<double> up = upper_end(x, reach);
  return {.lo = -down.total,
          .hi = up.total,
          .lo_rest = -down.rest,
          .hi_rest = up.rest,
          .positive = total_on(x),
          .negative = total_on(opposite),
          .count = x.count(),
          .grain = is_exact ? grain : no_grain};
}

/// At least the distance from the centre to either end.
double reach_around(const Terms<double>& x, const Ball& centre) {
  const auto beyond = [](const Terms<double>& own, const Ball& from) {
    const double rest = is_open(own) ? own.hi_rest : 0;
    return sum_up(sum_up(own.hi, -from.high), sum_up(rest, -from.low));
  };
  return std::max({beyond(x, centre), beyond(negated(x), ball::negated(centre)), 0.0});
}

bool is_safe_size(double size) { return ball::is_ordinary(size, true); }

/// Its mass is the least for which `terms_of_ball` gives the totals of x.
Ball open_ball(const Terms<double>& x, Ball sum) {
  const double centre_up = sum_up(sum.high, sum.low);
  const double centre_down = sum_down(sum.high, sum.low);
  const auto twice_within = [&sum](double total) { return 2 * sum_up(total, -sum.radius); };
  sum.mass = std::max({sum_up(twice_within(x.positive), -centre_down),
                       sum_up(twice_within(x.negative), centre_up), centre_up, -centre_down});
  const bool is_exact = sum.radius == 0 && sum.low == 0 && x.grain >= ball::least_exponent(true) &&
                        x.grain < ball::most_exponent(true);
  if (!is_exact) sum.radius = sum_up(sum.radius, host_flush);
  sum.tag =
      ball_setting->stamp | BallTag::of(static_cast<std::uint32_t>(x.count), 0,
                                        is_exact ? BallTag::coarsest - x.grain : BallTag::inexact);
  return sum;
}

}  // namespace

State<FastEnclosure> to_enclosure(Target target, const Ball& x) {
  const int stamp = x.stamp() & ~BallTag::delicate;
  if (stamp == 0) return State<FastEnclosure>(Literal{x.high, x.low});
  const Context context(target);
  FastEnclosure value{{}, exact_sum(x.high, x.low), context.setting.origin, context.format()};
  value.name = x.name;
  value.lineage = x.lineage;
  if (BallTag::of(0, stamp, 0) != ball_setting->stamp) note_balls_gave_out();
  if (x.radius == infinity) {
    note_balls_gave_out();
    value.terms = closed_terms(Set<double>::anything(flag::overflow));
  } else {
    value.terms = x.count() < 2 ? set_of_ball(x) : terms_of_ball(x);
  }
  return State<FastEnclosure>(value);
}

Ball to_ball(Target target, const State<FastEnclosure>& x) {
  if (!x.computed) return State<Ball>(x.literal).value;
  const Model& model = Context(target).model;
  const Terms<double>& terms = x.value.terms;
  const DoubleDouble reference = x.value.reference;
  Ball result = ball::inexact_ball(reference, infinity);
  const auto as_delicate = [](Ball own) {
    own.tag |= BallTag::of(0, BallTag::delicate, 0);
    return own;
  };
  const Set<double> set = real_total(terms);
  if (!set.is_finite() || set.has_no_number() || !std::isfinite(reference.high)) {
    return as_delicate(result);
  }
  const double radius = reach_around(terms, result);
  if (is_open(terms)) {
    const double size = terms.positive + terms.negative + result.mass;
    if (terms.count >= 1U << 30 || !is_safe_size(size)) return as_delicate(result);
    result.radius = radius;
    return open_ball(terms, result);
  }
  // The reference lies well outside a set that has saturated.
  if (radius > (set.hi - set.lo) + result.mass * 0x1p-40) note_balls_gave_out();
  if (radius == 0 && result.mass == 0) return {};
  if (!is_safe_size(result.mass + radius)) return as_delicate(result);
  if (radius == 0 && result.low == 0 && format_up(model.format, result.high) == result.high) {
    result = exact_ball(result.high, ball_setting->stamp);
  } else {
    result.radius = sum_up(radius, host_flush);
  }
  // The inline rules do not flush their operands.
  const bool holds_flushed = flushed(model, set).has(0) == set.has(0) || result.mass < radius;
  return holds_flushed ? result : as_delicate(result);
}

}  // namespace errbound::detail
