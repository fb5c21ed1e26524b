#pragma once

// MPFR's arithmetic on Wide.

#include <compare>
#include <cstdint>
#include <string>

#include <errbound/number/values.hpp>

#include "rules/nearest.hpp"

namespace errbound::detail {

std::partial_ordering operator<=>(const Wide& a, const Wide& b);
inline bool operator==(const Wide& a, const Wide& b) { return std::is_eq(a <=> b); }

inline Wide operator-(Wide x) {
  x.negative = !x.negative;
  return x;
}

Wide wide_sum(const Wide& a, const Wide& b, Rounding rounding);
Wide wide_product(const Wide& a, const Wide& b, Rounding rounding);
Wide wide_quotient(const Wide& a, const Wide& b, Rounding rounding);

inline Wide operator+(const Wide& a, const Wide& b) { return wide_sum(a, b, Rounding::nearest); }
inline Wide operator*(const Wide& a, const Wide& b) {
  return wide_product(a, b, Rounding::nearest);
}
inline Wide operator/(const Wide& a, const Wide& b) {
  return wide_quotient(a, b, Rounding::nearest);
}

/// `operation` is one of ERRBOUND_INTEGRAL_FUNCTIONS.
Wide integral(Unary operation, const Wide& x);

/// How many bits of a function's value are wanted. Fewer are faster.
enum class Precision : std::uint16_t { beyond_double = 64, double_double = 128, full = 256 };

/// The neighbours of a real number. They are equal if it is exact, and NaN if it is undefined.
struct Bracket {
  Wide down;
  Wide up;
};

/// `operation` is a math function. Special values are those of IEEE 754.
Bracket bracket(Operation operation, const Wide& x, Precision precision);
Bracket bracket(Binary operation, const Wide& a, const Wide& b, Precision precision);
Bracket bracket_fma(const Wide& a, const Wide& b, const Wide& c);

inline Wide real_function(Operation operation, const Wide& x) {
  return bracket(operation, x, Precision::full).down;
}
inline Wide real_function(Binary operation, const Wide& a, const Wide& b) {
  return bracket(operation, a, b, Precision::full).down;
}

Nearest nearest(const Wide& x);
Nearest nearest(const Bracket& x);

std::string decimal_text(const Wide& x);

}  // namespace errbound::detail
