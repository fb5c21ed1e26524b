#pragma once

#include <concepts>
#include <cstddef>
#include <vector>

namespace examples::gemm {

/// alpha a b + beta c, where a is m by k, b is k by n and c is m by n, all row-major.
template <std::floating_point F>
struct Problem {
  std::size_t m;
  std::size_t n;
  std::size_t k;
  std::vector<F> a;
  std::vector<F> b;
  std::vector<F> c;
  F alpha = 1;
  F beta = 0;
};

}  // namespace examples::gemm
