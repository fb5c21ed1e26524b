#include "bulk/gemm/gemm.hpp"

#include <algorithm>
#include <limits>

#include "bulk/gemm/band.hpp"
#include "bulk/gemm/proof.hpp"

namespace errbound::bulk::gemm {
namespace {

/// Matrices that follow one another in `a` and share their `b` are one tall matrix.
Problem stacked(Problem problem) {
  for (std::size_t i = 0; i < problem.in_a.size(); ++i) {
    if (problem.in_a[i] != i || problem.in_b[i] != 0) return problem;
  }
  problem.m *= problem.in_a.size();
  problem.in_a = problem.in_a.first(1);
  problem.in_b = problem.in_b.first(1);
  return problem;
}

bool is_in_scope(const Problem& problem, const Arithmetic& arithmetic) {
  const Order::Kind order = arithmetic.order.kind();
  if (order == Order::Kind::source || order == Order::Kind::compensated) return false;
  constexpr std::size_t largest_extent = std::numeric_limits<int>::max();
  return problem.size() > 0 && problem.k > 0 &&
         std::max({problem.m, problem.n, problem.k}) <= largest_extent;
}

}  // namespace

std::optional<Tolerance> analyze(const Task& task, const Problem& problem) {
  const Problem tall = stacked(problem);
  if (!is_in_scope(tall, task.arithmetic)) return std::nullopt;
  const Format output = task.arithmetic.output.value_or(task.formats.compute);
  // The first pass multiplies, and the later ones use its products.
  std::optional<Factors> factors;
  std::optional<Totals> totals;
  const auto proof = [&](const detail::Setting& setting) -> std::optional<detail::Evaluation> {
    if (!can_prove(tall)) return std::nullopt;
    if (!factors) totals.emplace(factors.emplace(tall));
    return prove(*factors, *totals, setting, output);
  };
  const auto band = [&](const detail::Setting&, const Output& proven) {
    totals.reset();
    return typical_bands(*factors, proven);
  };
  return bulk::analyze(task, {proof, band});
}

}  // namespace errbound::bulk::gemm
