#pragma once

// One step of a simulated run, in the host's own float or double. Nothing here is a proof.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include "tensor/sweep/bound_steps.hpp"

namespace errbound::detail::sweep {

/// What becomes of each value that a run computes.
template <std::floating_point T>
struct Finish {
  /// The width of a uniform relative error, which the value and the seed decide.
  T noise = 0;
  std::uint32_t seed = 0;
  bool fuses = false;    ///< If the host can.
  T memory_epsilon = 0;  ///< Zero unless the value is stored in a narrower format.
  T memory_least_gap = 0;
  bool memory_truncates = false;
};

template <std::floating_point T>
struct HeatRun {
  std::array<std::ptrdiff_t, 5> offsets{};
  std::array<T, 5> weights{};
  ByKind<T> reciprocals{};
  T hottest = 1;
};

/// The terms are added in the order given.
void run_step(std::span<const Tap> taps, const Finish<float>& finish, const Slice<float>& slice);
void run_step(std::span<const Tap> taps, const Finish<double>& finish, const Slice<double>& slice);
void run_step(const HeatRun<float>& run, const Finish<float>& finish, const Slice<float>& slice);
void run_step(const HeatRun<double>& run, const Finish<double>& finish, const Slice<double>& slice);

}  // namespace errbound::detail::sweep
