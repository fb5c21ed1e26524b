#pragma once

// The words that go with a tolerance.

#include <string>
#include <vector>

#include <errbound/number/session.hpp>
#include <errbound/verify/tolerance.hpp>

#include "number/flags.hpp"

namespace errbound::detail {

std::string describe(const Arithmetic& arithmetic, Formats declared,
                     const std::vector<Output>& outputs);

/// Why some bounds are infinite or admit NaN.
std::vector<std::string> notes_for(Flags flags, const Profile& profile);
std::vector<std::string> caveats_for(const Profile& profile);
std::vector<std::string> advice_for(const Findings& findings);

}  // namespace errbound::detail
