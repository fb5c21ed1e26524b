#pragma once

#include <cstdint>
#include <vector>

#include "cli/sweep/plan.hpp"

namespace errbound::cli {

/// Uniform in the input's range, row-major, and rounded to the format unless they are whole. Users
/// rebuild these from the recipe in docs/tables.md, so it must never change.
std::vector<double> draw_input(const OpenInput& input, std::uint64_t seed, std::size_t count,
                               Format format);

}  // namespace errbound::cli
