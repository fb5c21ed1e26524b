#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace examples::gradient {

/// Softmax regression with an L2 penalty, at the weights w.
struct Problem {
  std::size_t samples = 0;
  std::size_t features = 0;
  std::size_t classes = 0;
  std::vector<float> x;         ///< Samples by features.
  std::vector<std::int32_t> y;  ///< Class numbers, from 0.
  std::vector<float> w;         ///< Classes by features.
  float lambda = 0;
};

}  // namespace examples::gradient
