#pragma once

#include <string_view>

#include "io/text.hpp"

namespace errbound::detail {

/// Everything that may stand between two values, for use before the separator is known.
inline constexpr std::string_view punctuation = " \t,;|\"'[]{}";

/// Without blanks and quotation marks around it.
std::string_view unquoted(std::string_view field);

/// Digits alone, after an optional minus.
bool is_integer(std::string_view field);

/// Whether a word is a number, or was probably meant as one: 1.5x, O.5, l2.5, $3, NA.
bool resembles_number(std::string_view word);

/// Says why a field is not a number, and how to mend it.
[[noreturn]] void refuse_field(const Text& text, std::string_view field);

/// Whether a line has commas, semicolons or quotation marks, and nothing between them.
bool is_empty_row(std::string_view line);

/// A spreadsheet means a gap by such a row, but pandas a row of NaN.
[[noreturn]] void refuse_empty_row(const Text& text, std::string_view line);

}  // namespace errbound::detail
