#pragma once

// What one run of an iteration has proven.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <errbound/analysis/iterate.hpp>
#include <errbound/verify/element_needs.hpp>
#include <errbound/verify/mean_square.hpp>

#include "rules/flags.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {

/// How good the bounds on one state are.
struct Health {
  Health(std::span<const double> references, std::span<const double> radii) {
    std::size_t inexact = 0;
    MeanSquare of_inexact;
    for (std::size_t i = 0; i < radii.size(); ++i) {
      const bool finite = radii[i] < infinity;
      is_finite = is_finite && finite;
      if (finite) widest = std::max(widest, radii[i]);
      if (std::isfinite(references[i])) largest = std::max(largest, std::fabs(references[i]));
      inexact += radii[i] != 0 ? 1 : 0;
      if (radii[i] != 0 && std::isfinite(references[i])) of_inexact.add(references[i]);
    }
    const double rms = of_inexact.root();
    const auto is_blind = [rms](double radius) { return radius != 0 && !(radius < rms / 4); };
    has_power = detail::has_power(std::ranges::count_if(radii, is_blind), inexact);
  }

  /// Of all the radii.
  double worst() const { return is_finite ? widest : HUGE_VAL; }

  bool has_power = true;  ///< Nine radii in ten are below a quarter of the RMS.
  bool is_finite = true;
  double widest = 0;   ///< Of the finite radii.
  double largest = 0;  ///< Of the finite references.
};

/// How long a run's bounds have had power.
struct Endurance {
  void add(std::size_t step, const Health& health, bool decided) {
    if (health.has_power && decided) {
      *this = {step};
    } else if (step == last_with_power + 1) {
      faded = health.is_finite && decided;
    }
  }

  std::size_t last_with_power = 0;
  bool faded = false;  ///< At the next step they were only too wide.
};

/// For a bound that has no power from `step` on.
std::string giving_out_note(std::size_t step, std::size_t last);

/// The state after one of the schedule's steps. It has no bounds if the run ended before that.
struct Snapshot {
  std::vector<Bound> bounds;
  Flags flags = 0;
  bool decided = false;  ///< No branch so far was undecided.
  Endurance endurance;
};

struct Progress {
  std::vector<Snapshot> snapshots;
  Findings findings;
  /// The largest radius at any step; infinite unless every snapshot has power.
  double widest = 0;
};

/// An element of the start, as `from_element` would give it.
template <class Value>
State<Value> start_element(Target target, const Start& start, std::size_t index) {
  using With = Rules<Value>;
  if (!start.ranges.empty()) {
    const auto either = [target](const State<Value>& first, double second) {
      return With::select(target, Condition(true, true, true), first, With::input(target, second));
    };
    return either(either(With::input(target, start.values[index]), start.ranges[index].lo),
                  start.ranges[index].hi);
  }
  if (target.declared || start.format == target.format)
    return With::input(target, start.values[index]);
  const Target given{start.format, false, target.rounding};
  return With::convert(target, given, With::input(given, start.values[index]));
}

/// Whether the state after this step passes through the storage format.
inline bool is_stored(const Iteration& iteration, const Schedule& schedule, std::size_t step) {
  return iteration.stores_last || step < schedule.last();
}

/// The steps in Affine, until its bounds are of no more use. It needs a Session.
Progress run_affine(const Iteration& iteration, const Start& start, const Schedule& schedule);

}  // namespace errbound::detail
