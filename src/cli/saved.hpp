#pragma once

#include <string>
#include <vector>

#include "cli/options.hpp"

namespace errbound::cli {

/// What only `bound` and `check` take.
struct SavedOptions {
  std::string table;
  std::string name;
  std::vector<std::string> inputs;
};

int bound_command(const Options& options, const SavedOptions& saved);
int check_command(const Options& options, const SavedOptions& saved);

}  // namespace errbound::cli
