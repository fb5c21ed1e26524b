#pragma once

#include <concepts>
#include <cstddef>
#include <random>
#include <vector>

namespace errbound::test {

template <std::floating_point F>
std::vector<F> uniform(std::size_t size, double lo, double hi, unsigned seed) {
  std::mt19937_64 random(seed);
  std::uniform_real_distribution<double> distribution(lo, hi);
  std::vector<F> values(size);
  for (F& value : values) value = static_cast<F>(distribution(random));
  return values;
}

}  // namespace errbound::test
