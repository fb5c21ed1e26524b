#pragma once

#include <filesystem>
#include <optional>
#include <vector>

#include "scoreboard/library.hpp"
#include "scoreboard/record.hpp"

namespace errbound::scoreboard {

struct Rules {
  std::vector<Library> libraries;
  /// Where the files of misjudged results stay.
  std::optional<std::filesystem::path> keep{};
  bool seeks_causes = false;
};

/// Judges every right result on one input, and every wrong one that counts. There are none if the
/// true answer is all zeros or overflows.
std::vector<Record> contest(const Recipe& recipe, const Rules& rules);

}  // namespace errbound::scoreboard
