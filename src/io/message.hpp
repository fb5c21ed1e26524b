#pragma once

#include <cstddef>
#include <string>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// One line of valid UTF-8: other bytes become '?'.
ERRBOUND_API std::string printable(std::string_view text);

/// Printable, in quotation marks, and cut short if it is long.
ERRBOUND_API std::string quote(std::string_view text, std::size_t limit = 40);

/// "1 field" or "3 fields".
std::string counted(std::size_t count, const std::string& noun);

}  // namespace errbound::detail
