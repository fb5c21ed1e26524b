#pragma once

// The math functions of errbound's number types, where argument-dependent lookup finds them.

#include <errbound/number/rules.hpp>

namespace errbound::number {

#define ERRBOUND_UNARY(name, operation)                                            \
  template <class... T>                                                            \
  requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto name(const T&... x) { \
    return detail::Access::apply(operation, x...);                                 \
  }
#define ERRBOUND_ROW(name, ...) ERRBOUND_UNARY(name, Operation::name)
ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
#define ERRBOUND_ROW(name, ...) ERRBOUND_UNARY(name, detail::Unary::name)
ERRBOUND_INTEGRAL_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
ERRBOUND_UNARY(abs, detail::Unary::abs)
/// Says that the kernel stores x here, so that no sum is regrouped across this point.
ERRBOUND_UNARY(stored, detail::Unary::stored)
#undef ERRBOUND_UNARY

// What may be a scalar is taken by value, because device code cannot refer to a host's constant.
#define ERRBOUND_ROW(name, ...)                                                     \
  template <class... T>                                                             \
  requires detail::TwoOperands<T...> ERRBOUND_HOST_DEVICE auto name(T... x) {       \
    return detail::Access::apply<detail::Common<T...>>(detail::Binary::name, x...); \
  }
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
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
