#pragma once

// The kernels that repeat a step.

#include <concepts>
#include <cstddef>
#include <optional>
#include <vector>

#include <errbound/analysis/iterate.hpp>

#include "cli/kernels/catalog.hpp"

namespace errbound::cli {

/// A whole run.
struct Course {
  std::vector<double> start;
  Shape shape;
  std::size_t steps = 0;
  bool stores_last = false;  ///< See Stepping.
  bool always_plain = true;  ///< See Iteration.
};

/// The part of a run that ends with a state from the device.
struct Leg {
  std::optional<detail::Start> start;  ///< Unless it is the run's own.
  std::size_t end = 0;
};

/// Runs a kernel for the request's goal, with `iterate` for its bounds. `as_loop` carries out the
/// same steps as one kernel, for the goals that need no bound.
template <std::invocable AsLoop, class Step, class... Args>
Outcome carry_out_steps(const Request& request, const Course& course, const AsLoop& as_loop,
                        const Step& step, const Args&... args) {
  const Leg* leg = request.leg;
  // Within one step from exact inputs there is nothing to cancel.
  if (request.goal == Goal::replay || (leg == nullptr && course.steps <= 1)) return as_loop();
  if (request.check_shape) request.check_shape(course.shape);
  Outcome outcome = request.goal == Goal::all_runs ? as_loop() : Outcome();
  const auto with = [&]<BoundEngine E>(E) {
    auto iteration = detail::sampled_iteration_of<detail::Declared, E, false>(
        request.arithmetic, request.formats, step, args...);
    if (request.goal != Goal::bound) iteration.sampled = nullptr;
    iteration.stores_last = course.stores_last || leg != nullptr;
    iteration.always_plain = course.always_plain;
    return detail::analyze_iteration(
        iteration, leg != nullptr && leg->start ? *leg->start : detail::start_of(course.start),
        leg != nullptr ? leg->end : course.steps);
  };
  outcome.tolerance = request.engine == EngineChoice::fast ? with(Fast{}) : with(Precise{});
  reshape(outcome, 0, course.shape);
  return outcome;
}

}  // namespace errbound::cli
