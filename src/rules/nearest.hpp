#pragma once

// Exact rounding of real results, in software, from the host's round-to-nearest doubles.
// Everything here assumes the default floating-point environment; see host.hpp.

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/rounding.hpp>

#if defined(__FAST_MATH__) || __FINITE_MATH_ONLY__ || __FLT_EVAL_METHOD__ != 0
#error "errbound's own sources need IEEE 754 doubles: build them without fast-math or x87"
#endif

namespace errbound::detail {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// A real number, known by the double nearest to it and the side of that double on which it lies.
/// That decides its rounding to any format in any direction.
struct Nearest {
  double value = 0;
  int side = 0;  ///< The sign of the real number minus `value`.
};

inline int sign_of(double x) { return static_cast<int>(x > 0) - static_cast<int>(x < 0); }

/// The largest power of two not above |x|, or 0 for a subnormal double.
inline double binade(double x) {
  return std::bit_cast<double>(std::bit_cast<std::uint64_t>(x) & 0x7ff0'0000'0000'0000);
}

/// The next double above x, for x below +infinity.
inline double next_up(double x) {
  if (x == 0) return std::numeric_limits<double>::denorm_min();
  const auto bits = std::bit_cast<std::uint64_t>(x);
  return std::bit_cast<double>(x > 0 ? bits + 1 : bits - 1);
}

inline double above(Nearest x) { return x.side > 0 ? next_up(x.value) : x.value; }
inline double below(Nearest x) { return x.side < 0 ? -next_up(-x.value) : x.value; }

/// An infinite or NaN result. Finite operands overflowed, so the truth lies on zero's side of it.
inline Nearest not_finite(double result, bool finite_operands) {
  return {result, finite_operands ? -sign_of(result) : 0};
}

/// a + b - sum, exactly, where sum is the finite rounded a + b (Dekker's Fast2Sum, which has no
/// spurious overflow; sums are exact in the subnormal range).
inline double sum_residual(double a, double b, double sum) {
  return std::fabs(a) >= std::fabs(b) ? b - (sum - a) : a - (sum - b);
}

inline Nearest nearest_sum(double a, double b) {
  const double sum = a + b;
  if (!std::isfinite(sum)) return not_finite(sum, std::isfinite(a) && std::isfinite(b));
  return {sum, sign_of(sum_residual(a, b, sum))};
}

/// The sign of a * b - c for finite operands, where c is 0 or within a factor 4 of a * b.
ERRBOUND_API int sign_of_small_residual(double a, double b, double c);

inline int sign_of_residual(double a, double b, double c) {
  // One rounding keeps a sign unless it underflows to zero. The residual is a multiple of
  // ulp(a) ulp(b) >= 2^-106 |a b| or of ulp(c), so above this limit it cannot.
  constexpr double safe_from_underflow = 0x1p-960;
  if (std::fabs(c) >= safe_from_underflow) return sign_of(std::fma(a, b, -c));
  return sign_of_small_residual(a, b, c);
}

inline Nearest nearest_product(double a, double b) {
  const double product = a * b;
  if (!std::isfinite(product)) return not_finite(product, std::isfinite(a) && std::isfinite(b));
  if (product == 0) return {product, sign_of(a) * sign_of(b)};
  return {product, sign_of_residual(a, b, product)};
}

ERRBOUND_API Nearest nearest_quotient(double a, double b);
Nearest nearest_sqrt(double x);

/// Rounds once, as IEEE 754 does: with subnormals, overflow and ties to even.
/// `rounding` is one of the four directions, not `any`.
ERRBOUND_API double round_to(Format format, Nearest x, Rounding rounding);

}  // namespace errbound::detail
