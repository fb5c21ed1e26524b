#pragma once

// C's spellings of the math functions. As in C, those that end in f work in float.

#include <errbound/number/functions.hpp>

namespace errbound {
namespace detail {

/// The number type in which a function of floats takes these arguments.
template <class... Ts>
using Single = Rebind<Common<Ts...>, float>;

}  // namespace detail

namespace number {

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto fabs(const T&... x) { return abs(x...); }
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fmin(A a, B b) { return min(a, b); }
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fmax(A a, B b) { return max(a, b); }

#define ERRBOUND_ROW(name, ...)                                                       \
  template <class... T>                                                               \
  requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto name##f(const T&... x) { \
    return name(detail::Single<T>(x)...);                                             \
  }
ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_INTEGRAL_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_ROW(fabs, ERRBOUND_STANDARD)
#undef ERRBOUND_ROW

template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fminf(A a, B b) {
  return min(detail::Single<A, B>(a), detail::Single<A, B>(b));
}
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fmaxf(A a, B b) {
  return max(detail::Single<A, B>(a), detail::Single<A, B>(b));
}
template <class... T>
requires detail::TwoOperands<T...> ERRBOUND_HOST_DEVICE auto powf(T... x) {
  using Single = detail::Single<T...>;
  return pow(Single(x)...);
}
template <class A, class B, class C>
requires detail::Operands<A, B, C> ERRBOUND_HOST_DEVICE auto fmaf(A a, B b, C c) {
  using T = detail::Single<A, B, C>;
  return fma(T(a), T(b), T(c));
}

}  // namespace number
}  // namespace errbound
