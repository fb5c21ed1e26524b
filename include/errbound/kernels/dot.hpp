#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/tensor/linear.hpp>

namespace errbound::kernels {

/// One dot product for each row of two matrices. `starts` holds no start value, one that all the
/// rows share, or one for each row.
template <Real T, detail::Sequence Matrix>
std::vector<T> dot_rows(const Matrix& a, const Matrix& b, std::span<const T> starts,
                        std::size_t rows) {
  if (rows == 0) return {};
  const auto matrix = [rows](const Matrix& x) {
    return Tensor<T>(detail::listed<T>(x.size(), [&](std::size_t i) -> T { return x[i]; }),
                     {rows, x.size() / rows});
  };
  if (starts.empty()) return dot(matrix(a), matrix(b)).elements();
  return dot(matrix(a), matrix(b), Tensor<T>(starts, {starts.size()})).elements();
}

}  // namespace errbound::kernels
