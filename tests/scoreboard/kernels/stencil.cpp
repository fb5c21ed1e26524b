#include <cmath>
#include <utility>

#include "scoreboard/rounding.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

/// Explicit schemes for advection and diffusion. The second, of fourth order, has negative weights.
Input scheme(std::size_t choice) {
  switch (choice) {
    case 0:
      return {"weights", {0.3, 0.5, 0.2}, {3}};
    case 1:
      return {"weights", {-0.2 / 12, 0.8 / 3, 0.5, 0.8 / 3, -0.2 / 12}, {5}};
    case 2:
      return {"weights", {0, 0.15, 0, 0.2, 0.4, 0.1, 0, 0.15, 0}, {3, 3}};
    default:
      return {"weights",
              {0,    0, 0,   0, 0.1, 0, 0, 0, 0,   0, 0.1, 0, 0.15, 0.4,
               0.05, 0, 0.1, 0, 0,   0, 0, 0, 0.1, 0, 0,   0, 0},
              {3, 3, 3}};
  }
}

Problem pose_stencil(const Recipe& recipe, Source& source) {
  // The smallest grid has no room for three dimensions, and the largest no time.
  Input weights = scheme(source.choice(recipe.size < 64 || recipe.size > 100'000 ? 3 : 4));
  for (double& weight : weights.values) weight = rounded(recipe.format, weight);
  const std::size_t dimensions = weights.shape.size();
  const double side = std::pow(recipe.size, 1 / static_cast<double>(dimensions));
  const Shape grid(dimensions, static_cast<std::size_t>(std::lround(side)));
  const std::size_t cells = element_count(grid);
  const std::size_t steps =
      source.coin() ? 1 : affordable(200'000, cells * weights.values.size(), 100);
  return {recipe, grid, {{"x", source.rows(1, cells), grid}, weights, count_input("steps", steps)}};
}

/// The flat indices of a cube of cells in the first corner of a grid.
std::vector<std::size_t> cube(const Shape& grid, std::size_t side) {
  std::vector<std::size_t> indices{0};
  for (const std::size_t extent : grid) {
    std::vector<std::size_t> longer;
    for (const std::size_t index : indices) {
      for (std::size_t i = 0; i < side; ++i) longer.push_back(index * extent + i);
    }
    indices = std::move(longer);
  }
  return indices;
}

template <std::floating_point F>
std::vector<F> stencil_loops(const Problem& problem, Machine<F>& machine) {
  const std::size_t window = problem.columns("weights");
  const std::vector<std::size_t> places = cube(problem.shape, window);
  const std::size_t centre = places[places.size() / 2];
  std::vector<F> all = problem.array<F>("weights");
  all[all.size() / 2] = machine.coefficient(all[all.size() / 2]);
  if (machine.has(Bug::flipped_weights)) std::reverse(all.begin(), all.end());
  std::vector<F> weights;
  std::vector<std::size_t> taps;
  for (std::size_t i = 0; i < all.size(); ++i) {
    if (all[i] == 0) continue;
    weights.push_back(all[i]);
    taps.push_back(places[i]);
  }
  const std::vector<std::size_t> corners = cube(problem.shape, problem.shape[0] - window + 1);
  std::vector<F> state = problem.array<F>("x");
  std::vector<F> next = state;
  std::vector<F> values(taps.size());
  for (std::size_t step = machine.steps(problem.count("steps")); step > 0; --step) {
    for (const std::size_t corner : corners) {
      for (std::size_t i = 0; i < taps.size(); ++i) values[i] = state[corner + taps[i]];
      const std::size_t cell = corner + centre;
      next[cell] = machine.stored(machine.dot({weights.data()}, {values.data()}, taps.size()));
      if (machine.has(Bug::in_place)) state[cell] = next[cell];
    }
    std::swap(state, next);
  }
  return state;
}

}  // namespace

Subject stencil_subject() {
  using enum Bug;
  return {Kernel::stencil,
          pose_stencil,
          stencil_loops,
          stencil_loops,
          stencil_loops,
          {Style::serial, Style::fused, Style::pairwise},
          {f32_operands, tf32_operands, f16_operands, bf16_operands, f32_accumulator,
           f16_accumulator, bf16_accumulator, lost_term, lost_update, step_too_few, step_too_many,
           in_place, flipped_weights, wrong_coefficient}};
}

}  // namespace errbound::scoreboard
