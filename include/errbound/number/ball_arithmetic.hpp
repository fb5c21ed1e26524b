#pragma once

// The inline rules of balls. They compile under the user's flags and run in the user's modes, so
// they assume only that an operation on doubles is monotone and errs by less than one gap, or
// flushes. docs/proofs/balls.md has the proofs in full.

#include <cstdint>

#include <errbound/number/ball.hpp>

namespace errbound::detail::ball {

/// Covers a few hundred of the host's roundings of numbers that are not negative.
inline constexpr double padding = 1 + 0x1p-43;

/// A result between these powers of two is far from flushing and from overflow, on the device and
/// on the host.
constexpr int least_exponent(bool wide) { return wide ? -900 : -84; }
constexpr int most_exponent(bool wide) { return wide ? 500 : 126; }

/// The compiler must take this value as it is, and may not regroup what comes before and after.
ERRBOUND_INLINE double pinned(double x) {
#if defined(__SSE2_MATH__)
  __asm__("" : "+x"(x));
#elif defined(__aarch64__)
  __asm__("" : "+w"(x));
#else
  __asm__("" : "+m"(x));
#endif
  return x;
}

/// In a vector, the bits stay in the registers of doubles.
ERRBOUND_INLINE double masked(double x, std::uint64_t mask) {
  using Doubles = double __attribute__((vector_size(16)));
  using Words = std::uint64_t __attribute__((vector_size(16)));
  return __builtin_bit_cast(Doubles, __builtin_bit_cast(Words, Doubles{x, x}) & mask)[0];
}

ERRBOUND_INLINE double binade_of(double x) { return masked(x, 0x7ffULL << 52); }

ERRBOUND_INLINE bool is_ordinary(double size, bool wide) {
  return has_exponent_in(size, least_exponent(wide), most_exponent(wide));
}

ERRBOUND_INLINE const BallSetting::Units& units(bool wide) {
  return wide ? ball_setting->wide : ball_setting->single;
}

ERRBOUND_INLINE bool is_plain(const Ball& x) { return (x.tag & ball_setting->foreign) == 0; }

/// Field by field, and without its identity. A copy of the whole would keep the original out of
/// registers.
ERRBOUND_INLINE Ball copy_of(const Ball& x) { return {x.high, x.low, x.radius, x.mass, x.tag}; }

/// The result of an operation.
ERRBOUND_INLINE State<Ball> named(const Ball& x, Lineage lineage) {
  return State<Ball>(Ball{x.high, x.low, x.radius, x.mass, x.tag, ++last_ball_name, lineage});
}

/// Claim: high + low is within 2^-100 (|a| + |b|) of a + b. The two parts of the sum are exact in
/// every rounding mode, by Sterbenz's lemma.
ERRBOUND_INLINE DoubleDouble two_sum(double a, double b) {
  const double high = pinned(a + b);
  const double of_b = pinned(high - a);
  const double of_a = pinned(high - of_b);
  return {high, pinned(pinned(a - of_a) + pinned(b - of_b))};
}

/// Claim: this is within 2^-73 |product| of a b - product. The heads have 26 bits, so their product
/// and its distance from the rounded one are exact, and all else is below 2^-23 of the whole.
ERRBOUND_INLINE double product_residual(double a, double b, double product) {
  const double a_head = masked(a, ~0ULL << 27);
  const double b_head = masked(b, ~0ULL << 27);
  return pinned(pinned(pinned(a_head * b_head) - product) +
                pinned(a_head * pinned(b - b_head) + pinned(a - a_head) * b));
}

ERRBOUND_INLINE Ball inexact_ball(DoubleDouble centre, double radius) {
  return {centre.high, centre.low, pinned(radius), __builtin_fabs(centre.high),
          BallTag::of(1, 0, BallTag::inexact) | ball_setting->stamp};
}

ERRBOUND_INLINE Ball negated(const Ball& x) { return {-x.high, -x.low, x.radius, x.mass, x.tag}; }

/// Counts stay below 2^31.
inline constexpr std::uint64_t huge_counts = 0xc000'0000;

/// The terms of both. The host's own rounding is charged when the sum is read.
ERRBOUND_INLINE Ball gathered(const Ball& a, const Ball& b) {
  DoubleDouble centre = two_sum(a.high, b.high);
  centre.low = pinned(a.low + pinned(b.low + centre.low));
  const std::uint64_t finer = (a.tag > b.tag ? a.tag : b.tag) >> 48 << 48;
  return {centre.high, centre.low, pinned(a.radius + b.radius), pinned(a.mass + b.mass),
          finer | ball_setting->stamp | (a.count() + b.count())};
}

/// Claim: neither the device nor the host has rounded. All terms are multiples of 2^grain, so a
/// total that stays below 2^(grain + 53) is exact, and in two parts one below 2^(grain + 90) is.
ERRBOUND_INLINE bool is_exact_sum(const Ball& x, bool wide) {
  const int grain = x.grain();
  if (grain < (wide ? least_exponent(wide) : -126)) return false;
  const auto is_below = [&x](int exponent) { return bits_of(x.mass) < bits_of_power(exponent); };
  if (!is_below(most_exponent(wide))) return false;
  if (x.count() == 2) {
    return is_below(grain + 90) && magnitude_bits(x.low) == 0 &&
           (wide || (bits_of(x.high) << 35) == 0);
  }
  // In f32 this is twice the larger of the totals of the positive and of the negative terms.
  return wide ? is_below(grain + 53)
              : bits_of(x.mass + __builtin_fabs(x.high)) <= bits_of_power(grain + 25);
}

/// Charges the additions of a short sum, unless it is near the ends of the format's range.
///
/// Claim: two terms meet one rounding. Of n, the error is at most g(n - 1) times the larger of the
/// positive and the negative terms' totals, which is half of mass + |centre|, plus the radii.
ERRBOUND_INLINE bool close_short_sum(Ball& x, bool wide) {
  if (x.count() > ball_setting->longest_inline_sum.load(std::memory_order_relaxed)) return false;
  if (x.is_exact() && is_exact_sum(x, wide)) {
    x = exact_ball(x.high, ball_setting->stamp);
    return true;
  }
  const DoubleDouble centre = two_sum(x.high, x.low);
  const double additions = static_cast<int>(x.count() - 1);
  const double by_host = additions * x.mass * 0x1p-90;
  const double carried = pinned((x.radius + by_host) * padding);
  const double size = __builtin_fabs(centre.high);
  const double top = pinned(((x.count() == 2 ? size : (x.mass + size) / 2) + carried) * padding);
  if (!is_ordinary(top, wide)) [[unlikely]]
    return false;
  x = inexact_ball(centre, carried + (x.count() == 2 ? binade_of(top) * units(wide).operation
                                                     : top * additions * units(wide).addition));
  return true;
}

/// Whether x is now one number, to which the inline rules apply.
ERRBOUND_INLINE bool complete(Ball& x, bool wide) {
  return is_plain(x) && (x.count() < 2 || close_short_sum(x, wide));
}

/// Of two exact numbers, unless their product is zero or near the ends of the format's range.
///
/// Claim: in f32 the host's product is exact. In f64 each factor is an odd multiple of its grain,
/// so the product is exact if it is below 2^53 times theirs.
ERRBOUND_INLINE bool multiply_exact(const Ball& a, const Ball& b, bool wide, Ball& result) {
  const double product = pinned(a.high * b.high);
  if (!is_ordinary(product, wide)) [[unlikely]]
    return false;
  if (wide ? magnitude_bits(product) < bits_of_power(a.grain() + b.grain() + 53)
           : (bits_of(product) << 35) == 0) {
    result = exact_ball(product, ball_setting->stamp);
  } else {
    result = inexact_ball({product, wide ? product_residual(a.high, b.high, product) : 0},
                          binade_of(product) * units(wide).operation);
  }
  return true;
}

/// Of two complete numbers.
///
/// Claim: the real products lie within |a| rb + ra (|b| + rb) of the centres' product, and rounding
/// moves them by at most u times the binade of the largest. In f32 the padding of u covers the
/// centres' low parts.
ERRBOUND_INLINE bool multiply(const Ball& a, const Ball& b, bool wide, Ball& result) {
  const double product = pinned(a.high * b.high);
  const auto is_unit = [](const Ball& x) {
    return x.grain() == 0 && bits_of(x.mass) == bits_of_power(0);
  };
  const double carried = pinned((a.mass * b.radius + a.radius * (b.mass + b.radius)) * padding);
  const double top = pinned((__builtin_fabs(product) + carried) * padding);
  if (!is_ordinary(top, wide)) [[unlikely]] {
    result = {};
    return a.count() == 0 || b.count() == 0;
  }
  DoubleDouble centre{product};
  if (wide) {
    centre = two_sum(product, pinned(product_residual(a.high, b.high, product) +
                                     (a.high * b.low + a.low * b.high)));
  }
  // A product with 1 needs no rounding, since a ball holds that of its own values. Only the
  // padding is left.
  const double size = is_unit(a) || is_unit(b) ? top * 0x1p-14 : binade_of(top);
  result = inexact_ball(centre, carried + size * units(wide).operation);
  return true;
}

/// The upper end of a complete number, once it is stored. A zero has no sign.
///
/// Claim: a stored result is a double, so any monotone rounding of the end keeps it inside. The
/// real result is none, so the end also lies past the centre, by more than the centre's own error.
ERRBOUND_INLINE double stored_end(double high, double low, double radius) {
  const double reach = pinned((radius + __builtin_fabs(low) * 0x1p-49) * padding);
  const double sum = pinned(high + pinned(low + reach));
  const std::uint64_t bits = magnitude_bits(sum) == 0 ? 0 : bits_of(sum);
  const std::uint64_t step = pinned(sum - high) < low + reach * 0x1p-10 ? 1 : 0;
  return __builtin_bit_cast(double, bits >> 63 == 0 ? bits + step : bits - step);
}

}  // namespace errbound::detail::ball
