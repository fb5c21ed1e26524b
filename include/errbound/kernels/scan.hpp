#pragma once

#include <span>
#include <vector>

#include <errbound/tensor/linear.hpp>

namespace errbound::kernels {

/// The inclusive prefix sums. The declared order is that of each one of them.
template <Real T>
std::vector<T> scan(std::span<const T> x) {
  return cumsum(Tensor<T>(x, {x.size()})).elements();
}

}  // namespace errbound::kernels
