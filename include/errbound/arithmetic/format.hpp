#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <errbound/attributes.hpp>

namespace errbound {

/// A binary floating-point format.
enum class Format : std::uint8_t { f64, f32 };

struct FormatInfo {
  Format format;
  std::string_view name;
  int precision;  ///< Significand bits, the leading one included.
  double largest;
  double smallest_normal;
  double smallest_subnormal;
  double epsilon;  ///< The gap above 1: twice the unit roundoff.
};

/// Every format, in the order of the enumeration.
inline constexpr std::array formats{
    FormatInfo{Format::f64, "f64", 53, 0x1.fffffffffffffp1023, 0x1p-1022, 0x1p-1074, 0x1p-52},
    FormatInfo{Format::f32, "f32", 24, 0x1.fffffep127, 0x1p-126, 0x1p-149, 0x1p-23},
};

constexpr const FormatInfo& info(Format format) {
  return formats[static_cast<std::size_t>(format)];
}

constexpr std::string_view name(Format format) { return info(format).name; }

/// Whether every value of `narrow` is also a value of `wide`.
constexpr bool holds(Format wide, Format narrow) {
  return info(wide).precision >= info(narrow).precision &&
         info(wide).largest >= info(narrow).largest;
}

/// Throws Error, listing the known names, for any other text.
ERRBOUND_API Format parse_format(std::string_view text);

/// Maps a C++ type to the format of its bits.
template <class T>
struct FormatOf {};
template <>
struct FormatOf<double> : std::integral_constant<Format, Format::f64> {};
template <>
struct FormatOf<float> : std::integral_constant<Format, Format::f32> {};

/// A type in which a device stores floating-point numbers.
template <class T>
concept StorageType = std::convertible_to<decltype(FormatOf<std::remove_cv_t<T>>::value), Format>;

template <StorageType T>
inline constexpr Format format_of = FormatOf<std::remove_cv_t<T>>::value;

}  // namespace errbound
