#pragma once

#include <cstddef>
#include <string_view>

#include "io/text.hpp"

namespace errbound::detail {

/// The separator of the first row of data. A space stands for any run of blanks.
char separator_of(std::string_view row, std::string_view later_rows);

/// A line's fields, without their quotation marks and without the empty ones at either end.
struct TextRow {
  TextRow(std::string_view text, char separator);

  std::string_view line;
  Fields fields;
  std::size_t empty_before = 0;
  std::size_t empty_after = 0;
};

}  // namespace errbound::detail
