#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>

#include "rules/nearest.hpp"

namespace errbound::detail {

/// One number, exactly as it was written.
struct Numeral {
  enum class Kind : std::uint8_t { decimal, hexadecimal, infinite, nan };

  Kind kind = Kind::decimal;
  bool negative = false;
  std::string digits;         ///< Without leading zeros, so empty for zero.
  std::int64_t exponent = 0;  ///< The last digit counts 10^exponent, or 2^exponent in hexadecimal.
  std::int64_t decimals = 0;  ///< How many digits follow the mark.
  bool has_mark = false;
  bool has_exponent = false;

  bool is_bare_integer() const { return kind == Kind::decimal && !has_mark && !has_exponent; }
};

/// What may stand between the whole part and the fraction.
enum class Mark : std::uint8_t { point, point_or_comma };

/// Nothing, unless all of the text is one number.
std::optional<Numeral> parse_numeral(std::string_view text, Mark mark = Mark::point);

/// Needs the default floating-point environment.
Nearest nearest(const Numeral& numeral);

/// The n of a text that spells 10^n.
std::optional<std::int64_t> power_of_ten(std::string_view text);

/// Nothing, unless the numeral is a whole number within 64 bits.
std::optional<std::int64_t> whole(const Numeral& numeral);

// The <cctype> functions depend on the locale.
constexpr bool is_digit(char c) { return c >= '0' && c <= '9'; }
constexpr char lower(char c) { return c >= 'A' && c <= 'Z' ? static_cast<char>(c - 'A' + 'a') : c; }
constexpr bool is_letter(char c) { return lower(c) >= 'a' && lower(c) <= 'z'; }

inline std::string lower(std::string_view text) {
  std::string result(text);
  for (char& c : result) c = lower(c);
  return result;
}

}  // namespace errbound::detail
