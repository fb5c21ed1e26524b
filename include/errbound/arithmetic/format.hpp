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
  int exponent_bits;
  int stored_bits;                    ///< The code lies at the top of so many.
  std::string_view npy_name;          ///< Without the byte order. Empty if such files lack it.
  std::string_view safetensors_name;  ///< Likewise.
  bool has_infinity = true;           ///< Otherwise all codes are numbers but the last, a NaN.

  // These follow from the bits.
  double largest = 0;
  double smallest_normal = 0;
  double smallest_subnormal = 0;
  double epsilon = 0;  ///< The gap above 1: twice the unit roundoff.
};

namespace detail {

constexpr double power_of_two(int exponent) {
  const auto bits = exponent >= -1022 ? static_cast<std::uint64_t>(exponent + 1023) << 52
                                      : std::uint64_t{1} << (exponent + 1074);
  return __builtin_bit_cast(double, bits);
}

constexpr FormatInfo with_limits(FormatInfo row) {
  const int bias = (1 << (row.exponent_bits - 1)) - 1;
  row.epsilon = power_of_two(1 - row.precision);
  row.smallest_normal = power_of_two(1 - bias);
  row.smallest_subnormal = power_of_two(2 - bias - row.precision);
  row.largest = (row.has_infinity ? 2 - row.epsilon : 4 - 4 * row.epsilon) * power_of_two(bias);
  return row;
}

}  // namespace detail

/// Every format, in the order of the enumeration.
inline constexpr std::array formats{
    detail::with_limits({Format::f64, "f64", 53, 11, 64, "f8", "F64"}),
    detail::with_limits({Format::f32, "f32", 24, 8, 32, "f4", "F32"}),
    detail::with_limits({Format::f16, "f16", 11, 5, 16, "f2", "F16"}),
    detail::with_limits({Format::bf16, "bf16", 8, 8, 16, "", "BF16"}),
    detail::with_limits({Format::tf32, "tf32", 11, 8, 32, "", ""}),
    detail::with_limits({Format::e4m3, "e4m3", 4, 4, 8, "", "F8_E4M3", false}),
    // Alone among the types of ml_dtypes, this one is not saved as void.
    detail::with_limits({Format::e5m2, "e5m2", 3, 5, 8, "f1", "F8_E5M2"}),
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
