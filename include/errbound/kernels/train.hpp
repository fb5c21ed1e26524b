#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/kernels/gradient.hpp>

namespace errbound::kernels {

/// One step of gradient descent on the objective of `gradient`: w - rate * gradient.
template <Real T>
std::vector<T> train_step(std::span<const T> w, std::span<const T> x, std::span<const int> y,
                          T lambda, T rate, Shift shift) {
  std::vector<T> next = gradient(x, y, w, lambda, shift);
  for (std::size_t i = 0; i < next.size(); ++i) next[i] = w[i] - rate * next[i];
  return next;
}

/// The weights, classes by features, after so many steps from zero. To bound them, give
/// `train_step` to `iterate`: the bound of `analyze` on this loop explodes.
template <Real T>
std::vector<T> train(std::span<const T> x, std::span<const int> y, std::size_t classes, T lambda,
                     T rate, std::size_t steps, Shift shift) {
  using namespace math;
  if (y.empty()) throw Error("train: there are no samples");
  std::vector<T> w(classes * (x.size() / y.size()), T(0));
  for (std::size_t step = 0; step < steps; ++step) {
    w = train_step<T>(w, x, y, lambda, rate, shift);
    // The last step is stored in the output's format.
    if (step + 1 == steps) break;
    for (T& weight : w) weight = stored(weight);
  }
  return w;
}

}  // namespace errbound::kernels
