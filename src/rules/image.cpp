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

/// For finite ends. Claim: turns and poles are pi apart, so at most one lies in a stretch of 3. The
/// slope changes sign at a turn. After a pole, the values stay below those of one period before.
WideSet periodic_image(const MathFunction& f, const Wide& lo, const Wide& hi, Precision precision) {
  const Wide width = sum_up(hi, -lo);
  if (width >= 7) return whole_image(f);
  if (width > 3) {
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
  const Wide before = bracket(f.wave_slope, lo, Precision::beyond_double).down;
  const Wide after = bracket(f.wave_slope, hi, Precision::beyond_double).down;
  if (before >= 0 && after <= 0) result.hi = 1;
  if (before <= 0 && after >= 0) result.lo = -1;
  return result;
}

/// For x >= 0. y log(x) is bilinear in y and log(x), so the extremes are at the corners.
WideSet corner_powers(const WideSet& x, const WideSet& y, Precision precision) {
  const auto edge = [&](const Wide& base) {
    const Wide positive = apply_to_point(Unary::abs, base);
    const WideSet first = between(bracket_pow(positive, y.lo, precision));
    return y.lo == y.hi ? first : hull(first, between(bracket_pow(positive, y.hi, precision)));
  };
  return x.lo == x.hi ? edge(x.lo) : hull(edge(x.lo), edge(x.hi));
}

bool is_whole(const Wide& x) { return integral(Unary::floor, x) == x; }

/// For the part of x from -0 down, by the rules of C's pow.
WideSet negative_powers(const WideSet& x, const WideSet& y, Precision precision) {
  const bool one_exponent = y.lo == y.hi;
  const bool only_whole = one_exponent && is_whole(y.lo);
  WideSet result;
  if (integral(Unary::ceil, y.lo) <= y.hi || x.lo == -infinity) {
    const WideSet sizes = corner_powers({std::max<Wide>(-x.hi, 0), -x.lo}, y, precision);
    const bool odd = only_whole && !is_whole(y.lo * 0.5);
    result = !one_exponent ? hull(sizes, -sizes) : odd ? -sizes : sizes;
  }
  return x.lo < 0 && !only_whole ? result.with(flag::nan | flag::domain) : result;
}

}  // namespace

WideSet image(const MathFunction& f, const WideSet& x, Precision precision) {
  if (x.has_no_number()) return x;
  if (f.graph != Graph::wave && f.graph != Graph::branches) {
    return monotone_image(f, f.graph == Graph::even ? exact_abs(x) : x, precision).with(x.flags);
  }
  if (x.has_infinity()) return whole_image(f).with(x.flags | flag::nan);
  return periodic_image(f, x.lo, x.hi, precision).with(x.flags);
}

WideSet pow_image(const WideSet& x, const WideSet& y, Precision precision) {
  WideSet result{.flags = x.flags | y.flags};
  if ((x.may_be_nan() && y.has(0)) || (y.may_be_nan() && x.has(1))) {
    result = hull(result, WideSet::point(1));
  }
  if (x.has_no_number() || y.has_no_number()) return result;
  if (x.hi >= 0)
    result = hull(result, corner_powers({std::max<Wide>(x.lo, 0), x.hi}, y, precision));
  if (x.lo <= 0) result = hull(result, negative_powers(x, y, precision));
  return x.has(0) && y.lo < 0 ? result.with(flag::division_by_zero) : result;
}

Set<double> image(Operation operation, const Set<double>& x) {
  return in_doubles(image(function_of(operation), widened(x), Precision::beyond_double));
}

Set<double> pow_image(const Set<double>& x, const Set<double>& y) {
  return in_doubles(pow_image(widened(x), widened(y), Precision::beyond_double));
}

}  // namespace errbound::detail
