#pragma once

// Opt-in: makes errbound's number types scalars of Eigen 3.4. docs/reference/eigen.md says what is
// covered.

#include <Eigen/Core>

#include <errbound/arithmetic/eigen_profile.hpp>
#include <errbound/number/eigen_hook.hpp>
#include <errbound/number/eigen_products.hpp>
#include <errbound/number/functions.hpp>
#include <errbound/number/limits.hpp>

namespace errbound::detail {

/// The limits are those of F. The costs stay those of a float, because they steer how Eigen
/// evaluates an expression. Plain scalars convert to the number type, as they do to float: as a
/// type of their own, they would not be drawn out of a product.
template <Engine E, StorageType F>
struct EigenTraits<number::Number<E, F>> : Eigen::GenericNumTraits<number::Number<E, F>> {
  /// The default of isApprox and the like: Eigen's own for the format, or else none.
  static number::Number<E, F> dummy_precision() {
    if constexpr (format_of<F> == Format::f64) return Eigen::NumTraits<double>::dummy_precision();
    if constexpr (format_of<F> == Format::f32) return Eigen::NumTraits<float>::dummy_precision();
    if constexpr (format_of<F> == Format::f16) {
      return static_cast<float>(Eigen::NumTraits<Eigen::half>::dummy_precision());
    }
    if constexpr (format_of<F> == Format::bf16) {
      return static_cast<float>(Eigen::NumTraits<Eigen::bfloat16>::dummy_precision());
    }
    return 0;
  }
};

template <BoundedType T>
struct RegroupedProduct {
  static_assert(!BoundedType<T>,
                "errbound: Eigen's prod() regroups its factors, which no profile allows. Multiply "
                "in a loop");
};

}  // namespace errbound::detail

// Where Eigen has one formula for floats and another for scalars that it does not know.
namespace Eigen::internal {

template <errbound::detail::NumberType T>
struct rsqrt_impl<T> {
  static T run(const T& x) { return errbound::number::rsqrt(x); }
};

template <errbound::detail::NumberType T>
struct scalar_log2_op<T> {
  T operator()(const T& x) const { return errbound::number::log2(x); }
};

template <errbound::detail::BoundedType T>
struct scalar_logistic_op<T> {
  static_assert(!errbound::detail::BoundedType<T>,
                "errbound: Eigen's logistic() is a rational approximation for floats. Write "
                "1 / (1 + (-x).exp())");
};

template <int Architecture, class Scalar, class Matrix, class Inverse>
struct compute_inverse_size4;

template <int Architecture, errbound::detail::BoundedType T, class Matrix, class Inverse>
struct compute_inverse_size4<Architecture, T, Matrix, Inverse> {
  static_assert(!errbound::detail::BoundedType<T>,
                "errbound: Eigen inverts a fixed 4 by 4 matrix of floats by another formula. Write "
                "the kernel's formula out");
};

template <errbound::detail::BoundedType T, class Evaluator>
struct redux_impl<scalar_product_op<T, T>, Evaluator, DefaultTraversal, NoUnrolling>
    : errbound::detail::RegroupedProduct<T> {};

template <errbound::detail::BoundedType T, class Evaluator>
struct redux_impl<scalar_product_op<T, T>, Evaluator, DefaultTraversal, CompleteUnrolling>
    : errbound::detail::RegroupedProduct<T> {};

}  // namespace Eigen::internal
