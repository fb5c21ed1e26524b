#pragma once

// The math functions of errbound's number types, where argument-dependent lookup finds them.

#include <errbound/number/rules.hpp>

namespace errbound::number {

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto abs(const T&... x) {
  return detail::Access::apply(detail::Unary::abs, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto floor(const T&... x) {
  return detail::Access::apply(detail::Unary::floor, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto ceil(const T&... x) {
  return detail::Access::apply(detail::Unary::ceil, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto trunc(const T&... x) {
  return detail::Access::apply(detail::Unary::trunc, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto round(const T&... x) {
  return detail::Access::apply(detail::Unary::round, x...);
}

/// Says that the kernel stores x here, so that no sum is regrouped across this point.
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto stored(const T&... x) {
  return detail::Access::apply(detail::Unary::stored, x...);
}

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto sqrt(const T&... x) {
  return detail::Access::apply(Operation::sqrt, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto rsqrt(const T&... x) {
  return detail::Access::apply(Operation::rsqrt, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto exp(const T&... x) {
  return detail::Access::apply(Operation::exp, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto exp2(const T&... x) {
  return detail::Access::apply(Operation::exp2, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto expm1(const T&... x) {
  return detail::Access::apply(Operation::expm1, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto log(const T&... x) {
  return detail::Access::apply(Operation::log, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto log2(const T&... x) {
  return detail::Access::apply(Operation::log2, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto log1p(const T&... x) {
  return detail::Access::apply(Operation::log1p, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto sin(const T&... x) {
  return detail::Access::apply(Operation::sin, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto cos(const T&... x) {
  return detail::Access::apply(Operation::cos, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto tanh(const T&... x) {
  return detail::Access::apply(Operation::tanh, x...);
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto erf(const T&... x) {
  return detail::Access::apply(Operation::erf, x...);
}

// What may be a scalar is taken by value, because device code cannot refer to a host's constant.
template <class... T>
requires detail::TwoOperands<T...> ERRBOUND_HOST_DEVICE auto pow(T... x) {
  return detail::Access::apply<detail::Common<T...>>(detail::Binary::pow, x...);
}
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto min(A a, B b) {
  return detail::Access::apply<detail::Common<A, B>>(detail::Binary::min, a, b);
}
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto max(A a, B b) {
  return detail::Access::apply<detail::Common<A, B>>(detail::Binary::max, a, b);
}
template <class X, class Lo, class Hi>
requires detail::Operands<X, Lo, Hi> ERRBOUND_HOST_DEVICE auto clamp(X x, Lo lo, Hi hi) {
  using T = detail::Common<X, Lo, Hi>;
  return detail::Access::apply<T>(detail::Binary::min,
                                  detail::Access::apply<T>(detail::Binary::max, x, lo), hi);
}
template <class A, class B, class C>
requires detail::Operands<A, B, C> ERRBOUND_HOST_DEVICE auto fma(A a, B b, C c) {
  return detail::Access::fma<detail::Common<A, B, C>>(a, b, c);
}
/// By reference, so that the rules can tell a square.
template <detail::NumberType T, class C>
requires detail::Operands<T, C> ERRBOUND_HOST_DEVICE auto fma(const T& a, const T& b, C c) {
  return detail::Access::fma<detail::Common<T, C>>(a, b, c);
}

// These have the signatures of the standard's, which would branch, and so win by their constraint.
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T min(const T& a, const T& b) {
  return detail::Access::apply(detail::Binary::min, a, b);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T max(const T& a, const T& b) {
  return detail::Access::apply(detail::Binary::max, a, b);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T clamp(const T& x, const T& lo, const T& hi) {
  return min(max(x, lo), hi);
}

/// `condition ? a : b`, without a branch.
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto select(Condition condition, A a, B b) {
  return detail::Access::select<detail::Common<A, B>>(condition, a, b);
}
template <detail::Untyped A, detail::Untyped B>
ERRBOUND_HOST_DEVICE detail::Choice<A, B> select(Condition condition, A a, B b) {
  return {condition, a, b};
}

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Condition isnan(const T&... x) {
  return ((x != x), ...);  // NOLINT(misc-redundant-expression): only NaN differs from itself
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Condition isinf(const T&... x) {
  return abs(x...) == __builtin_huge_val();
}
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Condition isfinite(const T&... x) {
  return abs(x...) < __builtin_huge_val();
}

}  // namespace errbound::number
