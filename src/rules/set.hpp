#pragma once

// Sets of extended reals, and the exact results of operations on them. Nothing rounds here, but
// for the ends themselves, which move outward.

#include <algorithm>

#include <errbound/number/condition.hpp>

#include "rules/directed.hpp"
#include "rules/flags.hpp"

namespace errbound::detail {

/// The numbers in [lo, hi], infinite ends included, and perhaps NaN. A zero has either sign.
template <EndType End>
struct Set {
  End lo = infinity;
  End hi = -infinity;
  Flags flags = 0;

  static Set point(const End& x) { return {x, x, 0}; }
  static Set anything(Flags cause) { return {-infinity, infinity, flag::nan | cause}; }
  static Set only_nan(Flags cause) { return {infinity, -infinity, flag::nan | cause}; }

  bool may_be_nan() const { return (flags & flag::nan) != 0; }
  bool has_no_number() const { return lo > hi; }
  bool has(double x) const { return lo <= x && x <= hi; }
  bool has_infinity() const { return lo == -infinity || hi == infinity; }
  bool is_finite() const { return !may_be_nan() && !has_infinity(); }
  bool is(double x) const { return lo == x && hi == x && !may_be_nan(); }

  Set operator-() const { return {-hi, -lo, flags}; }
  Set with(Flags more) const { return {lo, hi, flags | more}; }
};

template <EndType End>
Set<End> hull(const Set<End>& a, const Set<End>& b) {
  return {std::min(a.lo, b.lo), std::max(a.hi, b.hi), a.flags | b.flags};
}

template <EndType End>
Set<End> exact_abs(const Set<End>& x) {
  if (x.lo >= 0) return x;
  return x.hi <= 0 ? -x : Set<End>{0, std::max(-x.lo, x.hi), x.flags};
}

/// Every unary operation but negation and abs is monotone. rint follows the rounding mode in C,
/// and does not in OpenCL.
template <EndType End>
Set<End> exact_unary(Unary operation, const Set<End>& x, bool is_directed = false) {
  if (operation == Unary::rint && is_directed) {
    return {integral(Unary::floor, x.lo), integral(Unary::ceil, x.hi), x.flags};
  }
  if (operation == Unary::negate) return -x;
  if (operation == Unary::abs) return exact_abs(x);
  return {apply_to_point(operation, x.lo), apply_to_point(operation, x.hi), x.flags};
}

/// With a NaN, fmax gives the other operand, and a comparison gives either.
template <EndType End>
Set<End> exact_max(const Set<End>& a, const Set<End>& b) {
  Set<End> result{std::max(a.lo, b.lo), std::max(a.hi, b.hi), a.flags | b.flags};
  if (a.may_be_nan()) result = hull(result, b);
  return b.may_be_nan() ? hull(result, a) : result;
}

template <EndType End>
End highest_product(const Set<End>& a, const Set<End>& b) {
  if (a.lo >= 0) return product_up(b.hi >= 0 ? a.hi : a.lo, b.hi);
  if (a.hi <= 0) return product_up(b.lo <= 0 ? a.lo : a.hi, b.lo);
  return std::max(product_up(a.lo, b.lo), product_up(a.hi, b.hi));
}

template <EndType End>
Set<End> exact_product(const Set<End>& a, const Set<End>& b) {
  Flags flags = a.flags | b.flags;
  if (a.has_no_number() || b.has_no_number()) return {.flags = flags};
  if ((a.has_infinity() && b.has(0)) || (b.has_infinity() && a.has(0))) flags |= flag::nan;
  return {-highest_product(-a, b), highest_product(a, b), flags};
}

template <EndType End>
Set<End> exact_quotient(const Set<End>& a, const Set<End>& b) {
  Flags flags = a.flags | b.flags;
  if (a.has_no_number() || b.has_no_number()) return {.flags = flags};
  if ((a.has(0) && b.has(0)) || (a.has_infinity() && b.has_infinity())) flags |= flag::nan;
  if (b.has(0)) return {-infinity, infinity, flags | flag::division_by_zero};
  if (b.hi < 0) return exact_quotient(-a, -b);
  const auto highest = [&b](const End& x) { return quotient_up(x, x >= 0 ? b.lo : b.hi); };
  return {-highest(-a.lo), highest(a.hi), flags};
}

/// Holds the real number whose nearest double this is.
inline Set<double> near(double constant) { return {-next_up(-constant), next_up(constant)}; }

inline Set<double> shifted(const Set<double>& a, double b) {
  return {sum_down(a.lo, b), sum_up(a.hi, b), a.flags};
}

/// `same` says that both operands are one variable.
template <EndType End>
Condition compare_sets(Relation relation, const Set<End>& a, const Set<End>& b, bool same,
                       bool reference) {
  if (a.has_no_number() || b.has_no_number()) return false;
  const bool nan = a.may_be_nan() || b.may_be_nan();
  if (same) return relation == Relation::less ? Condition(false) : Condition(true, nan, reference);
  if (relation == Relation::less) return {a.lo < b.hi, nan || a.hi >= b.lo, reference};
  if (relation == Relation::less_equal) return {a.lo <= b.hi, nan || a.hi > b.lo, reference};
  return {a.lo <= b.hi && b.lo <= a.hi, nan || a.lo < b.hi || b.lo < a.hi, reference};
}

/// The integer that every member truncates to, if there is one and the type holds it.
template <EndType End>
std::optional<std::uint64_t> common_integer(const Set<End>& x, IntegerRange range) {
  const std::optional<std::uint64_t> lowest = truncated(x.lo, range);
  return !x.may_be_nan() && lowest == truncated(x.hi, range) ? lowest : std::nullopt;
}

}  // namespace errbound::detail
