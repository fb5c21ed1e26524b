#include <span>

#include "scoreboard/kernels/weights.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_softmax(const Recipe& recipe, Source& source) {
  const std::size_t n = recipe.size;
  const std::size_t rows = affordable(4'096, n, 8);
  return {recipe, {rows, n}, {{"x", source.rows(rows, n), {rows, n}}}};
}

/// Does what `exponentiate` does, with the maximum and the sum found in one pass.
template <std::floating_point F>
F exponentiate_online(std::span<F> row, const Machine<F>& machine) {
  RunningMaximum<F> largest(row[0]);
  F total = 0;
  for (const F& x : row) {
    const F factor = largest.raise({&x, 1}, machine);
    if (!machine.has(Bug::missing_rescale)) total *= factor;
    total += machine.exp(x - largest.value());
  }
  for (F& x : row) x = machine.exp(x - largest.value());
  return total;
}

template <std::floating_point F>
std::vector<F> softmax_loops(const Problem& problem, Machine<F>& machine) {
  std::vector<F> x = problem.array<F>("x");
  for (F& value : x) value = machine.operand(value);
  const std::size_t n = problem.columns("x");
  for (std::size_t first = 0; first < x.size(); first += n) {
    const std::span<F> row(&x[first], n);
    const F total = machine.style() == Style::online ? exponentiate_online(row, machine)
                                                     : exponentiate(row, machine);
    for (F& weight : row) weight = machine.divide(weight, total);
  }
  return x;
}

}  // namespace

Subject softmax_subject() {
  using enum Bug;
  return {Kernel::softmax,
          pose_softmax,
          softmax_loops,
          softmax_loops,
          softmax_loops,
          sum_styles({Style::online}),
          sum_bugs({coarse_exp, coarse_reciprocal, unshifted_exp, missing_rescale})};
}

}  // namespace errbound::scoreboard
