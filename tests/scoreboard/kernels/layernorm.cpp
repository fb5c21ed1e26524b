#include <algorithm>
#include <cmath>

#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_layernorm(const Recipe& recipe, Source& source) {
  const std::size_t n = recipe.size;
  const std::size_t rows = affordable(4'096, n, 8);
  Problem problem{
      recipe, {rows, n}, {{"x", source.rows(rows, n), {rows, n}}, {"eps", {source.scalar(1e-5)}}}};
  // Without beta, the answer on constant data is all zeros.
  if (source.coin() || recipe.data == Data::constant) {
    problem.inputs.push_back({"gamma", source.normal(n, 1, 0.2), {n}});
    problem.inputs.push_back({"beta", source.normal(n, 0, 0.2), {n}});
  }
  return problem;
}

/// Welford's updates in some lanes, which then merge. The statistics are folded into x a + b.
template <std::floating_point F>
void normalise_by_welford(F* row, std::size_t n, F eps, std::size_t lanes) {
  F count = 0;
  F mean = 0;
  F squares = 0;
  for (std::size_t lane = 0; lane < std::min(lanes, n); ++lane) {
    F own_count = 0;
    F own_mean = 0;
    F own_squares = 0;
    for (std::size_t i = lane; i < n; i += lanes) {
      const F delta = row[i] - own_mean;
      own_mean += delta / ++own_count;
      own_squares += delta * (row[i] - own_mean);
    }
    const F delta = own_mean - mean;
    const F share = own_count / (count + own_count);
    mean += delta * share;
    squares += own_squares + delta * delta * share * count;
    count += own_count;
  }
  const F a = 1 / std::sqrt(squares / count + eps);
  for (std::size_t i = 0; i < n; ++i) row[i] = std::fma(row[i], a, -mean * a);
}

template <std::floating_point F>
void normalise_row(F* row, std::size_t n, F eps, Machine<F>& machine) {
  if (machine.style() == Style::online) return normalise_by_welford(row, n, eps, 1);
  if (machine.style() == Style::merged) return normalise_by_welford(row, n, eps, lane_count);
  const F mean = machine.sum(row, n) / static_cast<F>(n);
  const bool one_pass = machine.has(Bug::one_pass_variance);
  F variance = one_pass ? machine.dot({row}, {row}, n) / static_cast<F>(n) - mean * mean : 0;
  for (std::size_t i = 0; i < n; ++i) row[i] = machine.operand(row[i]) - mean;
  if (!one_pass) variance = machine.dot({row}, {row}, n) / machine.population(n);
  const F factor = machine.has(Bug::eps_outside_root) ? 1 / (std::sqrt(variance) + eps)
                                                      : machine.rsqrt(variance + eps);
  for (std::size_t i = 0; i < n; ++i) row[i] *= factor;
}

template <std::floating_point F>
std::vector<F> layernorm_loops(const Problem& problem, Machine<F>& machine) {
  std::vector<F> x = problem.array<F>("x");
  const std::size_t n = problem.columns("x");
  const F eps = machine.has(Bug::wrong_eps) ? F(1e-6) : problem.scalar<F>("eps");
  for (std::size_t first = 0; first < x.size(); first += n)
    normalise_row(&x[first], n, eps, machine);
  if (!problem.has("gamma")) return x;
  const std::vector<F> gamma = problem.array<F>("gamma");
  const std::vector<F> beta = problem.array<F>("beta");
  for (std::size_t i = 0; i < x.size(); ++i) x[i] = x[i] * gamma[i % n] + beta[i % n];
  return x;
}

}  // namespace

Subject layernorm_subject() {
  using enum Bug;
  return {Kernel::layernorm,
          pose_layernorm,
          layernorm_loops,
          layernorm_loops,
          layernorm_loops,
          sum_styles({Style::online, Style::merged}),
          sum_bugs({coarse_rsqrt, one_pass_variance, n_minus_one, wrong_eps, eps_outside_root})};
}

}  // namespace errbound::scoreboard
