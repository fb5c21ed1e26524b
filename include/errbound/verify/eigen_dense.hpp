#pragma once

// Recognises Eigen's matrices and arrays without its headers, so that they are treated alike
// whatever a translation unit includes.

#include <cstddef>
#include <type_traits>
#include <vector>

#include <errbound/verify/shape.hpp>

namespace errbound::detail {

/// A matrix, an array, or an expression of them.
template <class M>
concept EigenDense = requires(const M& matrix) {
  typename M::Scalar;
  M::IsVectorAtCompileTime;
  M::IsRowMajor;
  matrix.eval();
};

template <class M>
struct EigenStorage : std::false_type {};

/// Eigen::Matrix and Eigen::Array.
template <template <class, int, int, int, int, int> class Plain, class Scalar, int Rows,
          int Columns, int Options, int MostRows, int MostColumns>
struct EigenStorage<Plain<Scalar, Rows, Columns, Options, MostRows, MostColumns>> : std::true_type {
  template <class Other>
  using With = Plain<Other, Rows, Columns, Options, MostRows, MostColumns>;
};

template <EigenDense M>
Shape eigen_shape(const M& matrix) {
  if constexpr (static_cast<bool>(M::IsVectorAtCompileTime)) {
    return {static_cast<std::size_t>(matrix.size())};
  } else {
    return {static_cast<std::size_t>(matrix.rows()), static_cast<std::size_t>(matrix.cols())};
  }
}

/// The elements row by row, however they are stored.
template <EigenDense M>
std::vector<typename M::Scalar> row_by_row(const M& matrix) {
  const auto& values = matrix.eval();
  std::vector<typename M::Scalar> elements;
  elements.reserve(static_cast<std::size_t>(values.size()));
  for (typename M::Index i = 0; i < values.rows(); ++i) {
    for (typename M::Index j = 0; j < values.cols(); ++j) elements.push_back(values(i, j));
  }
  return elements;
}

}  // namespace errbound::detail
