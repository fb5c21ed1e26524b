#pragma once

// Cheap upper bounds on sizes. They are a few ulps looser than directed.hpp's, and need no
// residual.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

namespace errbound::detail {

/// The relative error of one of the host's operations on doubles, short of underflow.
inline constexpr double host_unit = 0x1p-53;
inline constexpr double least_normal_double = std::numeric_limits<double>::min();
inline constexpr double least_double = std::numeric_limits<double>::denorm_min();

/// At least some real number that is not negative. Zero stays zero, and NaN is no bound.
///
/// Claim: an operation and its padding round twice, and (1 - 2^-53)^2 (1 + 2^-51) > 1. A subnormal
/// sum is exact, and a subnormal product or quotient gives way to the least normal number.
class Upper {
 public:
  constexpr Upper(double value = 0) : value_(value) {}
  static Upper size_of(double x) { return std::fabs(x); }

  double value() const { return value_; }
  bool is_finite() const { return value_ <= std::numeric_limits<double>::max(); }

  friend Upper operator+(Upper a, Upper b) { return (a.value_ + b.value_) * padding; }
  Upper& operator+=(Upper other) { return *this = *this + other; }

  friend Upper operator*(Upper a, Upper b) {
    const double product = a.value_ * b.value_;
    if (product >= least_normal_double) return product * padding;
    return a.value_ == 0 || b.value_ == 0 ? 0 : std::max(product, least_normal_double);
  }

  /// `least` is positive, and not above the real divisor.
  Upper over(double least) const {
    return value_ == 0 ? 0 : std::max(value_ / least * padding, least_normal_double);
  }

  /// By how much this may exceed x.
  Upper beyond(double x) const { return std::max((value_ - x) * padding, 0.0); }

 private:
  static constexpr double padding = 1 + 0x1p-51;

  double value_;
};

/// NaN wins.
inline Upper larger_of(Upper a, Upper b) {
  return a.value() < b.value() || std::isnan(b.value()) ? b : a;
}
/// Of two bounds on one number. NaN loses.
inline Upper tighter_of(Upper a, Upper b) { return std::fmin(a.value(), b.value()); }

/// At least (1 + 2^-53)^n - 1 and (1 - 2^-53)^-n - 1, for n <= 2^52 (Higham, Lemma 3.1).
inline Upper host_growth(std::size_t n) { return static_cast<double>(n) * (2 * host_unit); }

/// The real sum of `terms` products that are not negative, from the host's: each passes through at
/// most that many roundings, and may underflow once.
inline Upper real_sum(double computed, std::size_t terms) {
  const Upper floor = static_cast<double>(terms) * least_normal_double;
  return (Upper(computed) + floor) * (Upper(1) + host_growth(terms));
}

}  // namespace errbound::detail
