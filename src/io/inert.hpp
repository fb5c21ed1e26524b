#pragma once

#include <string>
#include <string_view>

namespace errbound::detail {

/// One line that can only be read: what a terminal would obey, what would reverse the text around
/// it, and what is not UTF-8 becomes '?'.
std::string inert(std::string_view text);

}  // namespace errbound::detail
