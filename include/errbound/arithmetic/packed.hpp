#pragma once

// The bits of the formats narrower than float. Only integers are used, so neither the user's flags
// nor the host's modes matter.

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include <errbound/arithmetic/format.hpp>

namespace errbound {
namespace detail {

/// A code has the sign, the exponent and the fraction side by side, without padding.
struct Layout {
  explicit constexpr Layout(Format format)
      : fraction_bits(info(format).precision - 1),
        lowest_exponent(1 - info(format).bias),
        sign(1U << (info(format).exponent_bits + fraction_bits)),
        specials(info(format).specials),
        beyond(sign - (specials == Specials::ieee          ? 1U << fraction_bits
                       : specials == Specials::last_is_nan ? 1
                                                           : 0)) {}

  int fraction_bits;
  int lowest_exponent;
  std::uint32_t sign;
  Specials specials;
  std::uint32_t beyond;  ///< The first magnitude above the largest number's.
};

/// Rounds a double, given by its bits, to the nearest code. Ties go to even.
constexpr std::uint32_t encode(Layout layout, std::uint64_t bits) {
  constexpr std::uint64_t leading_one = std::uint64_t{1} << 52;
  const std::uint32_t sign = (bits >> 63) != 0 ? layout.sign : 0;
  const int exponent = static_cast<int>((bits >> 52) & 0x7ff) - 1023;
  const std::uint64_t fraction = bits & (leading_one - 1);
  const bool has_one_zero = layout.specials == Specials::negative_zero_is_nan;
  if (exponent == 1024 && fraction != 0) return has_one_zero ? layout.sign : layout.sign - 1;
  const int shift = 52 - layout.fraction_bits + std::max(layout.lowest_exponent - exponent, 0);
  if (shift > 53) return has_one_zero ? 0 : sign;
  const std::uint64_t significand = leading_one | fraction;
  const std::uint64_t under_half = (std::uint64_t{1} << (shift - 1)) - 1;
  const std::uint64_t steps = (significand + under_half + ((significand >> shift) & 1)) >> shift;
  const auto binades = static_cast<std::uint64_t>(std::max(exponent - layout.lowest_exponent, 0));
  const std::uint64_t code = (binades << layout.fraction_bits) + steps;
  if (has_one_zero && code == 0) return 0;
  const std::uint32_t most = layout.beyond - (layout.specials == Specials::none ? 1 : 0);
  return sign | static_cast<std::uint32_t>(std::min<std::uint64_t>(code, most));
}

/// The bits of the float with the code's value.
constexpr std::uint32_t decode(Layout layout, std::uint32_t code) {
  const std::uint32_t sign = (code & layout.sign) != 0 ? 0x8000'0000 : 0;
  if (layout.specials == Specials::negative_zero_is_nan && code == layout.sign) return 0x7fc0'0000;
  code &= layout.sign - 1;
  if (code >= layout.beyond) {
    const bool is_infinite = layout.specials == Specials::ieee && code == layout.beyond;
    return sign | (is_infinite ? 0x7f80'0000 : 0x7fc0'0000);
  }
  const int binades = std::max(static_cast<int>(code >> layout.fraction_bits) - 1, 0);
  std::uint32_t significand = (code - (static_cast<std::uint32_t>(binades) << layout.fraction_bits))
                              << (23 - layout.fraction_bits);
  int above_lowest = binades + layout.lowest_exponent + 126;
  for (; significand < 0x80'0000 && above_lowest > 0; --above_lowest) significand <<= 1;
  return sign | ((static_cast<std::uint32_t>(above_lowest) << 23) + significand);
}

template <Format F>
using PatternOf =
    std::conditional_t<info(F).stored_bits == 32, std::uint32_t,
                       std::conditional_t<info(F).stored_bits == 16, std::uint16_t, std::uint8_t>>;

template <Format F>
inline constexpr int padding_bits = info(F).stored_bits - info(F).exponent_bits - info(F).precision;

template <class S>
concept NarrowType = StorageType<S> && !holds(format_of<S>, Format::f32);

/// The exact value.
template <NarrowType S>
float to_single(const S& value) {
  constexpr Format format = format_of<S>;
  static_assert(sizeof(S) == sizeof(PatternOf<format>),
                "errbound: the size of this type does not fit the format that FormatOf gives it");
  PatternOf<format> pattern = 0;
  std::memcpy(&pattern, &value, sizeof pattern);
  return __builtin_bit_cast(float, decode(Layout(format), pattern >> padding_bits<format>));
}

}  // namespace detail

/// A number in a format that C++ lacks. It is for storage, and has no arithmetic.
template <Format F>
struct Packed {
  Packed() = default;
  /// Rounds to nearest. Overflow gives infinity, else NaN, else the largest number, as NaN then
  /// does.
  explicit constexpr Packed(double value)
      : bits(static_cast<detail::PatternOf<F>>(
            detail::encode(detail::Layout(F), __builtin_bit_cast(std::uint64_t, value))
            << detail::padding_bits<F>)) {}

  template <std::floating_point G>
  explicit operator G() const {
    return detail::to_single(*this);
  }

  detail::PatternOf<F> bits = 0;
};

template <Format F>
struct FormatOf<Packed<F>> : std::integral_constant<Format, F> {};

using Float16 = Packed<Format::f16>;
using BFloat16 = Packed<Format::bf16>;
using TensorFloat32 = Packed<Format::tf32>;
using Float8E4M3 = Packed<Format::e4m3>;
using Float8E5M2 = Packed<Format::e5m2>;
using Float8E4M3Fnuz = Packed<Format::e4m3fnuz>;
using Float8E5M2Fnuz = Packed<Format::e5m2fnuz>;
using Float6E2M3 = Packed<Format::e2m3>;
using Float6E3M2 = Packed<Format::e3m2>;
using Float4E2M1 = Packed<Format::e2m1>;

}  // namespace errbound
