#pragma once

#include <cmath>
#include <cstddef>

#include <errbound/attributes.hpp>
#include <errbound/verify/bits.hpp>

namespace errbound::detail {

/// The RMS of finite numbers, in one pass. Large and small ones are scaled and summed apart, so
/// that no square overflows or underflows.
class MeanSquare {
 public:
  ERRBOUND_LEAN void add(const double& value) {
    const Bits size(std::fabs(value));
    ++count_;
    if (size.rank() > Bits(0x1p300).rank()) {
      large_ += scaled_square(value, -shift);
    } else if (size.rank() < Bits(0x1p-300).rank() && size.rank() != 0) {
      small_ += scaled_square(value, shift);
    } else {
      plain_ += value * value;
    }
  }

  /// Whether a sum of unscaled squares is safe from overflow, and has lost nothing that matters.
  static bool is_plain(Bits squares) {
    return squares.rank() >= Bits(0x1p-600).rank() && squares.rank() <= Bits(0x1p900).rank();
  }

  void add_plain(double squares, std::size_t count) {
    plain_ += squares;
    count_ += count;
  }

  ERRBOUND_LEAN double root() const {
    if (Bits(large_).rank() != 0) return root_of(large_ + std::ldexp(plain_, -2 * shift), shift);
    if (Bits(plain_).rank() != 0) return root_of(plain_ + std::ldexp(small_, -2 * shift), 0);
    return count_ == 0 ? 0 : root_of(small_, -shift);
  }

 private:
  static constexpr int shift = 600;

  static double scaled_square(double value, int exponent) {
    // By way of its bits, lest fast math square it first.
    const double scaled = Bits(std::ldexp(value, exponent)).value();
    return scaled * scaled;
  }

  double root_of(double squares, int exponent) const {
    return std::ldexp(std::sqrt(squares / static_cast<double>(count_)), exponent);
  }

  double small_ = 0;
  double plain_ = 0;
  double large_ = 0;
  std::size_t count_ = 0;
};

}  // namespace errbound::detail
