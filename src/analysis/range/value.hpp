#pragma once

// What holds for one value of a kernel at every input in a box, and in every allowed execution.
// docs/proofs/ranges.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "rules/tensor_cores.hpp"

namespace errbound::detail::range {

using Range = Set<double>;

/// |computed - real| <= min(largest, relative |real| + absolute)
struct Deviation {
  double largest = 0;
  double relative = 0;
  double absolute = 0;

  static Deviation within(double largest) { return {largest, 0, largest}; }
  double at(double size) const {
    return std::min(largest, sum_up(product_up(relative, size), absolute));
  }
};

inline Deviation larger_of(const Deviation& a, const Deviation& b) {
  return {std::max(a.largest, b.largest), std::max(a.relative, b.relative),
          std::max(a.absolute, b.absolute)};
}

/// The computed terms of a sum whose additions are still to be charged.
struct OpenTerms {
  double positive = 0;  ///< As in Terms.
  double negative = 0;
  double mass = 0;    ///< At least the total of their sizes.
  double widest = 0;  ///< At least the size of each.
  double lift = 0;    ///< At least what lifting its subnormal factors adds to a product.
  std::uint64_t count = 0;
  std::int32_t grain = no_grain;  ///< As in Terms. It also holds for a stored value by itself.
  BlockUse blocks{};
  DotUnits units{};
  bool cancels = false;  ///< The real terms may differ in sign.
};

struct Value {
  Range real{};
  /// As in Bounded, it also holds what a later rounding makes of the value, and so does `error`.
  Range computed{};
  Deviation error{};
  /// An operation has one result, but each reader may see another rounding of it, this far away.
  double unshared = 0;
  double flushed_below = 0;   ///< The error already allows for a flush below this size.
  Format held = Format::f64;  ///< As in Enclosure.
  bool is_stored = false;     ///< It is a value of `held`, so no wider one stands behind it.
  OpenTerms sum{};

  bool is_open() const { return sum.count >= 2 || sum.blocks.dots > 0; }
  bool is_exact() const { return error.largest == 0; }
  bool is_constant() const { return is_exact() && real.is(real.lo); }
  /// The segment between the real and any computed value lies in this.
  Range span() const { return hull(real, computed); }
};

inline double most(const Range& x) { return std::max({-x.lo, x.hi, 0.0}); }
inline double least(const Range& x) { return std::max({x.lo, -x.hi, 0.0}); }

/// Two bounds on one error, of values in this range. The pair is the one that allows a small value
/// less.
inline Deviation tighter_of(const Deviation& a, const Deviation& b, const Range& real) {
  const double size = std::max(least(real), most(real) / 16);
  const auto allowed = [size](const Deviation& x) {
    return product_up(x.relative, size) + x.absolute;
  };
  const Deviation& pair = b.relative < 1 && allowed(b) < allowed(a) ? b : a;
  return {std::min(a.largest, b.largest), pair.relative, pair.absolute};
}

inline double distance(const Range& a, const Range& b) {
  if (!a.is_finite() || !b.is_finite()) return infinity;
  return std::max(sum_up(a.hi, -b.lo), sum_up(b.hi, -a.lo));
}

inline Range around(const Range& x, double radius) {
  if (radius == infinity) return {-infinity, infinity, x.flags};
  return {sum_down(x.lo, -radius), sum_up(x.hi, radius), x.flags};
}

/// Both hold one value. The flags are those of the first.
inline Range common(const Range& a, const Range& b) {
  return {std::max(a.lo, b.lo), std::min(a.hi, b.hi), a.flags};
}

inline Range exact_sum(const Range& a, const Range& b) {
  Flags flags = a.flags | b.flags;
  if (a.has_no_number() || b.has_no_number()) return {.flags = flags};
  if ((a.lo == -infinity && b.hi == infinity) || (b.lo == -infinity && a.hi == infinity))
    return Range::anything(flags);
  return {sum_down(a.lo, b.lo), sum_up(a.hi, b.hi), flags};
}

/// At least |computed - real| / |real|.
inline double relative_error(const Value& x) {
  const auto over = [size = least(x.real)](double error) {
    return error == 0 ? 0 : size == 0 || error == infinity ? infinity : quotient_up(error, size);
  };
  return std::min(over(x.error.largest), sum_up(x.error.relative, over(x.error.absolute)));
}

/// Lets each of the bounds tighten the others. Only an infinity that is certain has no error.
inline Value tightened(Value x) {
  Deviation& error = x.error;
  if (x.real.is(x.real.lo) && x.computed.is(x.real.lo)) error = {};
  if (!x.real.is_finite() || !x.computed.is_finite()) {
    if (!x.real.is(x.real.lo) || !x.computed.is(x.real.lo)) error = Deviation::within(infinity);
  } else {
    error.largest = std::min(error.at(most(x.real)), distance(x.real, x.computed));
    if (!(error.absolute < error.largest && error.relative < 1))
      error = Deviation::within(error.largest);
    // Since `relative` is below 1, t - error(t) and t + error(t) both grow with t.
    x.computed = common(x.computed, {sum_down(x.real.lo, -error.at(std::fabs(x.real.lo))),
                                     sum_up(x.real.hi, error.at(std::fabs(x.real.hi)))});
  }
  x.unshared = std::min(x.unshared, 2 * error.largest);
  return x;
}

/// A value about which nothing is known but its two ranges and its error.
inline Value opaque(const Range& real, const Range& computed, Deviation error, Format held) {
  Value x = tightened({.real = real, .computed = computed, .error = error, .held = held});
  x.unshared = x.error.largest;
  return x;
}

inline Value unbounded(const Range& real, Flags cause, Format held) {
  return opaque(real, Range::anything(cause), Deviation::within(infinity), held);
}

/// Any values of the format in this range.
inline Value stored_in(Format format, const Range& x) {
  const Flags flags = x.is_finite() ? 0 : flag::input_not_finite;
  return tightened({.real = x, .computed = x.with(flags), .held = format, .is_stored = true});
}

/// The computed value moves by as much as `by` says, where its own size stands for the real one.
/// The caller widens `computed`.
inline Value perturbed(Value x, const Deviation& by) {
  Deviation& error = x.error;
  const auto grown = [&](double own, double more) {
    return sum_up(own, sum_up(product_up(by.relative, own), more));
  };
  error = {sum_up(error.largest, by.largest), grown(error.relative, by.relative),
           grown(error.absolute, by.absolute)};
  x.unshared = sum_up(x.unshared, by.largest);
  x.is_stored = x.is_stored && by.largest == 0;
  return x;
}

inline Value operator-(Value x) {
  x.real = -x.real;
  x.computed = -x.computed;
  std::swap(x.sum.positive, x.sum.negative);
  return x;
}

}  // namespace errbound::detail::range
