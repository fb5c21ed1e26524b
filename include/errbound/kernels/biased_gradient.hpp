#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/kernels/gradient.hpp>

namespace errbound::kernels {

/// `gradient` with one unpenalised bias for each class. The parameters are w, classes by features,
/// and then the biases; so is the result.
template <Real T>
std::vector<T> biased_gradient(std::span<const T> x, std::span<const int> y,
                               std::span<const T> parameters, T lambda) {
  const std::size_t features = y.empty() ? 0 : x.size() / y.size();
  if (features == 0 || x.size() % y.size() != 0 || parameters.size() % (features + 1) != 0) {
    throw Error("biased_gradient: the sizes of x, y and the parameters do not fit together");
  }
  const std::size_t classes = parameters.size() / (features + 1);
  const std::size_t weights = classes * features;
  // A bias is the weight of one more feature, which is always 1.
  std::vector<T> samples(y.size() * (features + 1), T(1));
  for (std::size_t i = 0; i < x.size(); ++i) samples[i + i / features] = x[i];
  const auto place = [&](std::size_t i) {
    return i < weights ? i + i / features : (i - weights) * (features + 1) + features;
  };
  std::vector<T> rows(parameters.size());
  for (std::size_t i = 0; i < parameters.size(); ++i) rows[place(i)] = parameters[i];
  const std::vector<T> loss = gradient<T>(samples, y, rows, T(0), Shift::by_maximum);
  std::vector<T> result;
  for (std::size_t i = 0; i < parameters.size(); ++i) {
    result.push_back(i < weights ? loss[place(i)] + lambda * parameters[i] : loss[place(i)]);
  }
  return result;
}

}  // namespace errbound::kernels
