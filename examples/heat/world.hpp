#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace examples::heat {

/// The values of errbound::kernels::Cell, which the fast kernels share.
enum Flag : std::uint8_t { free_cell, fixed_cell, insulator };

/// A row-major grid with no free cell on its border, and how far to advance it.
struct World {
  std::size_t height = 0;
  std::size_t width = 0;
  std::vector<std::uint8_t> flags;
  std::vector<float> state;
  float alpha = 0;
  float dt = 0;
  std::size_t steps = 0;
};

}  // namespace examples::heat
