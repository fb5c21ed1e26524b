#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace examples {

/// Pseudo-random floats in [0, 1). Unlike those of <random>'s distributions, they are the same on
/// every machine.
inline std::vector<float> uniform(std::size_t size, std::uint64_t seed) {
  std::vector<float> values(size);
  for (float& value : values) {
    seed = seed * 6364136223846793005U + 1442695040888963407U;  // Knuth's MMIX generator.
    value = static_cast<float>(seed >> 40) * 0x1p-24f;
  }
  return values;
}

}  // namespace examples
