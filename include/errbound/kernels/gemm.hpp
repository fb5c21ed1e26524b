#pragma once

#include <cstddef>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/matrix.hpp>
#include <errbound/number/alternatives.hpp>
#include <errbound/number/dot.hpp>
#include <errbound/number/scaled_dot.hpp>

namespace errbound::kernels {

/// alpha a b + beta c. As in a BLAS, c is not read if it is empty or beta is 0, and a and b are not
/// read if alpha is 0.
template <Real T>
std::vector<T> gemm(Matrix<T> a, Matrix<T> b, T alpha = 1, T beta = 0, Matrix<T> c = {}) {
  if (a.columns != b.rows || (!c.empty() && (c.rows != a.rows || c.columns != b.columns))) {
    throw Error("gemm: the shapes of a, b and c do not fit together");
  }
  using detail::is_always;
  const bool adds = !c.empty() && !is_always(beta == 0);
  std::vector<T> result;
  result.reserve(a.rows * b.columns);
  for (std::size_t i = 0; i < a.rows; ++i) {
    for (std::size_t j = 0; j < b.columns; ++j) {
      const T addend = !adds ? T(0) : is_always(beta == 1) ? c(i, j) : beta * c(i, j);
      if (is_always(alpha == 0)) {
        result.push_back(detail::completed(addend));  // Even a product with 1 may flush.
      } else if (!is_always(alpha == 1)) {
        result.push_back(detail::scaled_dot(a.row(i), b.column(j), alpha, addend));
      } else {
        result.push_back(adds ? errbound::dot(a.row(i), b.column(j), addend)
                              : errbound::dot(a.row(i), b.column(j)));
      }
    }
  }
  return result;
}

}  // namespace errbound::kernels
