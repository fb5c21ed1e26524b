#pragma once

#include <concepts>
#include <limits>

#include <errbound/number/number.hpp>

namespace errbound::detail {

/// The e with 2^(e - 1) <= x < 2^e.
constexpr int binary_exponent(double x) {
  return static_cast<int>(__builtin_bit_cast(std::uint64_t, x) >> 52) - 1022;
}

/// floor(bits log10(2)).
constexpr int decimal_digits(int bits) { return bits * 30103 / 100000; }

/// Those of the format F, as values of T.
template <std::constructible_from<double> T, Format F>
class FormatLimits : public std::numeric_limits<double> {
  // Device code can read only scalar constants.
  static constexpr double largest = info(F).largest;
  static constexpr double smallest_normal = info(F).smallest_normal;
  static constexpr double smallest_subnormal = info(F).smallest_subnormal;
  static constexpr double gap_above_one = info(F).epsilon;

  /// Not a direct cast, since nvcc would warn that Packed is made on the host.
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE static constexpr T of(double value) { return T(value); }

 public:
  static constexpr bool is_iec559 = false;
  static constexpr bool has_infinity = info(F).has_infinity;
  static constexpr bool has_quiet_NaN = info(F).specials != Specials::none;
  static constexpr int digits = info(F).precision;
  static constexpr int digits10 = decimal_digits(digits - 1);
  static constexpr int max_digits10 = decimal_digits(digits) + 2;
  static constexpr int min_exponent = binary_exponent(smallest_normal);
  static constexpr int max_exponent = binary_exponent(largest);
  static constexpr int min_exponent10 = -decimal_digits(1 - min_exponent);
  static constexpr int max_exponent10 = decimal_digits(max_exponent);

  ERRBOUND_HOST_DEVICE static constexpr T min() { return of(smallest_normal); }
  ERRBOUND_HOST_DEVICE static constexpr T max() { return of(largest); }
  ERRBOUND_HOST_DEVICE static constexpr T lowest() { return of(-largest); }
  ERRBOUND_HOST_DEVICE static constexpr T denorm_min() { return of(smallest_subnormal); }
  ERRBOUND_HOST_DEVICE static constexpr T epsilon() { return of(gap_above_one); }
  ERRBOUND_HOST_DEVICE static constexpr T round_error() { return of(0.5); }
  ERRBOUND_HOST_DEVICE static constexpr T infinity() { return of(__builtin_huge_val()); }
  ERRBOUND_HOST_DEVICE static constexpr T quiet_NaN() { return of(__builtin_nan("")); }
  ERRBOUND_HOST_DEVICE static constexpr T signaling_NaN() { return quiet_NaN(); }
};

}  // namespace errbound::detail

/// The limits of the target format.
template <errbound::detail::Engine E, errbound::StorageType F>
class std::numeric_limits<errbound::number::Number<E, F>>
    : public errbound::detail::FormatLimits<errbound::number::Number<E, F>,
                                            errbound::format_of<F>> {};

/// The same for a kernel that runs on stored numbers. `Packed` is for the host only.
template <errbound::Format F>
class std::numeric_limits<errbound::Packed<F>>
    : public errbound::detail::FormatLimits<errbound::Packed<F>, F> {};
