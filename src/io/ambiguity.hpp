#pragma once

#include <cstddef>

#include "io/text.hpp"

namespace errbound::detail {

/// A heading is skipped, so it must not be a row of data with a mistake in it.
/// `columns` is 0 above brackets.
void require_headings(const Text& text, const Fields& headings, char separator,
                      std::size_t columns);

/// Every field must be a number, and its commas and points must have only one reading.
void require_numbers(const Text& text, const Fields& fields, char separator, std::size_t columns);

/// The first row must not be the number of rows that follow, or their shape.
void require_no_size_line(const Text& text, std::string_view first_line, const Fields& fields,
                          std::size_t columns);

/// Whether columns that commas separate could as well be half as many with decimal commas.
bool may_have_decimal_commas(const Fields& pairs, std::size_t columns);

/// Such columns of integers, which throw Error if they are used as an input.
Array only_as_result(const Text& text, std::string_view first_line, const Array& integers);

// Titles and comments are skipped, so they must not change what the numbers mean.

/// Refuses a title such as "scaled by 1024", "in thousands" or "force (x 1e-3)".
void require_no_scale(const Text& text, std::string_view title);

/// In a single column, a line of # alone may be a cell that was too narrow for its number.
void require_no_hidden_cell(const Text& text);

/// Octave's `save` says in comments how its numbers make up an array, and may write several.
void require_plain_octave_save(const Text& text);

}  // namespace errbound::detail
