#pragma once

#include <concepts>
#include <optional>

#include <errbound/kernels/gemm.hpp>
#include <errbound/number/math.hpp>
#include <errbound/tensor/partials.hpp>

namespace errbound::detail {

/// alpha a b + beta c, in one of the evaluations of `with_partials`.
template <Real T, std::convertible_to<T> Scalar>
Tensor<T> gemm_of(const Summands<T>& own, const Tensor<T>& a, const Tensor<T>& b,
                  const Scalar& alpha, const Scalar& beta, const std::optional<Tensor<T>>& c) {
  // A partial sum may be stored before or after it meets alpha.
  return kernels::gemm<T>(own.factor(a), own.stored(b),
                          T(own.are_sizes ? math::max(math::abs(alpha), Scalar(1)) : alpha),
                          T(own.are_sizes ? math::abs(beta) : beta),
                          c ? std::optional(own.stored(*c)) : std::nullopt);
}

}  // namespace errbound::detail
