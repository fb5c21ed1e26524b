#pragma once

// The bulk path of `gemm`. docs/bulk/gemm.md has the proof.

#include <cstddef>
#include <optional>
#include <span>

#include "bulk/task.hpp"

namespace errbound::bulk::gemm {

/// alpha a b + beta c, for a batch of row-major matrices.
struct Problem {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  Numbers a;
  Numbers b;
  /// For each product of the batch, the matrix that it takes from `a`, and from `b`.
  std::span<const std::size_t> in_a;
  std::span<const std::size_t> in_b;
  /// One value of the compute format for each element of the result, or none.
  std::span<const double> c;
  /// As written, which the formats may not hold.
  double alpha;
  double beta;

  std::size_t size() const { return in_a.size() * m * n; }
  bool adds() const { return !c.empty() && beta != 0; }
};

std::optional<Tolerance> analyze(const Task& task, const Problem& problem);

}  // namespace errbound::bulk::gemm
