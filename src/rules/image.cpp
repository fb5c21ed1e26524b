#include "rules/image.hpp"

namespace errbound::detail {
namespace {

using WideSet = Set<Wide>;

WideSet between(const Bracket& value) { return {value.down, value.up}; }

/// The least argument for which the function is defined.
double domain_start(Operation operation) {
  using enum Operation;
  if (operation == log1p) return -1;
  const bool from_zero =
      operation == sqrt || operation == rsqrt || operation == log || operation == log2;
  return from_zero ? 0 : -infinity;
}

WideSet monotone_image(Operation operation, const WideSet& x, Precision precision) {
  const double start = domain_start(operation);
  if (x.hi < start) return WideSet::only_nan(flag::domain);
  const Wide lo = std::max<Wide>(x.lo, start);
  WideSet result = between(bracket(operation, lo, precision));
  if (lo != x.hi) result = hull(result, between(bracket(operation, x.hi, precision)));
  if (operation == Operation::rsqrt && lo == 0) result = {-infinity, infinity};  // Either zero.
  if (x.lo < start) result.flags |= flag::nan | flag::domain;
  if (lo == start && result.has_infinity()) result.flags |= flag::division_by_zero;
  return result;
}

/// The image under sin or cos, for finite ends.
WideSet wave_image(Operation operation, const Wide& lo, const Wide& hi, Precision precision) {
  const WideSet whole{-1, 1};
  const Wide width = sum_up(hi, -lo);
  if (width >= 7) return whole;
  if (width > 3) {
    const Wide middle = lo + width * 0.5;
    if (!(lo < middle && middle < hi)) return whole;
    return hull(wave_image(operation, lo, middle, precision),
                wave_image(operation, middle, hi, precision));
  }
  const Bracket first = bracket(operation, lo, precision);
  if (first.down.kind == Wide::Kind::nan) return whole;
  if (lo == hi) return between(first);
  WideSet result = hull(between(first), between(bracket(operation, hi, precision)));
  // Extremes are pi apart, so at most one lies inside, and there the slope changes sign.
  const auto slope = [operation](const Wide& x) {
    const bool sine = operation == Operation::sin;
    const Wide other =
        bracket(sine ? Operation::cos : Operation::sin, x, Precision::beyond_double).down;
    return sine ? other : -other;
  };
  const Wide before = slope(lo);
  const Wide after = slope(hi);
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

WideSet image(Operation operation, const WideSet& x, Precision precision) {
  if (x.has_no_number()) return x;
  if (operation != Operation::sin && operation != Operation::cos) {
    return monotone_image(operation, x, precision).with(x.flags);
  }
  if (x.has_infinity()) return {-1, 1, x.flags | flag::nan};
  return wave_image(operation, x.lo, x.hi, precision).with(x.flags);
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
  return in_doubles(image(operation, widened(x), Precision::beyond_double));
}

Set<double> pow_image(const Set<double>& x, const Set<double>& y) {
  return in_doubles(pow_image(widened(x), widened(y), Precision::beyond_double));
}

}  // namespace errbound::detail
