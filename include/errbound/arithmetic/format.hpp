#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string_view>
#include <type_traits>

#include <errbound/attributes.hpp>

// CUDA's types, so that they can be mapped without CUDA's headers.
// NOLINTBEGIN(bugprone-reserved-identifier)
struct __half;
struct __nv_bfloat16;
struct __nv_fp8_e4m3;
struct __nv_fp8_e5m2;
// NOLINTEND(bugprone-reserved-identifier)

namespace errbound {

/// A binary floating-point format.
enum class Format : std::uint8_t { f64, f32, f16, bf16, tf32, e4m3, e5m2 };

struct FormatInfo {
  Format format;
  std::string_view name;
  int precision;  ///< Significand bits, the leading one included.
  double largest;
  double smallest_normal;
  double smallest_subnormal;
  double epsilon;  ///< The gap above 1: twice the unit roundoff.
  int exponent_bits;
  bool has_infinity = true;
};

/// Every format, in the order of the enumeration.
inline constexpr std::array formats{
    FormatInfo{Format::f64, "f64", 53, 0x1.fffffffffffffp1023, 0x1p-1022, 0x1p-1074, 0x1p-52, 11},
    FormatInfo{Format::f32, "f32", 24, 0x1.fffffep127, 0x1p-126, 0x1p-149, 0x1p-23, 8},
    FormatInfo{Format::f16, "f16", 11, 65504, 0x1p-14, 0x1p-24, 0x1p-10, 5},
    FormatInfo{Format::bf16, "bf16", 8, 0x1.fep127, 0x1p-126, 0x1p-133, 0x1p-7, 8},
    FormatInfo{Format::tf32, "tf32", 11, 0x1.ffcp127, 0x1p-126, 0x1p-136, 0x1p-10, 8},
    FormatInfo{Format::e4m3, "e4m3", 4, 448, 0x1p-6, 0x1p-9, 0x1p-3, 4, false},
    FormatInfo{Format::e5m2, "e5m2", 3, 57344, 0x1p-14, 0x1p-16, 0x1p-2, 5},
};

constexpr const FormatInfo& info(Format format) {
  return formats[static_cast<std::size_t>(format)];
}

constexpr std::string_view name(Format format) { return info(format).name; }

/// Whether every value of `narrow` is also a value of `wide`.
constexpr bool holds(Format wide, Format narrow) {
  return info(wide).precision >= info(narrow).precision &&
         info(wide).exponent_bits >= info(narrow).exponent_bits;
}

/// Throws Error, listing the known names, for any other text.
ERRBOUND_API Format parse_format(std::string_view text);

/// Maps a C++ type to the format of its bits. Specialise it for a type of your own.
template <class T>
struct FormatOf {};
template <>
struct FormatOf<double> : std::integral_constant<Format, Format::f64> {};
template <>
struct FormatOf<float> : std::integral_constant<Format, Format::f32> {};
template <>
struct FormatOf<__half> : std::integral_constant<Format, Format::f16> {};
template <>
struct FormatOf<__nv_bfloat16> : std::integral_constant<Format, Format::bf16> {};
template <>
struct FormatOf<__nv_fp8_e4m3> : std::integral_constant<Format, Format::e4m3> {};
template <>
struct FormatOf<__nv_fp8_e5m2> : std::integral_constant<Format, Format::e5m2> {};
#if defined(__FLT16_MANT_DIG__) && !defined(__CUDACC__)
template <>
struct FormatOf<_Float16> : std::integral_constant<Format, Format::f16> {};
#endif

/// A type in which a device stores floating-point numbers.
template <class T>
concept StorageType = std::convertible_to<decltype(FormatOf<std::remove_cv_t<T>>::value), Format>;

template <StorageType T>
inline constexpr Format format_of = FormatOf<std::remove_cv_t<T>>::value;

}  // namespace errbound
