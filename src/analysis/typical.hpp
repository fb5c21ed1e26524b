#pragma once

#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// A band around the first output's references that holds both outputs' bands.
TypicalBand joined_bands(const Output& first, const Output& second);

}  // namespace errbound::detail
