#pragma once

#include <cstdint>
#include <vector>

#include "scoreboard/recipe.hpp"

namespace errbound::scoreboard {

enum class Extent : std::uint8_t { full, slice };

/// The inputs of a run. Those of the slice are among those of the full run.
std::vector<Recipe> plan(std::uint64_t seed, Extent extent);

}  // namespace errbound::scoreboard
