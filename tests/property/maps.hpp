#pragma once

// Random steps of iterations.

#include <cstddef>
#include <vector>

#include "property/program.hpp"
#include "property/random.hpp"

namespace property {

/// The first nodes are the state, and `results` are the nodes of the next one.
struct Map {
  Program program;
  std::vector<std::size_t> results;
};

using Linear = std::vector<std::vector<double>>;

/// `gain` times a product of plane rotations.
Linear random_rotation(std::size_t size, double gain, Random& random);

/// A rotation or a diffusion, times `gain`, and often a little of something that is not linear.
Map random_map(double gain, Random& random);

struct Unrolled {
  Program program;
  std::vector<std::vector<std::size_t>> states;  ///< The nodes of the state after each step.
};

/// Unless it `stores` the state, a device may keep it in a wider format.
Unrolled unrolled(const Map& map, std::size_t steps, bool stores);

}  // namespace property
