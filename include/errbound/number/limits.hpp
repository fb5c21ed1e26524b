#pragma once

#include <limits>

#include <errbound/number/number.hpp>

namespace errbound::detail {

/// The e with 2^(e - 1) <= x < 2^e.
constexpr int binary_exponent(double x) {
  return static_cast<int>(__builtin_bit_cast(std::uint64_t, x) >> 52) - 1022;
}

/// floor(bits log10(2)).
constexpr int decimal_digits(int bits) { return bits * 30103 / 100000; }

}  // namespace errbound::detail

/// The limits of the target format.
template <errbound::detail::Engine E, errbound::StorageType F>
class std::numeric_limits<errbound::number::Number<E, F>> : public std::numeric_limits<double> {
  using Number = errbound::number::Number<E, F>;
  static constexpr errbound::FormatInfo format = errbound::info(errbound::format_of<F>);
  // Device code can read only scalar constants.
  static constexpr double largest = format.largest;
  static constexpr double smallest_normal = format.smallest_normal;
  static constexpr double smallest_subnormal = format.smallest_subnormal;
  static constexpr double gap_above_one = format.epsilon;

 public:
  static constexpr bool is_iec559 = false;
  static constexpr int digits = format.precision;
  static constexpr int digits10 = errbound::detail::decimal_digits(digits - 1);
  static constexpr int max_digits10 = errbound::detail::decimal_digits(digits) + 2;
  static constexpr int min_exponent = errbound::detail::binary_exponent(smallest_normal);
  static constexpr int max_exponent = errbound::detail::binary_exponent(largest);
  static constexpr int min_exponent10 = -errbound::detail::decimal_digits(1 - min_exponent);
  static constexpr int max_exponent10 = errbound::detail::decimal_digits(max_exponent);

  ERRBOUND_HOST_DEVICE static constexpr Number min() { return smallest_normal; }
  ERRBOUND_HOST_DEVICE static constexpr Number max() { return largest; }
  ERRBOUND_HOST_DEVICE static constexpr Number lowest() { return -largest; }
  ERRBOUND_HOST_DEVICE static constexpr Number denorm_min() { return smallest_subnormal; }
  ERRBOUND_HOST_DEVICE static constexpr Number epsilon() { return gap_above_one; }
  ERRBOUND_HOST_DEVICE static constexpr Number round_error() { return 0.5; }
  ERRBOUND_HOST_DEVICE static constexpr Number infinity() { return __builtin_huge_val(); }
  ERRBOUND_HOST_DEVICE static constexpr Number quiet_NaN() { return __builtin_nan(""); }
  ERRBOUND_HOST_DEVICE static constexpr Number signaling_NaN() { return quiet_NaN(); }
};
