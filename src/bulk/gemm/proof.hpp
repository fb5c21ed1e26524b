#pragma once

#include "bulk/gemm/totals.hpp"

namespace errbound::bulk::gemm {

/// Whether the running session's arithmetic, with this alpha, is within the proof's scope.
bool can_prove(const Problem& problem);

detail::Evaluation prove(const Factors& factors, const Totals& totals,
                         const detail::Setting& setting, Format output);

}  // namespace errbound::bulk::gemm
