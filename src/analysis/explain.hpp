#pragma once

// The words that go with a tolerance.

#include <cstdint>
#include <string>
#include <vector>

#include <errbound/number/session.hpp>
#include <errbound/verify/tolerance.hpp>

#include "rules/flags.hpp"

namespace errbound::detail {

/// Below this, an order changes the bound too little to be worth declaring.
inline constexpr std::uint64_t long_sum = 64;

std::string describe(const Arithmetic& arithmetic, Formats declared,
                     const std::vector<Output>& outputs);

/// Why some bounds are infinite or admit NaN.
std::vector<std::string> notes_for(Flags flags, const Profile& profile);
std::vector<std::string> caveats_for(const Profile& profile);
std::vector<std::string> advice_for(const Findings& findings);

}  // namespace errbound::detail
