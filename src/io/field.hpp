#pragma once

#include <cstddef>
#include <string_view>

#include "io/text.hpp"

namespace errbound::detail {

/// Everything that may stand between two values, for use before the separator is known.
inline constexpr std::string_view punctuation = " \t,;|\"'[]{}";

/// Without blanks and quotation marks around it.
std::string_view unquoted(std::string_view field);

/// Digits alone, after an optional minus.
bool is_integer(std::string_view field);

/// What a spreadsheet shows for a number that is wider than its cell: three or more #.
bool is_hashes(std::string_view field);

/// Whether the text has dots that stand for values left out.
bool is_elision(std::string_view text);

/// Whether fields 0, stride, 2 stride and so on are first, first + 1, first + 2 and so on.
bool counts_up(const Fields& fields, std::size_t first, std::size_t stride = 1);

/// Whether a word is a number, or was probably meant as one: 1.5x, O.5, l2.5, $3, NA.
bool resembles_number(std::string_view word);

/// Says why a field is not a number, and how to mend it.
[[noreturn]] void refuse_field(const Text& text, std::string_view field);

/// ">> A", "julia> A" or "octave:1> A".
bool is_prompt(std::string_view line);

/// Whether a line has commas, semicolons or quotation marks, and nothing between them.
bool is_empty_row(std::string_view line);

/// A spreadsheet means a gap by such a row, but pandas a row of NaN.
[[noreturn]] void refuse_empty_row(const Text& text, std::string_view line);

}  // namespace errbound::detail
