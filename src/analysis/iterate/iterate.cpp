// Proves bounds on an iteration twice, in Affine and in Bounded, and keeps the tighter.

#include <errbound/analysis/iterate.hpp>

#include <algorithm>
#include <functional>
#include <optional>
#include <string>
#include <utility>

#include <fmt/core.h>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>
#include <errbound/verify/text.hpp>

#include "analysis/iterate/progress.hpp"

namespace errbound {
namespace {

std::vector<std::size_t> counts_of(std::initializer_list<std::int64_t> steps) {
  std::vector<std::size_t> counts;
  for (const std::int64_t step : steps) {
    if (step < 0) throw Error(fmt::format("iterate: the number of steps is {}", step));
    counts.push_back(static_cast<std::size_t>(step));
  }
  return counts;
}

}  // namespace

Schedule::Schedule(std::initializer_list<std::int64_t> steps) : Schedule(counts_of(steps)) {}

Schedule::Schedule(std::vector<std::size_t> steps) : steps_(std::move(steps)) {
  if (steps_.empty()) throw Error("iterate: the list of steps is empty");
  const auto fall = std::adjacent_find(steps_.begin(), steps_.end(), std::greater_equal<>());
  if (fall != steps_.end()) {
    throw Error(fmt::format("the steps must rise, but {} follows {}", fall[1], fall[0]));
  }
}

namespace detail {
namespace {

template <class Value>
std::vector<State<Value>> start_state(Target target, const Start& start) {
  std::vector<State<Value>> state;
  state.reserve(start.values.size());
  for (std::size_t i = 0; i < start.values.size(); ++i) {
    state.push_back(start_element<Value>(target, start, i));
  }
  return state;
}

template <class Value>
void store_state(Target target, std::vector<State<Value>>& state) {
  for (State<Value>& x : state) x = Rules<Value>::apply(target, Unary::stored, x);
}

template <class Value>
Health health_of(Target target, const std::vector<State<Value>>& state) {
  std::vector<double> references;
  std::vector<double> radii;
  for (const State<Value>& x : state) {
    const Bound bound = Rules<Value>::bound(target, x);
    references.push_back(bound.reference);
    radii.push_back(bound.may_be_nan && !is_exact(bound) ? infinity : reach_of(bound).value());
  }
  return {references, radii};
}

template <std::invocable Run>
auto in_session(const Iteration& iteration, const Run& run) {
  const Session session(iteration.arithmetic, iteration.declared);
  return Session::settle(run);
}

/// The steps in Bounded, until a radius passes `widest`.
template <class Value>
Progress run_plain(const Iteration& iteration, const Advance<Value>& advance, const Start& start,
                   const Schedule& schedule, double widest) {
  const Target target = iteration.target;
  std::vector<State<Value>> state = start_state<Value>(target, start);
  Progress progress;
  Endurance endurance{start.step};
  std::size_t step = start.step;
  for (const std::size_t wanted : schedule.steps()) {
    for (; step < wanted && progress.widest <= widest; ++step) {
      advance(step, state);
      if (is_stored(iteration, schedule, step + 1)) store_state(target, state);
      const Health health = health_of(target, state);
      endurance.add(step + 1, health, !Session::finish().undecided_branch);
      progress.widest = health.worst();
    }
    Snapshot& snapshot = progress.snapshots.emplace_back();
    snapshot.endurance = endurance;
    if (step != wanted) continue;
    snapshot.bounds.reserve(state.size());
    for (const State<Value>& x : state) {
      snapshot.bounds.push_back(
          BoundRules<Value>::store(target, iteration.output(), x, snapshot.flags));
    }
    snapshot.decided = !Session::finish().undecided_branch;
  }
  progress.findings = Session::finish();
  return progress;
}

/// The states of the schedule in simulated runs, for the typical band.
Evaluation run_sampled(const Iteration& iteration, Start start, const Schedule& schedule) {
  const Target target = iteration.target;
  const Advance<Sample> advance = iteration.sampled();
  start.ranges.clear();  // As a rule, a device goes on from the very values that it stored.
  std::vector<State<Sample>> state = start_state<Sample>(target, start);
  Evaluation evaluation;
  std::size_t step = start.step;
  for (const std::size_t wanted : schedule.steps()) {
    for (; step < wanted; ++step) {
      advance(step, state);
      if (is_stored(iteration, schedule, step + 1)) store_state(target, state);
    }
    Gathered& gathered = evaluation.outputs.emplace_back();
    for (const State<Sample>& x : state) {
      gathered.output.bounds.push_back(Rules<Sample>::bound(target, x));
      gathered.output.typical.elements.push_back(
          SampleRules::store(target, iteration.output(), x, gathered.squares));
    }
  }
  evaluation.findings = Session::finish();
  return evaluation;
}

bool has_finite_ends(const Bound& bound) {
  return !bound.may_be_nan && std::isfinite(bound.lo) && std::isfinite(bound.hi);
}

/// What both runs prove together. Bounded has the more precise references.
Snapshot proven_by_both(Snapshot affine, Snapshot plain) {
  const Endurance longer = affine.endurance.last_with_power > plain.endurance.last_with_power
                               ? affine.endurance
                               : plain.endurance;
  if (affine.decided && plain.decided) {
    for (std::size_t i = 0; i < plain.bounds.size(); ++i) {
      Bound& bound = plain.bounds[i];
      bound.lo = std::max(bound.lo, affine.bounds[i].lo);
      bound.hi = std::min(bound.hi, affine.bounds[i].hi);
      bound.may_be_nan = bound.may_be_nan && affine.bounds[i].may_be_nan;
    }
  } else if (affine.decided) {
    for (std::size_t i = 0; i < plain.bounds.size(); ++i) {
      affine.bounds[i].reference = plain.bounds[i].reference;
    }
    plain.bounds = std::move(affine.bounds);
    plain.decided = true;
  }
  plain.endurance = longer;
  if (std::all_of(plain.bounds.begin(), plain.bounds.end(), has_finite_ends)) plain.flags = 0;
  return plain;
}

/// One step has nothing to give out after.
std::optional<std::string> giving_out(const Snapshot& snapshot, std::size_t first,
                                      std::size_t step) {
  if (snapshot.endurance.last_with_power == step || step <= first + 1) return std::nullopt;
  return giving_out_note(snapshot.endurance.last_with_power + 1, step);
}

}  // namespace

std::string giving_out_note(std::size_t step, std::size_t last) {
  return fmt::format(
      "the proven bound gave out at step {} of {}; shorter stretches, each from the "
      "device's own state, can still be proven",
      step, last);
}

void require_same_size(std::size_t state, std::size_t returned) {
  if (state == returned) return;
  throw Error(fmt::format("the state has {}, but the step returns {}", count_text(state, "element"),
                          returned));
}

Tolerance analyze_iteration(const Iteration& iteration, const Start& start,
                            const Schedule& schedule) {
  if (start.values.empty()) throw Error("the state has no elements");
  const DefaultEnvironment environment;
  const Arithmetic& arithmetic = iteration.arithmetic;
  Progress affine = in_session(iteration, [&] { return run_affine(iteration, start, schedule); });
  // Once Bounded is this far behind, it is not worth its time. But Affine's centres are doubles,
  // and too coarse to be the references of f64.
  const bool keeps_plain = iteration.always_plain || iteration.declared.compute == Format::f64;
  const double widest = keeps_plain ? infinity : 4 * affine.widest;
  const auto run = [&](const auto& stepper) {
    return run_plain(iteration, stepper(), start, schedule, widest);
  };
  Progress plain = in_session(iteration, [&] { return std::visit(run, iteration.plain); });

  Evaluation evaluation{{}, plain.findings};
  evaluation.findings.order_used = plain.findings.order_used || affine.findings.order_used;
  evaluation.findings.plain_arithmetic =
      plain.findings.plain_arithmetic || affine.findings.plain_arithmetic;
  evaluation.findings.undecided_branch = false;
  std::vector<std::optional<std::string>> notes;
  for (std::size_t i = 0; i < schedule.steps().size(); ++i) {
    const std::size_t step = schedule.steps()[i];
    Snapshot snapshot =
        proven_by_both(std::move(affine.snapshots[i]), std::move(plain.snapshots[i]));
    if (!snapshot.decided) evaluation.findings.undecided_branch = true;
    notes.push_back(giving_out(snapshot, start.step, step));
    Gathered& gathered = evaluation.outputs.emplace_back();
    // An overflow of bounds that were already too wide says nothing about the kernel.
    gathered.flags = notes.back() && snapshot.endurance.faded ? 0 : snapshot.flags;
    gathered.output.name = step == schedule.last() ? "result" : fmt::format("step{}", step);
    gathered.output.shape = start.shape;
    gathered.output.format = iteration.output();
    gathered.output.bounds = std::move(snapshot.bounds);
  }
  Tolerance tolerance = to_tolerance(std::move(evaluation), arithmetic, iteration.declared);
  for (std::size_t i = 0; i < notes.size(); ++i) {
    if (notes[i]) tolerance.outputs[i].notes.push_back(*notes[i]);
  }
  if (iteration.sampled && start.is_known && wants_typical_band(tolerance)) {
    add_typical_band(
        tolerance, in_session(iteration, [&] { return run_sampled(iteration, start, schedule); }));
  }
  return tolerance;
}

}  // namespace detail
}  // namespace errbound
