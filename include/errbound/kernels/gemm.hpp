#pragma once

#include <optional>
#include <type_traits>
#include <vector>

#include <errbound/number/matrix.hpp>
#include <errbound/tensor/linear.hpp>

namespace errbound::kernels {

/// alpha a b + beta c, wherever a library applies alpha. As in a BLAS, c is not read if beta is 0,
/// and a and b are not read if alpha is 0.
template <Real T>
Tensor<T> gemm(const Tensor<T>& a, const Tensor<T>& b, const std::type_identity_t<T>& alpha = 1,
               const std::type_identity_t<T>& beta = 0,
               const std::type_identity_t<std::optional<Tensor<T>>>& c = {}) {
  using detail::is_always;
  const bool adds = c && !is_always(beta == 0);
  if (is_always(alpha == 0)) {
    // Even a product with 1 may flush.
    return broadcast_to(adds ? beta * *c : Tensor<T>(),
                        detail::multiplication(a.shape(), b.shape()).shape);
  }
  const Tensor<T> addend = !adds ? Tensor<T>() : is_always(beta == 1) ? *c : beta * *c;
  if (is_always(alpha == 1)) return adds ? matmul(a, b, addend) : matmul(a, b);
  return detail::multiplied<T>(a, b, addend, detail::ambient_order<T>(), alpha);
}

template <Real T>
std::vector<T> gemm(Matrix<T> a, Matrix<T> b, T alpha = 1, T beta = 0, Matrix<T> c = {}) {
  if (a.columns != b.rows || (!c.empty() && (c.rows != a.rows || c.columns != b.columns))) {
    throw Error("gemm: the shapes of a, b and c do not fit together");
  }
  const auto of = [](Matrix<T> x) { return Tensor<T>(x.elements(), {x.rows, x.columns}); };
  return gemm(of(a), of(b), alpha, beta, c.empty() ? std::nullopt : std::optional(of(c)))
      .elements();
}

}  // namespace errbound::kernels
