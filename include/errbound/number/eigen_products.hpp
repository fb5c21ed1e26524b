#pragma once

// Eigen cuts a long sum into blocks, whose length depends on the scalar's size and on the caches,
// and multiplies each block's sum by alpha, even by 1. That would end the chain of additions at
// other places than with floats, so the bound would hold for other blocks than the real ones.

#include <cstddef>

#include <Eigen/Core>

#include <errbound/error.hpp>
#include <errbound/number/scaled_dot.hpp>

static_assert(EIGEN_WORLD_VERSION == 3 && EIGEN_MAJOR_VERSION == 4,
              "errbound: the bounds rest on how Eigen 3.4 forms its products; use that version");

namespace errbound::detail {

/// sum + alpha (a . b), in blocks of any length.
template <NumberType T, ElementFunction A, ElementFunction B>
T with_dot_added(const T& sum, const T& alpha, Eigen::Index depth, const A& a_at, const B& b_at) {
  const View a(static_cast<std::size_t>(depth), a_at);
  const View b(a.size(), b_at);
  if (is_always(alpha == 1)) return errbound::dot(a, b, sum);
  if (is_always(alpha == -1)) {
    return errbound::dot(View(a.size(), [&](std::size_t k) { return -a[k]; }), b, sum);
  }
  if (is_always(alpha == 0)) return sum + alpha * errbound::dot(a, b);
  return scaled_dot(a, b, alpha, sum);
}

/// result += alpha a b, where a and b are Eigen's data mappers.
template <NumberType T, class A, class B>
void add_column(Eigen::Index rows, Eigen::Index depth, const A& a, const B& b, Eigen::Index column,
                T* result, Eigen::Index step, const T& alpha) {
  for (Eigen::Index i = 0; i < rows; ++i) {
    result[i * step] = with_dot_added(
        result[i * step], alpha, depth,
        [&](std::size_t k) -> const T& { return a(i, static_cast<Eigen::Index>(k)); },
        [&](std::size_t k) -> const T& { return b(static_cast<Eigen::Index>(k), column); });
  }
}

template <NumberType T>
struct MatrixTimesVector {
  template <class A, class B>
  static void run(Eigen::Index rows, Eigen::Index depth, const A& a, const B& b, T* result,
                  Eigen::Index step, const T& alpha) {
    add_column(rows, depth, a, b, 0, result, step, alpha);
  }
};

}  // namespace errbound::detail

namespace Eigen::internal {

template <class Index, errbound::detail::NumberType T, class A, bool ConjugateA, class B,
          bool ConjugateB, int Version>
struct general_matrix_vector_product<Index, T, A, ColMajor, ConjugateA, T, B, ConjugateB, Version>
    : errbound::detail::MatrixTimesVector<T> {};

template <class Index, errbound::detail::NumberType T, class A, bool ConjugateA, class B,
          bool ConjugateB, int Version>
struct general_matrix_vector_product<Index, T, A, RowMajor, ConjugateA, T, B, ConjugateB, Version>
    : errbound::detail::MatrixTimesVector<T> {};

/// Eigen transposes the product for a row-major result, and so comes here too.
template <class Index, errbound::detail::NumberType T, int OrderOfA, bool ConjugateA, int OrderOfB,
          bool ConjugateB, int InnerStride>
struct general_matrix_matrix_product<Index, T, OrderOfA, ConjugateA, T, OrderOfB, ConjugateB,
                                     ColMajor, InnerStride> {
  using Traits = gebp_traits<T, T>;

  static void run(Index rows, Index columns, Index depth, const T* a, Index a_stride, const T* b,
                  Index b_stride, T* result, Index step, Index stride, const T& alpha,
                  level3_blocking<T, T>&, GemmParallelInfo<Index>* = nullptr) {
    const const_blas_data_mapper<T, Index, OrderOfA> left(a, a_stride);
    const const_blas_data_mapper<T, Index, OrderOfB> right(b, b_stride);
    for (Index j = 0; j < columns; ++j) {
      errbound::detail::add_column(rows, depth, left, right, j, result + j * stride, step, alpha);
    }
  }
};

/// Triangular and self-adjoint products, rank updates and solvers keep Eigen's blocked kernel,
/// which adds each block's sum to the result here. Any other architecture names the general traits.
template <errbound::detail::BoundedType T, bool ConjugateA, bool ConjugateB, int PacketSize>
class gebp_traits<T, T, ConjugateA, ConjugateB, Architecture::Target, PacketSize>
    : public gebp_traits<T, T, ConjugateA, ConjugateB, -1, PacketSize> {
 public:
  void acc(const T& block, const T& alpha, T& result) const {
    if (errbound::detail::is_always(alpha == 1)) {
      result += block;
    } else if (errbound::detail::is_always(alpha == -1)) {
      result -= block;
    } else {
      throw errbound::Error(
          "a scalar factor in a triangular or self-adjoint matrix product, or in a rank update, "
          "has no bound: evaluate the scaled matrix first");
    }
  }
};

}  // namespace Eigen::internal
