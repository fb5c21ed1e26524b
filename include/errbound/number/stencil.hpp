#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>
#include <utility>
#include <vector>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/range_families.hpp>
#include <errbound/number/sum.hpp>

namespace errbound {
namespace kernels {

/// Depth, height and width. A grid of fewer dimensions has leading ones.
using Extents = std::array<std::size_t, 3>;

}  // namespace kernels

namespace detail {

/// The flat indices, in a row-major grid, of the box of `size` cells that starts at `corner`.
inline std::vector<std::size_t> box_indices(kernels::Extents grid, kernels::Extents corner,
                                            kernels::Extents size) {
  std::vector<std::size_t> indices;
  for (std::size_t z = corner[0]; z < corner[0] + size[0]; ++z) {
    for (std::size_t y = corner[1]; y < corner[1] + size[1]; ++y) {
      for (std::size_t x = corner[2]; x < corner[2] + size[2]; ++x) {
        indices.push_back((z * grid[1] + y) * grid[2] + x);
      }
    }
  }
  return indices;
}

/// In each step a cell becomes the weighted sum of the window centred on it. The weights are not
/// flipped. Cells whose window would leave the grid keep their value.
template <Real T>
std::vector<T> swept(std::span<const T> start, kernels::Extents grid, std::span<const T> weights,
                     kernels::Extents window, std::size_t steps) {
  using namespace math;
  kernels::Extents inner{};
  for (std::size_t axis = 0; axis < inner.size(); ++axis)
    inner[axis] = grid[axis] - window[axis] + 1;
  const std::vector<std::size_t> corners = box_indices(grid, {}, inner);
  const std::vector<std::size_t> offsets = box_indices(grid, {}, window);
  std::vector<bool> is_zero;
  for (const T& weight : weights) is_zero.push_back(is_always(weight == 0));
  std::vector<T> state(start.begin(), start.end());
  std::vector<T> next = state;
  for (std::size_t step = 0; step < steps; ++step) {
    for (const std::size_t corner : corners) {
      const auto term = [&](std::size_t i) {
        // A kernel may leave a zero weight out, and then a NaN under it has no effect.
        const T product = weights[i] * state[corner + offsets[i]];
        return is_zero[i] ? either(T(0), product) : product;
      };
      const T total = errbound::sum(weights.size(), term);
      // The last step is stored in the output's format.
      next[corner + offsets[offsets.size() / 2]] = step + 1 < steps ? stored(total) : total;
    }
    std::swap(state, next);
  }
  return state;
}

/// `step(any)` computes one cell, where each call of `any` gives some cell of the last step.
///
/// Claim: by induction over the steps, one value stands for every cell of any grid, since each
/// either takes that step or keeps its first value.
template <RangedType T, std::invocable<std::function<T()>> Step>
T any_cell_after(const T& start, std::size_t steps, const Step& step) {
  const auto after = [&](const T& cell) { return step([&] { return one_of(cell, cell); }); };
  T cell = one_of(start, start);
  if (steps > 1) {
    const T next = one_of(start, math::stored(after(cell)));
    cell = by_rule<T>(RangeRules::iterated, cell, next, steps - 2);
  }
  return steps == 0 ? cell : one_of(start, after(cell));
}

template <RangedType T>
T swept(const T& start, std::span<const T> weights, std::size_t steps) {
  return any_cell_after(start, steps, [&](const auto& any) {
    return errbound::sum(weights.size(), [&](std::size_t i) { return weights[i] * any(); });
  });
}

}  // namespace detail
}  // namespace errbound
