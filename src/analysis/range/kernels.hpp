#pragma once

// The built-in kernels that have a proof for every input in a range. Each bound holds for every
// element of the result, as it is stored, and for any batch.

#include <cstdint>
#include <span>

#include "analysis/range/deviation.hpp"

namespace errbound::detail {

ERRBOUND_API Deviation sum_in_range(const Arithmetic& arithmetic, Formats declared, InputRange x,
                                    std::uint64_t terms);

ERRBOUND_API Deviation scan_in_range(const Arithmetic& arithmetic, Formats declared, InputRange x,
                                     std::uint64_t terms);

/// Also each element of a matrix product.
ERRBOUND_API Deviation dot_in_range(const Arithmetic& arithmetic, Formats declared, InputRange a,
                                    InputRange b, std::uint64_t terms);

/// For a grid of any size. The weights are finite values of the storage format.
ERRBOUND_API Deviation stencil_in_range(const Arithmetic& arithmetic, Formats declared,
                                        InputRange x, std::span<const double> weights,
                                        std::uint64_t steps);

}  // namespace errbound::detail
