#pragma once

#include <cblas.h>

#include <concepts>
#include <cstddef>
#include <vector>

#include "gemm/problem.hpp"

namespace examples::gemm {

/// Only the first `summed` products enter each sum; any number but k is the planted bug.
template <std::floating_point F>
std::vector<F> openblas(const Problem<F>& problem, std::size_t summed) {
  const auto m = static_cast<blasint>(problem.m);
  const auto n = static_cast<blasint>(problem.n);
  const auto k = static_cast<blasint>(problem.k);
  std::vector<F> c = problem.c;
  const auto call = [&](auto routine) {
    routine(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, static_cast<blasint>(summed),
            problem.alpha, problem.a.data(), k, problem.b.data(), n, problem.beta, c.data(), n);
  };
  if constexpr (std::same_as<F, float>) {
    call(cblas_sgemm);
  } else {
    call(cblas_dgemm);
  }
  return c;
}

}  // namespace examples::gemm
