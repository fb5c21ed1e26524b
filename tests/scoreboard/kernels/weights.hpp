#pragma once

#include <algorithm>
#include <concepts>
#include <span>

#include "scoreboard/machine.hpp"

namespace errbound::scoreboard {

/// Replaces each score by exp(score - maximum), and returns their sum.
template <std::floating_point F>
F exponentiate(std::span<F> scores, Machine<F>& machine) {
  const F largest =
      machine.has(Bug::unshifted_exp) ? 0 : *std::max_element(scores.begin(), scores.end());
  for (F& score : scores) score = machine.exp(score - largest);
  return machine.sum(scores.data(), scores.size());
}

/// The running maximum of an online softmax.
template <std::floating_point F>
class RunningMaximum {
 public:
  explicit RunningMaximum(F first) : value_(first) {}

  F value() const { return value_; }

  /// Takes in a block of scores, and returns the factor for what was summed before it.
  F raise(std::span<const F> block, const Machine<F>& machine) {
    const F old = value_;
    value_ = std::max(old, *std::max_element(block.begin(), block.end()));
    return machine.exp(old - value_);
  }

 private:
  F value_;
};

}  // namespace errbound::scoreboard
