#pragma once

// Eigen would take a number type as it comes, and bound other sums than those it forms with floats.
// This makes it an error to leave eigen.hpp out.

#include <errbound/number/concepts.hpp>

namespace errbound::detail {

template <class T>
struct EigenTraits {
  static_assert(!NumberType<T>,
                "errbound: include <errbound/number/eigen.hpp> before a kernel that uses Eigen");
};

}  // namespace errbound::detail

namespace Eigen {

template <class T>
struct NumTraits;

template <errbound::detail::Engine E, errbound::detail::FormatTag F>
struct NumTraits<errbound::number::Number<E, F>>
    : errbound::detail::EigenTraits<errbound::number::Number<E, F>> {};

}  // namespace Eigen
