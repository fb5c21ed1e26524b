#pragma once

#include <string>
#include <string_view>

namespace errbound::cli {

/// One line of the program's text, with colour on a verdict at its start or on a row's label.
/// Colour only repeats what the words say.
std::string highlighted(std::string_view line);

}  // namespace errbound::cli
