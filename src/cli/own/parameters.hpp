#pragma once

#include <vector>

#include <errbound/command_line/routines.hpp>

namespace errbound::cli {

/// What the command line of a user's kernel takes, each once and with its help: the arguments but
/// for the outputs, and the counts that are only extents. Throws Error if they contradict
/// themselves.
std::vector<detail::Declaration> parameters_of(const detail::Definition& kernel);

}  // namespace errbound::cli
