#pragma once

#include "bulk/gemm/factors.hpp"

namespace errbound::bulk::gemm {

/// In the running session. Nothing here is a proof.
Bands typical_bands(const Factors& factors, const Output& proven);

}  // namespace errbound::bulk::gemm
