// No simulated execution escapes Affine or iterate, and their bounds are worth having.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "analysis/iterate/deviations.hpp"
#include "analysis/iterate/progress.hpp"
#include "property/generate.hpp"
#include "property/interpreter.hpp"
#include "property/maps.hpp"
#include "property/trial.hpp"

namespace property {
namespace {

namespace detail = errbound::detail;

/// The values of all nodes, where those listed in `state` take the given ones.
template <Real T>
std::vector<T> values_from(const Program& program, std::span<const T> given,
                           std::span<const std::size_t> state,
                           std::vector<errbound::Condition>& conditions) {
  conditions.assign(program.nodes.size(), {true, true, true});
  std::vector<T> values;
  std::size_t next = 0;
  for (std::size_t i = 0; i < program.nodes.size(); ++i) {
    const bool is_given = next < state.size() && state[next] == i;
    values.push_back(is_given ? given[next++] : computed(program.nodes[i], values, conditions[i]));
  }
  return values;
}

/// Runs some nodes of a program as a step.
struct ProgramStep {
  template <Real T>
  std::vector<T> operator()(std::span<const T> given) {
    const std::vector<T> values = values_from(program, given, state, conditions);
    std::vector<T> next;
    next.reserve(results.size());
    for (const std::size_t node : results) next.push_back(values[node]);
    return next;
  }

  detail::Iteration under(const errbound::Arithmetic& arithmetic) {
    return detail::iteration_of<detail::Declared, errbound::Fast, false>(
        arithmetic, {program.compute, program.storage}, *this);
  }

  const Program& program;
  std::vector<std::size_t> state{};
  std::vector<std::size_t> results{};
  std::vector<errbound::Condition> conditions{};
};

errbound::Arithmetic arithmetic_for(const Program& program, errbound::Profile profile,
                                    Random& random) {
  using enum errbound::Rounding;
  if (random.chance(0.25)) profile.rounding = random.pick({zero, up, down, any, any});
  errbound::Arithmetic arithmetic(std::move(profile), program.order);
  arithmetic.operand = program.operand;
  return arithmetic;
}

/// The built-in ones, and one that takes every liberty in the narrow formats.
const std::vector<errbound::Profile>& iteration_profiles() {
  static const std::vector<errbound::Profile> all = [] {
    std::vector<errbound::Profile> profiles = errbound::profiles();
    errbound::Profile loose = errbound::profile("ieee");
    loose.name = "loose";
    for (const errbound::FormatInfo& format : errbound::formats) {
      loose[format.format].may_flush = true;
      loose[format.format].conversions_may_truncate = is_narrow(format.format);
    }
    profiles.push_back(loose);
    return profiles;
  }();
  return all;
}

/// How much the bounds say.
struct Worth {
  void add(const errbound::Bound& bound, double farthest) {
    ++bounds;
    if (bound.may_be_nan || !std::isfinite(bound.hi - bound.lo)) return;
    ++finite;
    if (bound.lo < bound.hi && farthest >= errbound::half_width(bound) / 2) ++half_used;
  }
  void fail(const std::string& message) {
    if (++failures <= 3) FAIL_CHECK(message);
  }

  std::uint64_t executions = 0;
  std::uint64_t bounds = 0;
  std::uint64_t finite = 0;
  std::uint64_t half_used = 0;
  int failures = 0;
};

/// A state whose elements are the program's inputs, each in a range, and then room for the rest.
detail::Start boxed_inputs(ProgramStep& step, Random& random) {
  const Program& program = step.program;
  const Grid& grid = grid_of(program.storage);
  const double epsilon = info(program.storage).epsilon;
  const double width = random.pick({0.0, epsilon, epsilon, std::sqrt(epsilon), 0.02, 0.4});
  detail::Start start{{}, program.storage, {program.nodes.size()}};
  for (std::size_t i = 0; i < program.nodes.size(); ++i) {
    step.results.push_back(i);
    if (program.nodes[i].step != Step::input) continue;
    const double value = program.nodes[i].value;
    const double reach = std::isfinite(value) && random.chance(0.8) ? std::fabs(value) * width : 0;
    step.state.push_back(i);
    start.values.push_back(value);
    start.ranges.push_back({grid.round(Big(value) - reach, MPFR_RNDU).to_double(),
                            grid.round(Big(value) + reach, MPFR_RNDD).to_double()});
  }
  start.values.resize(program.nodes.size());
  start.ranges.resize(program.nodes.size());
  return start;
}

/// One step in Affine alone, against executions from the corners and the centre of the box.
void examine_one_step(const Program& program, const errbound::Arithmetic& declared, Random& random,
                      Worth& worth) {
  errbound::Arithmetic arithmetic = declared;
  arithmetic.output = Format::f64;
  ProgramStep step{program};
  const detail::Start start = boxed_inputs(step, random);
  const auto iteration = step.under(arithmetic);
  const std::vector<errbound::Bound> bounds = [&] {
    const errbound::detail::Session session(iteration.arithmetic, iteration.declared);
    return run_affine(iteration, start, 1).snapshots[0].bounds;
  }();
  double farthest = 0;
  Program moved = program;
  for (int run = 0; run < 8; ++run, ++worth.executions) {
    for (std::size_t i = 0; i < step.state.size(); ++i) {
      const auto [lo, hi] = start.ranges[i];
      moved.nodes[step.state[i]].value = random.pick({lo, lo, hi, hi, start.values[i]});
    }
    const Execution execution = execute(moved, arithmetic.profile, Habits::draw(random), random);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const Trace& trace = execution.nodes[i];
      const errbound::Condition condition = step.conditions[i];
      const bool foreseen =
          !trace.outcome || (*trace.outcome ? condition : !condition).may_be_true();
      if (foreseen && (!trace.value || admits(bounds[i], *trace.value))) continue;
      return worth.fail(
          fmt::format("v{} is {:a}, and has {}; seed {}, profile {}, rounding {}, {}around {}", i,
                      trace.value.value_or(Big()).to_double(), describe(bounds[i]), seed(),
                      arithmetic.profile.name, name(arithmetic.profile.rounding), describe(moved),
                      describe(program)));
    }
    farthest =
        std::max(farthest, std::fabs(execution.output.to_double() - bounds.back().reference));
  }
  worth.add(bounds.back(), farthest);
}

TEST_CASE("no execution from any state in a box escapes a step in Affine") {
  Random random(501);
  Worth worth;
  for (std::uint64_t i = 0; i < 8000 * scale(); ++i) {
    const errbound::Profile& profile = random.among(iteration_profiles());
    const auto palette = random.pick<Palette>({Format::f32,
                                               Format::f32,
                                               Format::f64,
                                               {Format::f32, true},
                                               random.among(errbound::formats).format});
    const Operation operation = random.among(errbound::operations);
    const std::size_t kind = random.below(8);
    const Program program =
        kind < 4   ? random_expression(palette, random)
        : kind < 6 ? random_call(palette, operation, profile[palette.compute][operation], random)
        : kind < 7 ? random_sum(palette, random_order_kind(random), random)
                   : random_conversions(palette, random);
    examine_one_step(program, arithmetic_for(program, profile, random), random, worth);
  }
  fmt::print("# Affine: {} executions of {} programs; {} finite, {} half used\n", worth.executions,
             worth.bounds, worth.finite, worth.half_used);
  CHECK(worth.failures == 0);
  CHECK(worth.finite > worth.bounds / 2);
  CHECK(worth.half_used > worth.finite / 4);
}

/// Returns the largest tolerance after the last step, in units of the format's epsilon.
double examine_map(const Map& map, std::size_t steps, const errbound::Arithmetic& arithmetic,
                   Random& random, Worth& worth) {
  ProgramStep step{map.program, {}, map.results};
  detail::Start start{{}, map.program.storage, {map.results.size()}};
  for (std::size_t i = 0; i < map.results.size(); ++i) {
    step.state.push_back(i);
    start.values.push_back(map.program.nodes[i].value);
  }
  const errbound::Schedule schedule(std::vector{steps / 3, steps});
  auto iteration = step.under(arithmetic);
  iteration.stores_last = true;  // As the unrolled program does.
  const errbound::Tolerance tolerance = analyze_iteration(iteration, start, schedule);
  for (int run = 0; run < 4; ++run, ++worth.executions) {
    const Unrolled whole = unrolled(map, steps, run % 2 == 0);
    const Execution execution =
        execute(whole.program, arithmetic.profile, Habits::draw(random), random);
    for (std::size_t stage = 0; stage < 2; ++stage) {
      for (std::size_t i = 0; i < map.results.size(); ++i) {
        const errbound::Bound& bound = tolerance.outputs[stage][i];
        const Big value =
            execution.nodes[whole.states[schedule.steps()[stage]][i]].value.value_or(Big(NAN));
        if (admits(bound, value)) continue;
        worth.fail(fmt::format(
            "element {} after {} steps is {:a}, outside {}; seed {}, profile {}, rounding {}, {}",
            i, schedule.steps()[stage], value.to_double(), describe(bound), seed(),
            arithmetic.profile.name, name(arithmetic.profile.rounding), describe(map.program)));
      }
    }
  }
  double widest = 0;
  for (const errbound::Bound& bound : tolerance.outputs[1].bounds) {
    widest = std::max(widest, errbound::half_width(bound));
  }
  return widest / info(map.program.storage).epsilon;
}

TEST_CASE("no execution of a contracting, neutral or expanding map escapes iterate") {
  constexpr std::size_t steps = 36;
  Random random(502);
  for (const double gain : {0.8, 1.0, 1.1}) {
    Worth worth;
    std::vector<double> tolerances;
    for (std::uint64_t i = 0; i < 50 * scale(); ++i) {
      const Map map = random_map(gain, random);
      const errbound::Profile& profile = random.among(iteration_profiles());
      tolerances.push_back(
          examine_map(map, steps, arithmetic_for(map.program, profile, random), random, worth));
    }
    std::sort(tolerances.begin(), tolerances.end());
    const double median = tolerances[tolerances.size() / 2];
    fmt::print("# gain {}: {} executions of {} steps; the median tolerance is {:.0f} epsilon\n",
               gain, worth.executions, steps, median);
    CHECK(worth.failures == 0);
    // A plain ball would grow by up to sqrt(2) more in every step.
    CHECK(median < 20 * steps * std::pow(std::max(gain, 1.0), steps));
  }
}

/// The exact reach of a linear recurrence with remainders: every column is kept, in MPFR.
class AllColumns {
 public:
  explicit AllColumns(std::size_t elements) : elements_(elements) {}

  void advance(const std::vector<std::vector<detail::Slope>>& rows,
               const std::vector<double>& remainders) {
    for (std::vector<Big>& column : columns_) {
      std::vector<Big> next;
      next.reserve(elements_);
      for (const auto& row : rows) next.push_back(weighted(row, column));
      column = std::move(next);
    }
    for (std::size_t i = 0; i < elements_; ++i) columns_.emplace_back(elements_)[i] = remainders[i];
  }

  Big reach(const std::vector<detail::Slope>& slopes) const {
    Big total;
    for (const std::vector<Big>& column : columns_) total = total + abs(weighted(slopes, column));
    return total;
  }

 private:
  static Big weighted(const std::vector<detail::Slope>& slopes, const std::vector<Big>& column) {
    Big total;
    for (const detail::Slope& slope : slopes) total = total + column[slope.index] * slope.weight;
    return total;
  }

  std::size_t elements_;
  std::vector<std::vector<Big>> columns_;
};

TEST_CASE(
    "the zonotope and the ellipsoid hold the worst case of a linear recurrence, and little more") {
  Random random(503);
  for (std::uint64_t trial = 0; trial < 9 * scale(); ++trial) {
    const std::size_t size = 2 + random.below(4);
    const double scale_of_errors = random.pick({1e-7, 1e-16, 1e40});
    const Linear linear = random_rotation(size, random.pick({0.9, 1.0, 1.05}), random);
    std::vector<std::vector<detail::Slope>> rows(size);
    for (std::uint32_t i = 0; i < size * size; ++i) {
      rows[i / size].push_back({static_cast<std::uint32_t>(i % size), linear[i / size][i % size]});
    }
    const std::vector<double> none(size);
    detail::Zonotope zonotope(none);
    detail::Ellipsoid ellipsoid(none);
    AllColumns truth(size);
    for (int step = 0; step < 70; ++step) {
      detail::Jacobian jacobian;
      std::vector<double> remainders;
      for (const auto& row : rows) {
        remainders.push_back(scale_of_errors * (1 + random.fraction()));
        jacobian.push_back({row, remainders.back()});
      }
      zonotope.advance(jacobian);
      ellipsoid.advance(jacobian);
      truth.advance(rows, remainders);
      const auto element = static_cast<std::uint32_t>(random.below(size));
      const Big radius = truth.reach({{element, 1}});
      const Big reach = truth.reach(rows[element]);
      REQUIRE((radius <= zonotope.radius(element).value() &&
               radius <= ellipsoid.radius(element).value()));
      REQUIRE((reach <= zonotope.reach(rows[element]).value() &&
               reach <= ellipsoid.reach(rows[element]).value()));
      // Until its 32 columns for each element are used up, the zonotope is exact.
      const double zonotope_excess = step < 30 ? 1 + 1e-12 : 3;
      REQUIRE(zonotope.radius(element).value() <= radius.to_double() * zonotope_excess);
      REQUIRE(ellipsoid.radius(element).value() <= radius.to_double() * 5);
    }
  }
}

}  // namespace
}  // namespace property
