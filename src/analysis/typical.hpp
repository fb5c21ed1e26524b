#pragma once

#include <vector>

#include <errbound/number/sample.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// The bands with their limits, for an output of which so many elements are not exact.
ERRBOUND_API TypicalBand typical_band(std::vector<Band> bands, const PerRun& squares,
                                      std::size_t inexact);

/// The bands lie around the output's references. `squares` is that of SampleRules::store.
void set_typical_band(Output& output, std::vector<Band> bands, const PerRun& squares);

/// A band around the first output's references that holds both outputs' bands.
TypicalBand joined_bands(const Output& first, const Output& second);

}  // namespace errbound::detail
