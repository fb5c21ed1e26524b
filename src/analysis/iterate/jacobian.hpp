#pragma once

#include <array>
#include <cstddef>
#include <span>
#include <vector>

#include "number/tape.hpp"

namespace errbound::detail {

/// One step's effect on the deviations of the state: each new one is its row's weighted sum of the
/// old ones, plus a number of size at most its remainder.
using Jacobian = std::vector<Expansion>;

/// The most that the weighted sum reaches, if each element is within its radius.
inline Upper weighted_size(std::span<const Slope> slopes, std::span<const double> radii) {
  Upper total;
  for (const Slope& slope : slopes) total += Upper::size_of(slope.weight) * radii[slope.index];
  return total;
}

/// Sets `result` to the weighted sum of a matrix's rows, which are as long as it is.
inline void combine_rows(std::span<const Slope> slopes, std::span<const double> matrix,
                         std::span<double> result) {
  // A block of fixed size stays in vector registers.
  constexpr std::size_t block = 8;
  const std::size_t width = result.size();
  std::size_t j = 0;
  for (; j + block <= width; j += block) {
    std::array<double, block> sums{};
    for (const Slope& slope : slopes) {
      const double* row = &matrix[slope.index * width + j];
#pragma GCC unroll 8
      for (std::size_t k = 0; k < block; ++k) sums[k] += slope.weight * row[k];
    }
    for (std::size_t k = 0; k < block; ++k) result[j + k] = sums[k];
  }
  for (; j < width; ++j) {
    result[j] = 0;
    for (const Slope& slope : slopes) result[j] += slope.weight * matrix[slope.index * width + j];
  }
}

}  // namespace errbound::detail
