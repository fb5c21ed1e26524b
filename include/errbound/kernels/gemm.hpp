#pragma once

#include <cstddef>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/kernels/matrix.hpp>
#include <errbound/number/alternatives.hpp>
#include <errbound/number/dot.hpp>

namespace errbound {
namespace detail {

/// alpha (a . b) + addend, wherever a library multiplies by alpha and adds the addend.
/// docs/rules.md has the argument.
template <Real T, Sequence A, Sequence B>
T scaled_dot(const A& a, const B& b, const T& alpha, const T& addend) {
  T result = completed(alpha * errbound::dot(a, b) + addend);
  if constexpr (BoundedType<T>) {
    // As a BLAS does: alpha meets a factor, a product or a partial sum, and the addend joins
    // anywhere.
    const View terms(a.size(), [&](std::size_t i) {
      const T on_a_factor = either((alpha * a[i]) * b[i], a[i] * (alpha * b[i]));
      return loosened(either(on_a_factor, alpha * loosened(a[i] * b[i], 1)), 2);
    });
    result = either(result, completed(add_up(terms, &addend, ambient_order<T>())));
    // As tensor cores may: either factor is scaled before it is cut to TF32, or each slice's sum is
    // scaled and may underflow then. The accumulator may start from the addend.
    const double size = size_of_reference(alpha);
    const View left(a.size(), [&](std::size_t i) { return loosened(a[i], 1, 0, size); });
    const View right(a.size(), [&](std::size_t i) { return loosened(b[i], 1, 0, size); });
    const T total = errbound::dot(left, right, loosened(addend / alpha, 2));
    result = either(result, loosened(alpha * total, 0, 2 * a.size()));
  }
  return result;
}

}  // namespace detail

namespace kernels {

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
        result.push_back(addend);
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

}  // namespace kernels
}  // namespace errbound
