#pragma once

#include <cstddef>
#include <span>

namespace examples::dot {

struct SimdResult {
  float value;
  std::size_t accumulators;  ///< Strided, so the order is lanes=accumulators.
  const char* target;        ///< The instruction set that Highway chose.
};

SimdResult simd(std::span<const float> a, std::span<const float> b);

}  // namespace examples::dot
