#pragma once

// The parameters x, y and w of softmax regression. Each function throws Error if they do not fit.

#include <cstddef>
#include <vector>

#include <errbound/kernels/gradient.hpp>

#include "cli/kernels/catalog.hpp"

namespace errbound::cli {

std::vector<int> labels_of(const Inputs& inputs, std::size_t classes);
std::size_t features_of_x(const Inputs& inputs);
/// The same, which must fit w too.
std::size_t features_of(const Inputs& inputs);

/// The bound covers both formulas of the softmax, unless the parameter `shift` names one.
template <std::invocable<const Request&, kernels::Shift> Run>
Outcome with_declared_shift(const Request& request, const Inputs& inputs, const Run& run) {
  using kernels::Shift;
  if (request.goal == Goal::worst_case && !inputs.has("shift"))
    inputs.refuse("a range needs the formula of the softmax: give shift=1 or shift=0");
  Outcome outcome = run(request, inputs.flag("shift", true) ? Shift::by_maximum : Shift::none);
  if (!inputs.has("shift") && request.goal != Goal::replay) {
    Request bound_only = request;
    if (request.goal == Goal::all_runs) bound_only.goal = Goal::proof;
    outcome.tolerance = hull(outcome.tolerance, run(bound_only, Shift::none).tolerance);
  }
  return outcome;
}

}  // namespace errbound::cli
