#pragma once

// The operations on single values, whichever type holds them.

#include <cmath>
#include <concepts>
#include <cstdint>
#include <optional>

#include <errbound/verify/tolerance.hpp>

#include "rules/double_double.hpp"

namespace errbound::detail {

template <class T>
concept BeyondDouble = std::same_as<T, DoubleDouble> || std::same_as<T, Wide>;
template <class T>
concept Point = BeyondDouble<T> || std::same_as<T, double>;

inline Nearest nearest(double x) { return {x, 0}; }
inline Nearest nearest(Literal x) {
  return x.low == 0 ? nearest(x.high) : nearest_sum(x.high, x.low);
}

inline double integral(Unary operation, double x) {
  if (operation == Unary::floor) return std::floor(x);
  if (operation == Unary::ceil) return std::ceil(x);
  if (operation == Unary::rint) return std::nearbyint(x);
  return operation == Unary::trunc ? std::trunc(x) : std::round(x);
}

inline bool is_store(Unary operation) {
  return operation == Unary::stored || operation == Unary::passed;
}

template <Point T>
T apply_to_point(Unary operation, const T& x) {
  if (is_store(operation)) return x;
  if (operation == Unary::negate) return -x;
  if (operation == Unary::abs) return std::signbit(nearest(x).value) ? -x : x;
  return integral(operation, x);
}

/// `min` or `max`. With a NaN it gives `a`, as the standard's do.
template <Point T>
T choose(Binary operation, const T& a, const T& b) {
  return (operation == Binary::min ? b < a : a < b) ? b : a;
}

template <BeyondDouble T>
T apply_to_points(Binary operation, const T& a, const T& b) {
  switch (operation) {
    case Binary::add:
      return a + b;
    case Binary::subtract:
      return a + -b;
    case Binary::multiply:
      return a * b;
    case Binary::divide:
      return a / b;
    case Binary::min:
    case Binary::max:
      return choose(operation, a, b);
    default:
      return real_function(operation, a, b);
  }
}

template <Point T>
bool relates(Relation relation, const T& a, const T& b) {
  if (relation == Relation::less) return a < b;
  return relation == Relation::less_equal ? a <= b : a == b;
}

/// An integer type, by its bits besides any sign.
struct IntegerRange {
  int digits;
  bool is_signed;
};

/// The truncated value in two's complement, if the type holds it.
template <Point T>
std::optional<std::uint64_t> truncated(const T& x, IntegerRange range) {
  const T whole = integral(Unary::trunc, x);
  const double limit = std::ldexp(1.0, range.digits);
  if (!(whole < T{limit} && whole >= T{range.is_signed ? -limit : 0})) return std::nullopt;
  const double top = std::trunc(nearest(whole).value * 0x1p-32);
  const double bottom = nearest(whole + T{-top * 0x1p32}).value;
  return (static_cast<std::uint64_t>(static_cast<std::int64_t>(top)) << 32) +
         static_cast<std::uint64_t>(static_cast<std::int64_t>(bottom));
}

inline Bound bound_of(Nearest x) {
  if (std::isnan(x.value)) return {x.value, infinity, -infinity, true};
  return {x.value, below(x), above(x), false};
}

}  // namespace errbound::detail
