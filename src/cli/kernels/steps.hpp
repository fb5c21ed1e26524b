#pragma once

// The kernels that repeat a step.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <errbound/analysis/iterate.hpp>

#include "cli/kernels/catalog.hpp"
#include "cli/stored_numbers.hpp"
#include "cli/work_limit.hpp"
#include "tensor/sweep/stretch.hpp"

namespace errbound::cli {

/// A whole run.
struct Course {
  std::vector<double> start;
  Shape shape;
  std::size_t steps = 0;
  bool stores_last = false;  ///< See Iteration.
  bool always_plain = true;  ///< See Iteration.
};

/// The part of a run that ends with a state from the device.
struct Leg {
  std::optional<detail::Start> start;  ///< Unless it is the run's own.
  std::size_t end = 0;
};

using FusedSweep = std::function<std::optional<detail::Gathered>(const detail::sweep::Job&,
                                                                 const detail::sweep::Stretch&)>;

/// Tries the fused sweep on the steps that the request asks for. `terms` are those of one cell in
/// one step.
inline std::optional<Outcome> carry_out_sweep(const Request& request, const Array& start,
                                              std::size_t steps, bool stores_last,
                                              std::uint64_t terms, const FusedSweep& sweep) {
  const Leg* leg = request.leg;
  const detail::Start* resumed = leg != nullptr && leg->start ? &*leg->start : nullptr;
  const StoredNumbers stored(start, request.formats.storage);
  const detail::sweep::Stretch stretch{
      resumed != nullptr ? std::span(resumed->values) : stored.values(),
      resumed != nullptr ? std::span(resumed->ranges) : std::span<const detail::Ends>(),
      resumed != nullptr ? resumed->step : 0, leg != nullptr ? leg->end : steps,
      stores_last || leg != nullptr};
  const double all_terms =
      static_cast<double>(start.size() * terms) * static_cast<double>(stretch.steps());
  const auto analyze = [&](detail::Formats formats, bool with_band) -> std::optional<Tolerance> {
    const detail::Session session(request.arithmetic, formats);
    std::optional<detail::Gathered> swept =
        sweep({detail::setting_of(request.arithmetic, formats),
               request.arithmetic.output.value_or(formats.compute), with_band},
              stretch);
    if (!swept) return std::nullopt;
    detail::Evaluation evaluation{{}, detail::Session::finish()};
    evaluation.outputs.push_back(std::move(*swept));
    return detail::to_tolerance(std::move(evaluation), request.arithmetic, formats);
  };
  std::optional<Tolerance> tolerance;
  const detail::Tuning tuning = request.formats.tuning;
  if (request.wants_fast_bounds() && tuning != detail::Tuning::never &&
      (tuning == detail::Tuning::always || all_terms >= detail::least_tuned_terms)) {
    if (request.check_shape) request.check_shape(start.shape());
    // A step of a small grid takes as long as this many terms.
    constexpr double least_terms = 10'000;
    require_time(request, std::max(all_terms, least_terms * static_cast<double>(stretch.steps())),
                 seconds_per_term::in_sweep);
    tolerance = analyze(request.formats,
                        request.goal == Goal::bound && (resumed == nullptr || resumed->is_known));
  }
  if (!tolerance) {
    require_time(request, all_terms);
    return std::nullopt;
  }
  // `iterate` gives no advice on the order.
  if (request.goal == Goal::bound && leg == nullptr && steps <= 1) {
    detail::add_order_advice(*tolerance, request.need, request.formats,
                             [&](detail::Formats as_trees) { return analyze(as_trees, false); });
  }
  tolerance->tuned_terms = static_cast<std::uint64_t>(std::clamp(all_terms, 1.0, 0x1p62));
  tolerance->outputs.front().shape = start.shape();
  return Outcome{{std::move(*tolerance), {}}};
}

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
