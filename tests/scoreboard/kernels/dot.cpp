#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_dot(const Recipe& recipe, Source& source) {
  const std::size_t n = recipe.size;
  const std::size_t rows = source.coin() ? 1 : affordable(40'000, n, 8);
  return {recipe,
          {rows},
          {{"a", source.rows(rows, n), {rows, n}}, {"b", source.rows(rows, n), {rows, n}}}};
}

template <std::floating_point F>
std::vector<F> dot_loops(const Problem& problem, Machine<F>& machine) {
  const std::vector<F> a = problem.array<F>("a");
  const std::vector<F> b = problem.array<F>("b");
  const std::size_t n = problem.columns("a");
  std::vector<F> result(problem.rows("a"));
  for (std::size_t i = 0; i < result.size(); ++i)
    result[i] = machine.dot({&a[i * n]}, {&b[i * n]}, n);
  return result;
}

}  // namespace

Subject dot_subject() {
  return {Kernel::dot,
          pose_dot,
          dot_loops,
          dot_loops,
          dot_loops,
          sum_styles(),
          sum_bugs({Bug::tf32_operands})};
}

}  // namespace errbound::scoreboard
