#pragma once

#include "bulk/softmax/rules.hpp"

namespace errbound::bulk::softmax {

/// Statistical: nothing here is a proof.
Bands band_of(const detail::Setting& setting, const Rules& rules, const Problem& problem);

}  // namespace errbound::bulk::softmax
