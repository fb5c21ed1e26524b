#pragma once

// The figures of a row, from a bound.

#include <errbound/verify/tolerance.hpp>

#include "analysis/range/deviation.hpp"
#include "cli/sweep/sweep.hpp"

namespace errbound::cli {

void set_figures(SweepRow& row, const detail::Deviation& deviation);
void set_figures(SweepRow& row, const Output& output, bool undecided_branch);

}  // namespace errbound::cli
