#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <errbound/attributes.hpp>
#include <errbound/error.hpp>
#include <errbound/verify/text.hpp>

namespace errbound::detail {

/// One line of valid UTF-8: other bytes become '?'.
ERRBOUND_API std::string printable(std::string_view text);

/// One line that can only be read: what a terminal would obey, what would reverse the text around
/// it, and what is not UTF-8 becomes '?'.
ERRBOUND_API std::string inert(std::string_view text);

/// Printable, in quotation marks, and cut short if it is long.
ERRBOUND_API std::string quote(std::string_view text, std::size_t limit = 40);

/// What the JSON library found wrong, without the number of its exception.
inline std::string json_fault(std::string_view what) {
  return printable(what.substr(what.find(' ') + 1, 300));
}

}  // namespace errbound::detail
