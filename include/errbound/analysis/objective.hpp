#pragma once

// What `certify` is told: the problem, the solver's result and the accuracy.

#include <concepts>
#include <cstddef>
#include <ranges>
#include <vector>

#include <errbound/arithmetic/format.hpp>
#include <errbound/number/literal.hpp>
#include <errbound/verify/printed.hpp>

namespace errbound {

/// The problem: minimise f(w, b) + l1 |w|_1 over the weights w and the biases b.
/// The proof rests on these claims, and on f being differentiable everywhere.
struct Objective {
  /// A positive mu such that f - mu |w|^2 / 2 is convex in w and b together.
  /// For a convex loss plus lambda |w|^2 / 2, it is lambda.
  double strong_convexity = 0;
  double l1 = 0;
  /// How many parameters, after the weights, have neither penalty.
  std::size_t biases = 0;
  /// Adding one number to all the biases leaves f as it is, as in a softmax.
  bool shift_invariant = false;
};

namespace detail {

template <class V>
concept Coordinate = StorageType<V> || std::same_as<V, Printed>;

template <class R>
concept Coordinates =
    std::ranges::input_range<const R> && Coordinate<std::ranges::range_value_t<R>>;

}  // namespace detail

/// A solver's result. A range of weights converts to one; `{weights, biases}` gives the biases too.
/// For a `Printed`, the certificate holds for every value between its ends.
class Solution {
 public:
  template <detail::Coordinates W>
  Solution(const W& weights) : weights_(copy(weights)) {}
  template <detail::Coordinates W, detail::Coordinates B>
  Solution(const W& weights, const B& biases) : weights_(copy(weights)), biases_(copy(biases)) {}

  const std::vector<Printed>& weights() const { return weights_; }
  const std::vector<Printed>& biases() const { return biases_; }

 private:
  template <detail::Coordinates R>
  static std::vector<Printed> copy(const R& range) {
    std::vector<Printed> values;
    for (const auto& value : range) {
      if constexpr (std::same_as<std::ranges::range_value_t<R>, Printed>) {
        values.push_back(value);
      } else {
        const double exact = detail::widen(value);
        values.push_back({exact, exact, exact});
      }
    }
    return values;
  }

  std::vector<Printed> weights_;
  std::vector<Printed> biases_;
};

/// The distance from the optimum that is asked for. A number converts to one.
struct Demand {
  static constexpr std::size_t default_search = 10'000;

  Demand(double largest_distance, std::size_t search_evaluations = default_search)
      : accuracy(largest_distance), search(search_evaluations) {}

  double accuracy;
  /// The most gradients to spend on finding weights nearer to the optimum, which tighten the
  /// certificate. With 0, the proof starts from the result's own weights.
  std::size_t search;
};

}  // namespace errbound
