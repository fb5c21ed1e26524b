#pragma once

#include <vector>

#include "heat/world.hpp"

namespace examples::heat {

struct SimdResult {
  std::vector<float> state;
  const char* target;  ///< The instruction set that Highway chose.
};

SimdResult simd(const World& world);

}  // namespace examples::heat
