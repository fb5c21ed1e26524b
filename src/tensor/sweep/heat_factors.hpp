#pragma once

// The constants of `heat_step`, as a device may compute them.

#include <cstddef>
#include <optional>

#include "rules/double_double.hpp"
#include "tensor/sweep/bound_steps.hpp"

namespace errbound::detail::sweep {

/// The reference takes the scalars as the format holds them.
DoubleDouble real_outer_weight(const Model& model, double alpha, double dt);

/// Nothing unless all weights are well above zero, and the division has a limit.
std::optional<HeatFactors> heat_factors(const Model& model, const Allowances& allowed,
                                        std::size_t width, double alpha, double dt);

}  // namespace errbound::detail::sweep
