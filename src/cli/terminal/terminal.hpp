#pragma once

#include <functional>
#include <string>
#include <string_view>

namespace errbound::cli {

/// Does the work with std::cout and std::cerr fitted to a terminal, where they lead to one: colour,
/// a progress bar, and no control characters from a user's text. Pipes and files get the same bytes
/// as without it.
int in_terminal(const std::function<int()>& work);

/// One line of the program's text, with colour on a verdict at its start or on a row's label.
/// Colour only repeats what the words say.
std::string highlighted(std::string_view line);

}  // namespace errbound::cli
