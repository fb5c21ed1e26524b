#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cli/options.hpp"

namespace errbound::cli {

/// What only `table` takes, as typed.
struct SweepOptions {
  std::string sizes = "16,256,4096";
  std::vector<std::string> ranges;
  std::vector<std::string> shapes;
  std::optional<std::string> seed;
  std::optional<std::string> form;
  std::optional<std::string> input_directory;
  std::string name;
};

int table_command(const Options& options, const SweepOptions& sweep);

}  // namespace errbound::cli
