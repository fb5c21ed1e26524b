#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_gemm(const Recipe& recipe, Source& source) {
  const std::size_t k = recipe.size;
  const std::size_t m = k < 2'000 ? 8 : k < 100'000 ? 4 : 2;
  const std::size_t n = m;
  // Half of the products are plain, and half are updates.
  const bool updates = source.coin();
  return {recipe,
          {m, n},
          {{"a", source.rows(m, k), {m, k}},
           {"b", source.columns(k, n), {k, n}},
           {"c", source.rows(m, n), {m, n}},
           {"alpha", {source.scalar(updates ? 0.7 : 1)}},
           {"beta", {source.scalar(updates ? 1.3 : 0)}}}};
}

template <std::floating_point F>
std::vector<F> gemm_loops(const Problem& problem, Machine<F>& machine) {
  const std::vector<F> a = problem.array<F>("a");
  const std::vector<F> b = problem.array<F>("b");
  std::vector<F> c = problem.array<F>("c");
  const std::size_t k = problem.rows("b");
  const std::size_t n = problem.columns("b");
  const F alpha = machine.coefficient(problem.scalar<F>("alpha"));
  const F beta = problem.scalar<F>("beta");
  for (std::size_t i = 0; i < c.size(); ++i) {
    c[i] = alpha * machine.dot({&a[i / n * k]}, {&b[i % n], n}, k) + beta * c[i];
  }
  return c;
}

}  // namespace

Subject gemm_subject() {
  return {Kernel::gemm,
          pose_gemm,
          gemm_loops,
          gemm_loops,
          gemm_loops,
          sum_styles(),
          sum_bugs({Bug::tf32_operands, Bug::wrong_coefficient})};
}

}  // namespace errbound::scoreboard
