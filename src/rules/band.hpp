#pragma once

// The band's model, for single numbers.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <span>

#include "rules/rounding.hpp"

namespace errbound::detail {

/// Up to this many terms, a chain of additions has no drift.
inline constexpr std::uint64_t short_chain = 8;
inline constexpr double drift_share = 0.3;
/// This share of a function's limit is common to all calls, as an approximation's bias is. As much
/// again is each argument's own.
inline constexpr double limit_share = 0.25;
/// An exponential near 1 is taken to have a bias of so many gaps, not of its whole limit.
inline constexpr double rescaling_bias = 1.0 / 16;
/// How far a device may plausibly be from the reference, in standard deviations.
inline constexpr double plausible_deviations = 12;

/// The standard deviation of some roundings at an unknown scale, as a share of the value.
inline double rounding_noise(const Model& model, std::uint64_t roundings) {
  return model.format.epsilon / 5 * std::sqrt(static_cast<double>(roundings));
}

/// The one whose errors are typically the largest. There must be one.
inline const TensorCore& coarsest(std::span<const TensorCore> cores) {
  return *std::min_element(cores.begin(), cores.end(), [](const auto& a, const auto& b) {
    return a.fraction_bits < b.fraction_bits;
  });
}

namespace band {

using Real = double;
using std::abs, std::copysign, std::max, std::min, std::sqrt;
inline double where(bool condition, double a, double b) { return condition ? a : b; }

#include "rules/band-inl.hpp"

}  // namespace band

using band::gap_at;

}  // namespace errbound::detail
