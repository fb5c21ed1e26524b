#pragma once

// The functions of OpenCL and CUDA that <cmath> lacks, for plain runs on the host. They work in
// long double, so a double's result is within about an ulp.

#include <cmath>

namespace errbound::detail::plain {

inline constexpr long double pi = 3.14159265358979323846264338327950288L;
inline constexpr long double half_root_pi = 0.886226925452758013649083741670572591L;

inline long double exp10(long double x) { return std::pow(10.0L, x); }

inline long double sinpi(long double x) {
  const long double turn = std::remainder(x, 2.0L);
  const long double size = std::fmin(std::fabs(turn), 1 - std::fabs(turn));
  return std::copysign(std::sin(pi * size), size == 0 ? x : turn);
}

inline long double cospi(long double x) {
  return std::sin(pi * (0.5L - std::fabs(std::remainder(x, 2.0L))));
}

inline long double normcdf(long double x) { return std::erfc(-x / std::sqrt(2.0L)) / 2; }

/// From 8 on, by Laplace's continued fraction.
inline long double erfcx(long double x) {
  if (x < 8) return std::exp(x * x) * std::erfc(x);
  long double divisor = x;
  for (int k = 24; k > 0; --k) divisor = x + k * 0.5L / divisor;
  return 0.5L / half_root_pi / divisor;
}

/// For y up to a half. Newton's method nears the root of the concave log(erfc(x) / y) from above.
inline long double inverse_of_tail(long double y) {
  long double x = std::sqrt(-std::log(y));
  for (int step = 0; step < 7 && y > 0; ++step) {
    x += (std::log(erfcx(x) / y) - x * x) * erfcx(x) * half_root_pi;
  }
  return x;
}

inline long double erfinv(long double y) {
  if (std::fabs(y) > 0.5L) return std::copysign(inverse_of_tail(1 - std::fabs(y)), y);
  long double x = y * half_root_pi;
  for (int step = 0; step < 5; ++step) x -= (std::erf(x) - y) * std::exp(x * x) * half_root_pi;
  return std::copysign(x, y);
}

inline long double erfcinv(long double y) { return y < 0.5L ? inverse_of_tail(y) : erfinv(1 - y); }

}  // namespace errbound::detail::plain
