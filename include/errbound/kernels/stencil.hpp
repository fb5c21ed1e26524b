#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/tensor/windows.hpp>

namespace errbound::kernels {

/// `errbound::stencil`, on one grid.
template <Real T>
std::vector<T> stencil(std::span<const T> start, Extents grid, std::span<const T> weights,
                       Extents window, std::size_t steps) {
  if (start.size() != grid[0] * grid[1] * grid[2] ||
      weights.size() != window[0] * window[1] * window[2]) {
    throw Error("stencil: the extents do not fit the arrays");
  }
  return errbound::stencil(Tensor<T>(start, {grid.begin(), grid.end()}),
                           Tensor<T>(weights, {window.begin(), window.end()}), steps)
      .elements();
}

}  // namespace errbound::kernels
