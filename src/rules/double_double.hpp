#pragma once

// The fast engine's references, good to about 100 bits. No bound depends on them.
// The algorithms are those analysed by Joldes, Muller and Popescu (ACM TOMS 44, 2017).

#include <cmath>
#include <compare>

#include "rules/wide.hpp"

namespace errbound::detail {

inline DoubleDouble exact_sum(double a, double b) {
  const double high = a + b;
  return {high, std::isfinite(high) ? sum_residual(a, b, high) : 0};
}

inline DoubleDouble operator-(DoubleDouble x) { return {-x.high, -x.low}; }

inline DoubleDouble operator+(DoubleDouble a, DoubleDouble b) {
  const DoubleDouble highs = exact_sum(a.high, b.high);
  const DoubleDouble lows = exact_sum(a.low, b.low);
  const DoubleDouble first = exact_sum(highs.high, highs.low + lows.high);
  return exact_sum(first.high, first.low + lows.low);
}

inline DoubleDouble operator*(DoubleDouble a, DoubleDouble b) {
  const double high = a.high * b.high;
  if (!std::isfinite(high) || high == 0) return {high, 0};
  return exact_sum(high, std::fma(a.high, b.high, -high) + (a.high * b.low + a.low * b.high));
}

inline DoubleDouble operator/(DoubleDouble a, DoubleDouble b) {
  const double high = a.high / b.high;
  if (!std::isfinite(high) || high == 0) return {high, 0};
  const double low = (std::fma(-high, b.high, a.high) + (a.low - high * b.low)) / b.high;
  return exact_sum(high, std::isfinite(low) ? low : 0);
}

inline std::partial_ordering operator<=>(DoubleDouble a, DoubleDouble b) {
  return a.high == b.high ? a.low <=> b.low : a.high <=> b.high;
}
inline bool operator==(DoubleDouble a, DoubleDouble b) { return std::is_eq(a <=> b); }

inline Nearest nearest(DoubleDouble x) { return {x.high, sign_of(x.low)}; }

inline Wide to_wide(DoubleDouble x) { return x.low == 0 ? Wide(x.high) : Wide(x.high) + x.low; }

inline DoubleDouble to_double_double(const Wide& x) {
  const double high = nearest(x).value;
  return {high, std::isfinite(high) ? nearest(x + -high).value : 0};
}

inline DoubleDouble integral(Unary operation, DoubleDouble x) {
  return to_double_double(integral(operation, to_wide(x)));
}
inline DoubleDouble real_function(Operation operation, DoubleDouble x) {
  return to_double_double(bracket(operation, to_wide(x), Precision::double_double).down);
}
inline DoubleDouble real_function(Binary operation, DoubleDouble a, DoubleDouble b) {
  return to_double_double(
      bracket(operation, to_wide(a), to_wide(b), Precision::double_double).down);
}

}  // namespace errbound::detail
