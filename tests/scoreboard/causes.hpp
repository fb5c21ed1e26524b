#pragma once

#include <cstdint>
#include <span>
#include <string>

#include "scoreboard/bug.hpp"

namespace errbound::scoreboard {

/// What a report says of a planted bug. Where the bad elements lie is no cause.
enum class Diagnosis : std::uint8_t { planted, planted_and_other, other, none };

Diagnosis diagnosis(Bug bug, std::span<const std::string> causes);

/// Whether errbound has words for this bug at all.
bool can_be_named(Bug bug);

}  // namespace errbound::scoreboard
