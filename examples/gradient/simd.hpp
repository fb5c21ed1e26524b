#pragma once

#include <cstddef>
#include <vector>

#include "gradient/problem.hpp"

namespace examples::gradient {

struct SimdResult {
  std::vector<float> gradient;
  std::size_t lanes;   ///< Of the sums over the samples.
  const char* target;  ///< The instruction set that Highway chose.
};

/// Only the first `summed` samples enter the sums; any number but all of them is the planted bug.
SimdResult simd(const Problem& problem, std::size_t summed);

}  // namespace examples::gradient
