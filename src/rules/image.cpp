#include "rules/image.hpp"

namespace errbound::detail {
namespace {

using WideSet = Set<Wide>;

WideSet between(const Bracket& value) { return {value.down, value.up}; }

/// Claim: the extremes are at the ends of the part of x in the domain. A zero has either sign, so
/// at a pole it gives both infinities.
WideSet monotone_image(const MathFunction& f, const WideSet& x, Precision precision) {
  const Wide lo = std::max<Wide>(x.lo, f.domain.lo);
  const Wide hi = std::min<Wide>(x.hi, f.domain.hi);
  if (lo > hi) return WideSet::only_nan(flag::domain);
  const auto at = [&](const Wide& end) { return between(bracket(f, end, precision)); };
  WideSet result = at(lo);
  if (lo == 0 && result.has_infinity()) result = hull(result, at(-lo));
  const WideSet last = lo == hi ? result : at(hi);
  const auto is_pole = [](const Wide& end, double edge, const WideSet& value) {
    return std::isfinite(edge) && end == edge && value.has_infinity();
  };
  if (is_pole(lo, f.domain.lo, result) || is_pole(hi, f.domain.hi, last)) {
    result.flags |= flag::division_by_zero;
  }
  if (x.lo < lo || x.hi > hi) result.flags |= flag::nan | flag::domain;
  return hull(result, last);
}

WideSet whole_image(const MathFunction& f) {
  return f.graph == Graph::wave ? WideSet{-1, 1}
                                : WideSet{-infinity, infinity, flag::division_by_zero};
}

/// For finite ends. Claim: at a pace of 1, turns and poles are pi apart, so at most one lies in a
/// stretch of 3. The slope changes sign at a turn. After a pole, the values stay below those of one
/// period before.
WideSet periodic_image(const MathFunction& f, const Wide& lo, const Wide& hi, Precision precision) {
  const Wide width = sum_up(hi, -lo);
  if (width * f.pace >= 7) return whole_image(f);
  if (width * f.pace > 3) {
    const Wide middle = lo + width * 0.5;
    if (!(lo < middle && middle < hi)) return whole_image(f);
    return hull(periodic_image(f, lo, middle, precision), periodic_image(f, middle, hi, precision));
  }
  const Bracket first = bracket(f, lo, precision);
  if (first.down.kind == Wide::Kind::nan) return whole_image(f);
  if (lo == hi) return between(first);
  const Bracket last = bracket(f, hi, precision);
  WideSet result = hull(between(first), between(last));
  if (f.graph == Graph::branches) return last.down < first.down ? whole_image(f) : result;
  const Wide before = bracket(f.slope_sign, lo, Precision::beyond_double).down;
  const Wide after = bracket(f.slope_sign, hi, Precision::beyond_double).down;
  if (before >= 0 && after <= 0) result.hi = 1;
  if (before <= 0 && after >= 0) result.lo = -1;
  return result;
}

/// Claim: a convex function has its largest value at an end, and its least where the slope changes
/// sign. For both gammas that is where digamma does, which rises between the poles. Bisection
/// finds a stretch around that place, in which the function stays above its tangent.
WideSet valley_image(const MathFunction& f, const WideSet& x, Precision precision) {
  const bool is_logarithm = f.operation == Operation::lgamma;
  if (has_gamma_pole(x)) {
    const Flags nan = is_logarithm || x.lo >= 0 ? 0 : flag::nan | flag::domain;
    return whole_image(f).with(nan);
  }
  const auto at = [&](const Wide& end) { return between(bracket(f, end, precision)); };
  if (x.lo == x.hi) return at(x.lo);
  const WideSet ends = hull(at(x.lo), at(x.hi));
  // The positive turn is near 1.46.
  Wide before = x.lo;
  Wide after = std::min<Wide>(x.hi, 2);
  if (before >= 2 || digamma(before).down >= 0 || digamma(after).down < 0) return ends;
  for (int step = 0; step < 40; ++step) {
    const Wide middle = (before + after) * 0.5;
    (digamma(middle).down < 0 ? before : after) = middle;
  }
  const WideSet turn = at(before);
  Wide fall = product_up(-digamma(before).down, sum_up(after, -before));
  if (!is_logarithm) fall = product_up(fall, exact_abs(turn).hi);
  return hull(ends, {sum_down(turn.lo, -fall), sum_up(turn.hi, fall)});
}

}  // namespace

WideSet image(const MathFunction& f, const WideSet& x, Precision precision) {
  if (x.has_no_number()) return x;
  if (f.graph == Graph::valleys) return valley_image(f, x, precision).with(x.flags);
  if (f.graph != Graph::wave && f.graph != Graph::branches) {
    return monotone_image(f, f.graph == Graph::even ? exact_abs(x) : x, precision).with(x.flags);
  }
  if (x.has_infinity()) return whole_image(f).with(x.flags | flag::nan);
  return periodic_image(f, x.lo, x.hi, precision).with(x.flags);
}

Set<double> image(Operation operation, const Set<double>& x) {
  return in_doubles(image(function_of(operation), widened(x), Precision::beyond_double));
}

}  // namespace errbound::detail
