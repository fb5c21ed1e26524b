#pragma once

// The constants of `heat_step`, as a device may compute them.

#include <cstddef>
#include <optional>

#include "bulk/grids/bound_steps.hpp"
#include "rules/double_double.hpp"

namespace errbound::bulk::grids {

/// The reference takes the scalars as the format holds them.
detail::DoubleDouble real_outer_weight(const detail::Model& model, double alpha, double dt);

/// Nothing unless all weights are well above zero, and the division has a limit.
std::optional<HeatFactors> heat_factors(const detail::Model& model, const Allowances& allowed,
                                        std::size_t width, double alpha, double dt);

}  // namespace errbound::bulk::grids
