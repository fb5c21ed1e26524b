#pragma once

#include <string_view>

namespace errbound::detail {

/// Turns mapping on. If a mapped file is then cut short, the program says so and exits.
void map_large_files(std::string_view program, int exit_code);

}  // namespace errbound::detail
