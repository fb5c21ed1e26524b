#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/dot.hpp>
#include <errbound/number/math.hpp>

namespace errbound::kernels {

/// Whether a softmax first subtracts the largest value. The two are different formulas.
enum class Shift : std::uint8_t { none, by_maximum };

template <Real T>
void softmax_in_place(std::span<T> values, Shift shift) {
  using namespace math;
  if (values.empty()) return;
  T largest = values[0];
  for (const T& value : values) largest = max(largest, value);
  T total = 0;
  for (T& value : values) {
    value = exp(shift == Shift::by_maximum ? value - largest : value);
    total += value;
  }
  for (T& value : values) value /= total;
}

/// The gradient in w of the mean softmax cross-entropy plus lambda |w|^2 / 2.
/// x is samples by features, w is classes by features, and y holds class numbers from 0.
/// The declared order is that of the sums over the samples.
template <Real T>
std::vector<T> gradient(std::span<const T> x, std::span<const int> y, std::span<const T> w,
                        T lambda, Shift shift) {
  const std::size_t samples = y.size();
  const std::size_t features = samples == 0 ? 0 : x.size() / samples;
  if (features == 0 || x.size() % samples != 0 || w.size() % features != 0) {
    throw Error("gradient: the sizes of x, y and w do not fit together");
  }
  const std::size_t classes = w.size() / features;
  std::vector<T> residuals(samples * classes);
  for (std::size_t i = 0; i < samples; ++i) {
    if (y[i] < 0 || static_cast<std::size_t>(y[i]) >= classes) {
      throw Error("gradient: y[" + std::to_string(i) + "] is " + std::to_string(y[i]) +
                  ", but w has " + std::to_string(classes) + " classes, numbered from 0");
    }
    const std::span<T> row(&residuals[i * classes], classes);
    for (std::size_t k = 0; k < classes; ++k) {
      row[k] = errbound::dot(x.subspan(i * features, features), w.subspan(k * features, features),
                             Order::any());
    }
    softmax_in_place(row, shift);
    row[static_cast<std::size_t>(y[i])] -= 1;
  }
  std::vector<T> result;
  for (std::size_t i = 0; i < w.size(); ++i) {
    const T total = errbound::dot(strided(&residuals[i / features], samples, classes),
                                  strided(&x[i % features], samples, features));
    result.push_back(total / static_cast<T>(samples) + lambda * w[i]);
  }
  return result;
}

}  // namespace errbound::kernels
