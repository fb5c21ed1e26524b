#pragma once

// Arithmetic that rounds up, on the ends of ranges. Lower ends use it by symmetry.

#include <bit>
#include <cmath>
#include <concepts>
#include <cstdint>

#include "rules/point.hpp"

namespace errbound::detail {

template <class T>
concept EndType = std::same_as<T, double> || std::same_as<T, Wide>;

inline double sum_up(double a, double b) { return above(nearest_sum(a, b)); }
inline Wide sum_up(const Wide& a, const Wide& b) { return wide_sum(a, b, Rounding::up); }

/// Zero times infinity is zero: an infinite end stands for ever larger numbers too.
inline double product_up(double a, double b) {
  return a == 0 || b == 0 ? 0 : above(nearest_product(a, b));
}
inline Wide product_up(const Wide& a, const Wide& b) {
  const bool zero = a.kind == Wide::Kind::zero || b.kind == Wide::Kind::zero;
  return zero ? Wide{} : wide_product(a, b, Rounding::up);
}

/// Anything over infinity is zero.
inline double quotient_up(double a, double b) {
  return std::isinf(b) ? 0 : above(nearest_quotient(a, b));
}
inline Wide quotient_up(const Wide& a, const Wide& b) {
  return b.kind == Wide::Kind::infinite ? Wide{} : wide_quotient(a, b, Rounding::up);
}

template <EndType End>
End sum_down(const End& a, const End& b) {
  return -sum_up(-a, -b);
}

template <EndType End>
End magnitude(const End& x) {
  return x < 0 ? -x : x;
}

template <EndType End>
double double_up(const End& x) {
  return above(nearest(x));
}
template <EndType End>
double double_down(const End& x) {
  return below(nearest(x));
}

inline double count_up(std::uint64_t count) { return above(nearest(literal(count))); }

/// The least value of the format that is not below x.
inline double format_up(const FormatInfo& format, double x) {
  const double size = std::fabs(x);
  if (size < format.smallest_normal || size > format.largest) {
    return round_to(format.format, nearest(x), Rounding::up);
  }
  const std::uint64_t dropped = (std::uint64_t{1} << (53 - format.precision)) - 1;
  const auto bits = std::bit_cast<std::uint64_t>(x);
  return std::bit_cast<double>((x > 0 ? bits + dropped : bits) & ~dropped);
}

/// At least e^t - 1, for t >= 0. Since 1 + u <= e^u, growth(k u) is at least (1 + u)^k - 1.
inline double growth(double t) {
  if (t > 1) return double_up(bracket(Operation::expm1, t, Precision::beyond_double).up);
  // The series from t^3 on is at most (e - 5/2) t^3 < t^3 / 4.
  // The last factor covers five roundings.
  return t < 0x1p-900 ? 2 * t : t * (1 + t * (0.5 + t / 4)) * (1 + 0x1p-49);
}

}  // namespace errbound::detail
