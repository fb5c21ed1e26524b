#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_sum(const Recipe& recipe, Source& source) {
  const std::size_t n = recipe.size;
  const std::size_t rows = source.coin() ? 1 : affordable(40'000, n, 8);
  return {recipe, {rows}, {{"x", source.rows(rows, n), {rows, n}}}};
}

template <std::floating_point F>
std::vector<F> sum_loops(const Problem& problem, Machine<F>& machine) {
  const std::vector<F> x = problem.array<F>("x");
  const std::size_t n = problem.columns("x");
  std::vector<F> result(problem.rows("x"));
  for (std::size_t i = 0; i < result.size(); ++i) result[i] = machine.sum(&x[i * n], n);
  return result;
}

}  // namespace

Subject sum_subject() {
  using enum Style;
  return {Kernel::sum, pose_sum,  sum_loops,
          sum_loops,   sum_loops, {lanes, serial, blocked, pairwise},
          sum_bugs()};
}

}  // namespace errbound::scoreboard
