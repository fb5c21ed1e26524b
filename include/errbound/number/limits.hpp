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

template <Format F>
class FormatLimits : public std::numeric_limits<double> {
 protected:
  // Device code can read only scalar constants.
  static constexpr double largest = info(F).largest;
  static constexpr double smallest_normal = info(F).smallest_normal;
  static constexpr double smallest_subnormal = info(F).smallest_subnormal;
  static constexpr double gap_above_one = info(F).epsilon;

 public:
  static constexpr bool is_iec559 = false;
  static constexpr bool has_infinity = info(F).has_infinity;
  static constexpr int digits = info(F).precision;
  static constexpr int digits10 = decimal_digits(digits - 1);
  static constexpr int max_digits10 = decimal_digits(digits) + 2;
  static constexpr int min_exponent = binary_exponent(smallest_normal);
  static constexpr int max_exponent = binary_exponent(largest);
  static constexpr int min_exponent10 = -decimal_digits(1 - min_exponent);
  static constexpr int max_exponent10 = decimal_digits(max_exponent);
};

}  // namespace errbound::detail

/// The limits of the target format.
template <errbound::detail::Engine E, errbound::StorageType F>
class std::numeric_limits<errbound::number::Number<E, F>>
    : public errbound::detail::FormatLimits<errbound::format_of<F>> {
  using Number = errbound::number::Number<E, F>;
  using Base = errbound::detail::FormatLimits<errbound::format_of<F>>;

 public:
  ERRBOUND_HOST_DEVICE static constexpr Number min() { return Base::smallest_normal; }
  ERRBOUND_HOST_DEVICE static constexpr Number max() { return Base::largest; }
  ERRBOUND_HOST_DEVICE static constexpr Number lowest() { return -Base::largest; }
  ERRBOUND_HOST_DEVICE static constexpr Number denorm_min() { return Base::smallest_subnormal; }
  ERRBOUND_HOST_DEVICE static constexpr Number epsilon() { return Base::gap_above_one; }
  ERRBOUND_HOST_DEVICE static constexpr Number round_error() { return 0.5; }
  ERRBOUND_HOST_DEVICE static constexpr Number infinity() { return __builtin_huge_val(); }
  ERRBOUND_HOST_DEVICE static constexpr Number quiet_NaN() { return __builtin_nan(""); }
  ERRBOUND_HOST_DEVICE static constexpr Number signaling_NaN() { return quiet_NaN(); }
};

/// The same for a kernel that runs on stored numbers. `Packed` is for the host only.
template <errbound::Format F>
class std::numeric_limits<errbound::Packed<F>> : public errbound::detail::FormatLimits<F> {
  using Packed = errbound::Packed<F>;
  using Base = errbound::detail::FormatLimits<F>;

 public:
  static constexpr Packed min() { return Packed(Base::smallest_normal); }
  static constexpr Packed max() { return Packed(Base::largest); }
  static constexpr Packed lowest() { return Packed(-Base::largest); }
  static constexpr Packed denorm_min() { return Packed(Base::smallest_subnormal); }
  static constexpr Packed epsilon() { return Packed(Base::gap_above_one); }
  static constexpr Packed round_error() { return Packed(0.5); }
  static constexpr Packed infinity() { return Packed(__builtin_huge_val()); }
  static constexpr Packed quiet_NaN() { return Packed(__builtin_nan("")); }
  static constexpr Packed signaling_NaN() { return quiet_NaN(); }
};
