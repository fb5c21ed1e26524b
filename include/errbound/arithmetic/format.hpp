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
struct __nv_fp6_e2m3;
struct __nv_fp6_e3m2;
struct __nv_fp4_e2m1;
// NOLINTEND(bugprone-reserved-identifier)

namespace errbound {

/// A binary floating-point format.
enum class Format : std::uint8_t {
  f64,
  f32,
  f16,
  bf16,
  tf32,
  e4m3,
  e5m2,
  e4m3fnuz,
  e5m2fnuz,
  e2m3,
  e3m2,
  e2m1
};

/// The codes of a format that are no numbers.
enum class Specials : std::uint8_t {
  ieee,
  last_is_nan,
  negative_zero_is_nan,  ///< The exponent's bias is then one more.
  none,
};

struct FormatInfo {
  Format format;
  std::string_view name;
  int precision;  ///< Significand bits, the leading one included.
  int exponent_bits;
  int stored_bits;                    ///< The code lies at the top of so many.
  std::string_view npy_name;          ///< Without the byte order. Empty if such files lack it.
  std::string_view safetensors_name;  ///< Likewise.
  Specials specials = Specials::ieee;

  // These follow from the bits.
  bool has_infinity = true;
  int bias = 0;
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
  const int codes = 1 << row.exponent_bits;
  row.has_infinity = row.specials == Specials::ieee;
  row.bias = codes / 2 - (row.specials == Specials::negative_zero_is_nan ? 0 : 1);
  row.epsilon = power_of_two(1 - row.precision);
  row.smallest_normal = power_of_two(1 - row.bias);
  row.smallest_subnormal = power_of_two(2 - row.bias - row.precision);
  row.largest = (2 - row.epsilon * (row.specials == Specials::last_is_nan ? 2 : 1)) *
                power_of_two(codes - (row.has_infinity ? 2 : 1) - row.bias);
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
    detail::with_limits({Format::e4m3, "e4m3", 4, 4, 8, "", "F8_E4M3", Specials::last_is_nan}),
    // Alone among the types of ml_dtypes, this one is not saved as void.
    detail::with_limits({Format::e5m2, "e5m2", 3, 5, 8, "f1", "F8_E5M2"}),
    detail::with_limits(
        {Format::e4m3fnuz, "e4m3fnuz", 4, 4, 8, "", "F8_E4M3FNUZ", Specials::negative_zero_is_nan}),
    detail::with_limits(
        {Format::e5m2fnuz, "e5m2fnuz", 3, 5, 8, "", "F8_E5M2FNUZ", Specials::negative_zero_is_nan}),
    // Each has a byte to itself, as in CUDA and ml_dtypes.
    detail::with_limits({Format::e2m3, "e2m3", 4, 2, 6, "", "", Specials::none}),
    detail::with_limits({Format::e3m2, "e3m2", 3, 3, 6, "", "", Specials::none}),
    detail::with_limits({Format::e2m1, "e2m1", 2, 2, 4, "", "", Specials::none}),
};

constexpr const FormatInfo& info(Format format) {
  return formats[static_cast<std::size_t>(format)];
}

constexpr std::string_view name(Format format) { return info(format).name; }

namespace detail {

/// For each format, a bit for each that it holds.
inline constexpr auto formats_held = [] {
  std::array<unsigned, formats.size()> all{};
  for (const FormatInfo& wide : formats) {
    for (const FormatInfo& narrow : formats) {
      if (wide.precision < narrow.precision || wide.largest < narrow.largest ||
          wide.bias + wide.precision < narrow.bias + narrow.precision)
        continue;
      all[static_cast<std::size_t>(wide.format)] |= 1U << static_cast<int>(narrow.format);
    }
  }
  return all;
}();

}  // namespace detail

/// Whether every value of `narrow` is also a value of `wide`.
constexpr bool holds(Format wide, Format narrow) {
  return (detail::formats_held[static_cast<std::size_t>(wide)] >> static_cast<int>(narrow) & 1) !=
         0;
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
template <>
struct FormatOf<__nv_fp6_e2m3> : std::integral_constant<Format, Format::e2m3> {};
template <>
struct FormatOf<__nv_fp6_e3m2> : std::integral_constant<Format, Format::e3m2> {};
template <>
struct FormatOf<__nv_fp4_e2m1> : std::integral_constant<Format, Format::e2m1> {};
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
