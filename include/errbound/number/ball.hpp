#pragma once

// A lean form of Bounded, whose common operations are inline. A large analysis tries it first.
// docs/proofs/balls.md has the proofs.

#include <atomic>
#include <cstdint>

#include <errbound/number/values.hpp>

namespace errbound::detail {

/// A ball's three small figures in one word, so that one test tells whether an inline rule applies.
struct BallTag {
  /// Less a fineness, it is the e for which the value is a multiple of 2^e.
  static constexpr int coarsest = 2048;
  static constexpr int inexact = 0xffff;
  /// In a stamp: no inline rule applies. Alone, it marks a literal as written.
  static constexpr int delicate = 0x8000;

  ERRBOUND_HOST_DEVICE static constexpr std::uint64_t of(std::uint32_t count, int stamp,
                                                         int fineness) {
    return count | static_cast<std::uint64_t>(stamp) << 32 |
           static_cast<std::uint64_t>(fineness) << 48;
  }
};

/// Every allowed execution is within `radius` of the reference, high + low. With a count of two or
/// more it is an open sum, each of whose figures is the host's total of its terms' own.
/// All zero bytes are the literal 0.
struct ERRBOUND_API Ball {
  /// Of the terms that may be non-zero.
  constexpr std::uint32_t count() const { return static_cast<std::uint32_t>(tag); }
  /// Names its arithmetic, and one of the running analyses; 0 for a literal that f32 holds.
  constexpr int stamp() const { return static_cast<std::uint16_t>(tag >> 32); }
  constexpr int fineness() const { return static_cast<int>(tag >> 48); }
  constexpr bool is_exact() const { return tag < BallTag::of(0, 0, BallTag::inexact); }
  constexpr int grain() const { return BallTag::coarsest - fineness(); }

  double high = 0;
  double low = 0;
  double radius = 0;
  double mass = 0;  ///< |high|, for one term.
  std::uint64_t tag = 0;
  std::uint64_t name = 0;  ///< See Identity; 0 for none.
  Lineage lineage = 0;
};

/// The library's `pure` functions leave it alone.
ERRBOUND_API extern thread_local constinit std::uint64_t last_ball_name;

/// The stamp outside all runs in balls. No run accepts it.
inline constexpr std::uint64_t no_ball_stamp = BallTag::of(0, 0x7fff, 0);

/// What the inline rules need to know of the running analysis.
struct BallSetting {
  /// The profile's unit roundoffs, with the padding of docs/proofs/balls.md.
  struct Units {
    double operation = 0;
    double addition = 0;
  };

  Units single;
  Units wide;
  /// A tag with only the stamp.
  std::uint64_t stamp = no_ball_stamp;
  /// The bits of a tag that are not in the stamp. All stamps have equally many set, so any other
  /// has one of these.
  std::uint64_t foreign = ~std::uint64_t{0};
  /// The same, and the counts that may not be gathered: all in `source` order.
  std::uint64_t not_gathered = ~std::uint64_t{0};
  bool rounds_each_addition = false;
  bool declared_is_wide = false;
  /// Longer sums are closed by the library, which notes their length.
  std::atomic<std::uint32_t> longest_inline_sum{0};
};

/// In a thread without a Session it is that of the first of the running analyses. The stamps keep
/// the balls of any other from the inline rules, and tell if literals have met the wrong ones.
ERRBOUND_API extern thread_local constinit const BallSetting* ball_setting;

/// Balls forget formats, so a run that has converted a narrow one must be repeated without them.
ERRBOUND_API void require_wide_balls();

ERRBOUND_HOST_DEVICE constexpr std::uint64_t bits_of(double x) {
  return __builtin_bit_cast(std::uint64_t, x);
}

ERRBOUND_HOST_DEVICE constexpr std::uint64_t magnitude_bits(double x) {
  return bits_of(x) << 1 >> 1;
}

ERRBOUND_HOST_DEVICE constexpr std::uint64_t bits_of_power(int exponent) {
  return static_cast<std::uint64_t>(exponent + 1023) << 52;
}

/// Whether 2^from <= |x| < 2^to. Neither the host's flags nor its modes change a test of bits.
ERRBOUND_HOST_DEVICE constexpr bool has_exponent_in(double x, int from, int to) {
  return magnitude_bits(x) - bits_of_power(from) < bits_of_power(to) - bits_of_power(from);
}

/// Whether x is zero or a normal number of f32.
ERRBOUND_HOST_DEVICE constexpr bool is_plain_single(double x) {
  return magnitude_bits(x) == 0 || ((bits_of(x) << 35) == 0 && has_exponent_in(x, -126, 128));
}

/// For zero or a normal double. `stamp` is a tag.
ERRBOUND_HOST_DEVICE constexpr Ball exact_ball(double x, std::uint64_t stamp) {
  const std::uint64_t bits = magnitude_bits(x);
  const auto significand = static_cast<std::int64_t>(bits | 1ULL << 52);
  const auto lowest_bit = static_cast<double>(significand & -significand);
  const int grain = static_cast<int>((bits >> 52) + (bits_of(lowest_bit) >> 52)) - 1023 - 1075;
  const std::uint64_t unless_zero = bits != 0 ? ~std::uint64_t{0} : 0;
  return {x, 0, 0, __builtin_fabs(x),
          (BallTag::of(1, 0, BallTag::coarsest - grain) & unless_zero) | stamp};
}

template <>
inline constexpr bool has_array_rules<Ball> = true;

template <>
struct State<Ball> {
  constexpr State() = default;
  ERRBOUND_HOST_DEVICE constexpr explicit State(Literal written) {
    // A 64-bit integer below 2^32 lies in the low part.
    const double whole = magnitude_bits(written.high) == 0 ? written.low : written.high;
    const bool is_whole = magnitude_bits(written.high) == 0 || magnitude_bits(written.low) == 0;
    value = is_whole && is_plain_single(whole) ? exact_ball(whole, 0)
                                               : Ball{.high = written.high,
                                                      .low = written.low,
                                                      .tag = BallTag::of(0, BallTag::delicate, 0)};
    value.lineage = descendant(0, bits_of(written.high), bits_of(written.low));
  }
  ERRBOUND_HOST_DEVICE constexpr explicit State(const Ball& result) : value(result) {}

  Ball value;
};

}  // namespace errbound::detail
