#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/number/dot.hpp>

namespace errbound::kernels {

/// One dot product for each row of two matrices. `starts` holds no start value, one that all the
/// rows share, or one for each row.
template <Real T, detail::Sequence Matrix>
std::vector<T> dot_rows(const Matrix& a, const Matrix& b, std::span<const T> starts,
                        std::size_t rows) {
  std::vector<T> result;
  for (std::size_t row = 0; row < rows; ++row) {
    const std::size_t columns = a.size() / rows;
    const View left(columns, [&](std::size_t i) -> T { return a[row * columns + i]; });
    const View right(columns, [&](std::size_t i) -> T { return b[row * columns + i]; });
    result.push_back(starts.empty() ? errbound::dot(left, right)
                                    : errbound::dot(left, right, starts[row % starts.size()]));
  }
  return result;
}

}  // namespace errbound::kernels
