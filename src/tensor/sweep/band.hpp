#pragma once

// The typical band, from sixteen real runs. This is a statistical model, and proves nothing.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <functional>
#include <span>

#include "tensor/sweep/run_steps.hpp"
#include "tensor/sweep/stretch.hpp"

namespace errbound::detail::sweep {

struct Bands {
  std::vector<Band> elements;
  PerRun squares{};  ///< See SampleRules::store.
};

template <std::floating_point T>
using RunStep = std::function<void(const Finish<T>&, const Slice<T>&)>;

template <std::floating_point T>
struct RunStepping {
  /// The step of one run, whose state is the real one times its density; see sample_rounding.hpp.
  std::function<RunStep<T>(std::size_t run)> step_of;
  /// In each step, of the errors that no run carries out. It is relative, and in epsilons squared.
  double variance = 0;
  double floor = 0;  ///< What underflow and flushing may do in one step.
};

/// As in sample_chains.hpp, 1/24 of a squared gap. On average that is half a squared epsilon.
inline constexpr double variance_of_addition = 1.0 / 48;

/// The most that a device loses in one step. The runs do not follow it there. `gain` is the total
/// of the weights' sizes, by which a cell that is flushed as it is loaded counts.
inline double floor_in_runs(const Allowances& allowed, double gain = 1) {
  if (!allowed.memory) return allowed.floor / allowed.scale;
  // The runs flush, so they do not round to a memory's gaps that are subnormal, as bf16 has.
  const double normal = allowed.operations.least_normal;
  const double unseen = allowed.memory->least_gap < normal ? normal : 0;
  return (allowed.floor + std::max(gain, 1.0) * std::max(allowed.memory->flush_below, unseen)) /
         allowed.scale;
}

/// T is the format of the operations.
template <std::floating_point T>
Bands band_of(const Setting& setting, const Stretch& stretch, const Layout& layout,
              const RunStepping<T>& stepping, const Output& proven);

/// The order in which a run adds the terms. Half the runs start from the largest weight, which errs
/// most of the usual orders; the others go forward or backward.
inline void order_for_run(std::span<Tap> taps, std::size_t run) {
  const std::size_t choice = (run + run / 4) % 4;
  if (choice >= 2) std::reverse(taps.begin(), taps.end());
  if (choice % 2 == 0) {
    std::stable_sort(taps.begin(), taps.end(), [](const Tap& a, const Tap& b) {
      return std::fabs(a.weight) > std::fabs(b.weight);
    });
  }
}

}  // namespace errbound::detail::sweep
