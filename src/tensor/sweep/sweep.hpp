#pragma once

#include <cstddef>
#include <functional>

#include "tensor/sweep/layout.hpp"

namespace errbound::detail::sweep {

/// Carries out a step, counted from 0, on the cells from `begin` to `end`. Even steps read one copy
/// of the state and write the other, and odd steps the reverse. It is called in the default modes.
using Advance = std::function<void(std::size_t step, std::size_t begin, std::size_t end)>;

/// Takes each cell through each step once, in threads, and through several steps while it is in the
/// cache. `cell_bytes` counts both copies.
void sweep(const Layout& layout, std::size_t cell_bytes, std::size_t steps, const Advance& advance);

/// Work on single cells is shared out in blocks of this many, whatever the number of threads.
inline constexpr std::size_t block_cells = 1 << 14;

/// In threads, and in the default modes.
void for_each_block(std::size_t cells,
                    const std::function<void(std::size_t begin, std::size_t end)>& work);

}  // namespace errbound::detail::sweep
