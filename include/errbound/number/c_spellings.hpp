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

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto fabsf(const T&... x) {
  return abs(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto floorf(const T&... x) {
  return floor(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto ceilf(const T&... x) {
  return ceil(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto truncf(const T&... x) {
  return trunc(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto roundf(const T&... x) {
  return round(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto sqrtf(const T&... x) {
  return sqrt(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto rsqrtf(const T&... x) {
  return rsqrt(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto expf(const T&... x) {
  return exp(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto exp2f(const T&... x) {
  return exp2(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto expm1f(const T&... x) {
  return expm1(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto logf(const T&... x) {
  return log(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto log2f(const T&... x) {
  return log2(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto log1pf(const T&... x) {
  return log1p(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto sinf(const T&... x) {
  return sin(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto cosf(const T&... x) {
  return cos(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto tanhf(const T&... x) {
  return tanh(detail::Single<T>(x)...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto erff(const T&... x) {
  return erf(detail::Single<T>(x)...);
}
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
