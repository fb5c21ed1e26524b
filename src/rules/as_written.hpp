#pragma once

// Two allowances for code that is read as it is written. docs/proofs/source.md has the arguments.

#include <algorithm>
#include <bit>
#include <cmath>

#include "rules/directed.hpp"
#include "rules/model.hpp"

namespace errbound::detail {

/// The most that ((a + b) - a) - b can be, where t = a + b and b are at most these sizes.
///
/// Claim: t errs by u |t|. A product that is fused into one of its two uses differs from the other
/// by u |a| or u |b|, and |a| <= (1 + u) |t| + |b|. The first difference errs by u times its size.
/// That totals u (2 |t| + 3 |b|), and a factor 1 + 8 u covers the higher orders for u <= 1/64. Each
/// of the three operations may lose what underflows in its two operands and its result.
inline double largest_correction(const Model& model, double sum, double term) {
  const double u = model.rounding_error().unit;
  const double sizes = sum_up(product_up(2, sum), product_up(3, term));
  return sum_up(product_up(product_up(u, sum_up(1, 8 * u)), sizes), 9 * model.underflow);
}

/// How far the number that a programmer meant may lie from a literal of the compiled code.
///
/// A power of two is meant as it is, and so is a number that a few decimal digits give exactly. Any
/// other was rounded. If the compiler folded it from a difference, such as 1 - 0.999f, it errs by
/// the last bit of the operands, which shows in its own trailing zeros.
inline double literal_radius(Format format, double value) {
  if (value == 0 || !std::isfinite(value)) return 0;
  int exponent = 0;
  const double fraction = std::frexp(std::fabs(value), &exponent);
  if (fraction == 0.5) return 0;
  const auto significand = static_cast<std::uint64_t>(std::ldexp(fraction, 53));
  const int grain = exponent - 53 + std::countr_zero(significand);
  // An odd multiple of 2^-k has k decimals, and the digits of its product with 5^k.
  const double digits =
      std::ldexp(std::fabs(value), -std::min(grain, 0)) * std::pow(5.0, std::max(-grain, 0));
  const FormatInfo& own = info(format);
  if (digits <= std::ldexp(1.0, own.precision)) return 0;
  return std::ldexp(1.0, std::min(grain, exponent - own.precision + own.precision / 2 - 2));
}

}  // namespace errbound::detail
