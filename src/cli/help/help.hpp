#pragma once

// What is made from the program's options and its catalog of kernels.

#include <string>

#include <CLI/App.hpp>

namespace errbound::cli {

/// For bash.
std::string completion_script(const CLI::App& app);

/// In the format of man(7).
std::string manual_page(const CLI::App& app);

}  // namespace errbound::cli
