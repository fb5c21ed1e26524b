#pragma once

#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

#include <errbound/tensor/linear.hpp>

namespace errbound::kernels {

/// Whether a softmax first subtracts the largest value. The two are different formulas.
enum class Shift : std::uint8_t { none, by_maximum };

/// The gradient in w of the mean softmax cross-entropy plus lambda |w|^2 / 2.
/// x is samples by features, w is classes by features, and y holds class numbers from 0.
/// The declared order is that of the sums over the samples.
template <Real T>
Tensor<T> gradient(const Tensor<T>& x, std::span<const int> y, const Tensor<T>& w,
                   const std::type_identity_t<T>& lambda, Shift shift) {
  Tensor<T> scores = matmul(x, transpose(w), Order::any());
  const std::size_t classes = detail::last_extent(scores.shape());
  std::vector<bool> is_label(y.size() * classes);
  for (std::size_t i = 0; i < y.size(); ++i) {
    if (y[i] < 0 || static_cast<std::size_t>(y[i]) >= classes) {
      throw Error("gradient: y[" + std::to_string(i) + "] is " + std::to_string(y[i]) +
                  ", but w has " + std::to_string(classes) + " classes, numbered from 0");
    }
    is_label[i * classes + static_cast<std::size_t>(y[i])] = true;
  }
  if (shift == Shift::by_maximum) scores -= amax(scores, keepdims());
  const Tensor<T> weights = exp(scores);
  const Order order = detail::ambient_order<T>();
  const Tensor<T> p =
      weights / sum(weights, keepdims(), order == Order::source() ? order : Order::any());
  const Tensor<T> labels = gather(Tensor<T>(std::vector<T>{0, 1}, {2}), is_label);
  return matmul(transpose(p - reshape(labels, p.shape())), x) / y.size() + lambda * w;
}

template <Real T>
std::vector<T> gradient(std::span<const T> x, std::span<const int> y, std::span<const T> w,
                        T lambda, Shift shift) {
  const std::size_t features = y.empty() ? 0 : x.size() / y.size();
  if (features == 0 || x.size() % y.size() != 0 || w.size() % features != 0) {
    throw Error("gradient: the sizes of x, y and w do not fit together");
  }
  return gradient(Tensor<T>(x, {y.size(), features}), y,
                  Tensor<T>(w, {w.size() / features, features}), lambda, shift)
      .elements();
}

}  // namespace errbound::kernels
