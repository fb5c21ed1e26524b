#pragma once

#include <cstddef>

#include "io/row.hpp"
#include "io/text.hpp"

namespace errbound::detail {

/// A heading is skipped, so it must not be a row of data with a mistake in it.
/// `columns` is 0 above brackets.
void require_headings(const Text& text, const Fields& headings, char separator,
                      std::size_t columns);

/// Every field must be a number, and its commas and points must have only one reading.
void require_numbers(const Text& text, const Fields& fields, char separator, std::size_t columns);

}  // namespace errbound::detail
