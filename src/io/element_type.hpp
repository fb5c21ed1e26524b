#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <errbound/arithmetic/format.hpp>

namespace errbound::detail {

/// A way in which binary files store one number.
struct ElementType {
  enum class Kind : std::uint8_t {
    floating,
    signed_integer,
    unsigned_integer,
    boolean,
    bytes,  ///< numpy's void, which is how it saves the types that it lacks.
    e8m0,   ///< A scale. It has neither a sign nor a zero, so it is no Format, and is read as f32.
  };

  std::string_view name;
  std::string_view npy_name;  ///< Without the byte order.
  std::string_view safetensors_name;
  Kind kind;
  std::size_t size;
  std::optional<Format> format{};

  bool is_integer() const { return kind == Kind::signed_integer || kind == Kind::unsigned_integer; }
  bool holds_bits() const { return is_integer() || kind == Kind::bytes; }
};

inline constexpr auto element_types = [] {
  using Kind = ElementType::Kind;
  constexpr auto others = std::to_array<ElementType>({
      {"e8m0", "", "F8_E8M0", Kind::e8m0, 1, Format::f32},
      {"i8", "i1", "I8", Kind::signed_integer, 1},
      {"i16", "i2", "I16", Kind::signed_integer, 2},
      {"i32", "i4", "I32", Kind::signed_integer, 4},
      {"i64", "i8", "I64", Kind::signed_integer, 8},
      {"u8", "u1", "U8", Kind::unsigned_integer, 1},
      {"u16", "u2", "U16", Kind::unsigned_integer, 2},
      {"u32", "u4", "U32", Kind::unsigned_integer, 4},
      {"u64", "u8", "U64", Kind::unsigned_integer, 8},
      {"bool", "b1", "BOOL", Kind::boolean, 1},
      {"", "V1", "", Kind::bytes, 1},
      {"", "V2", "", Kind::bytes, 2},
  });
  constexpr auto in_files = [](const FormatInfo& own) { return own.format != Format::tf32; };
  std::array<ElementType, std::count_if(formats.begin(), formats.end(), in_files) + others.size()>
      all{};
  std::size_t next = 0;
  for (const FormatInfo& own : formats) {
    if (!in_files(own)) continue;
    const auto size = static_cast<std::size_t>((own.stored_bits + 7) / 8);
    all[next++] = {own.name, own.npy_name, own.safetensors_name, Kind::floating, size, own.format};
  }
  for (const ElementType& other : others) all[next++] = other;
  return all;
}();

/// Looks a type up by one of its three names.
constexpr std::optional<ElementType> find_element_type(
    std::string_view name, std::string_view ElementType::*naming = &ElementType::name) {
  for (const ElementType& type : element_types) {
    if (!name.empty() && type.*naming == name) return type;
  }
  return std::nullopt;
}

}  // namespace errbound::detail
