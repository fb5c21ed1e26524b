#include <array>
#include <cmath>
#include <utility>

#include "heat/world.hpp"
#include "scoreboard/rounding.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_heat(const Recipe& recipe, Source& source) {
  using namespace examples::heat;
  const auto side = static_cast<std::size_t>(std::lround(std::sqrt(recipe.size)));
  // Temperatures lie in [0, 1].
  Values state = source.rows(1, side * side);
  double largest = 0;
  for (const double value : state) largest = std::max(largest, std::abs(value));
  for (double& value : state) value = rounded(recipe.format, 0.9 * std::abs(value) / largest);
  Values flags(state.size(), fixed_cell);
  for (std::size_t row = 1; row + 1 < side; ++row) {
    for (std::size_t column = 1; column + 1 < side; ++column) {
      const std::size_t lot = source.choice(50);
      flags[row * side + column] = lot == 0 ? fixed_cell : lot < 5 ? insulator : free_cell;
    }
  }
  return {recipe,
          {side, side},
          {{"state", state, {side, side}},
           {"flags", flags, {side, side}, Input::Role::integers},
           {"alpha", {source.scalar(0.3)}},
           {"dt", {source.scalar(0.1)}},
           count_input("steps", 1 + affordable(30'000, recipe.size, 99))}};
}

template <std::floating_point F>
std::vector<F> heat_loops(const Problem& problem, Machine<F>& machine) {
  using namespace examples::heat;
  const Values& flags = problem["flags"].values;
  const std::size_t width = problem.columns("state");
  const F outer = machine.coefficient(problem.scalar<F>("alpha")) * problem.scalar<F>("dt");
  const std::array<F, 5> weights{1 - outer / 4, outer, outer, outer, outer};
  std::vector<F> state = problem.array<F>("state");
  std::vector<F> next = state;
  for (std::size_t step = machine.steps(problem.count("steps")); step > 0; --step) {
    for (std::size_t i = 0; i < state.size(); ++i) {
      if (flags[i] != double{free_cell}) continue;
      std::array<F, 5> values{state[i]};
      std::size_t count = 1;
      F weight = weights[0];
      for (const std::size_t neighbour : {i - width, i + width, i - 1, i + 1}) {
        if (flags[neighbour] == double{insulator}) continue;
        values[count++] = state[neighbour];
        weight += outer;
      }
      const F total = machine.dot({weights.data()}, {values.data()}, count);
      next[i] = machine.stored(std::clamp<F>(machine.divide(total, weight), 0, 1));
      if (machine.has(Bug::in_place)) state[i] = next[i];
    }
    std::swap(state, next);
  }
  return state;
}

}  // namespace

Subject heat_subject() {
  using enum Bug;
  return {Kernel::heat,
          pose_heat,
          heat_loops,
          heat_loops,
          heat_loops,
          {Style::serial, Style::fused, Style::pairwise},
          {f32_operands, f16_operands, bf16_operands, f32_accumulator, f16_accumulator,
           bf16_accumulator, lost_term, step_too_few, step_too_many, in_place, wrong_coefficient,
           coarse_reciprocal}};
}

}  // namespace errbound::scoreboard
