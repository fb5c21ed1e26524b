#pragma once

#include <vector>

#include <errbound/number/attention.hpp>

namespace errbound::kernels {

template <Real T>
std::vector<T> attention(Matrix<T> q, Matrix<T> k, Matrix<T> v,
                         const AttentionOptions<T>& options = {}) {
  return detail::attention_head(q, k, v, options);
}

}  // namespace errbound::kernels
