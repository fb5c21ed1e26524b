#pragma once

// The math functions of errbound's number types, where argument-dependent lookup finds them.

#include <type_traits>

#include <errbound/number/rules.hpp>

namespace errbound::number {

template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T abs(const T& x) {
  return detail::Access::apply(detail::Unary::abs, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T floor(const T& x) {
  return detail::Access::apply(detail::Unary::floor, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T ceil(const T& x) {
  return detail::Access::apply(detail::Unary::ceil, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T trunc(const T& x) {
  return detail::Access::apply(detail::Unary::trunc, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T round(const T& x) {
  return detail::Access::apply(detail::Unary::round, x);
}

/// Says that the kernel stores x here, so that no sum is regrouped across this point.
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T stored(const T& x) {
  return detail::Access::apply(detail::Unary::stored, x);
}

template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T sqrt(const T& x) {
  return detail::Access::apply(Operation::sqrt, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T rsqrt(const T& x) {
  return detail::Access::apply(Operation::rsqrt, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T exp(const T& x) {
  return detail::Access::apply(Operation::exp, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T exp2(const T& x) {
  return detail::Access::apply(Operation::exp2, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T expm1(const T& x) {
  return detail::Access::apply(Operation::expm1, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T log(const T& x) {
  return detail::Access::apply(Operation::log, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T log2(const T& x) {
  return detail::Access::apply(Operation::log2, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T log1p(const T& x) {
  return detail::Access::apply(Operation::log1p, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T sin(const T& x) {
  return detail::Access::apply(Operation::sin, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T cos(const T& x) {
  return detail::Access::apply(Operation::cos, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T tanh(const T& x) {
  return detail::Access::apply(Operation::tanh, x);
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE T erf(const T& x) {
  return detail::Access::apply(Operation::erf, x);
}

template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto pow(const A& a, const B& b) {
  return detail::Access::apply<std::common_type_t<A, B>>(detail::Binary::pow, a, b);
}
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto min(const A& a, const B& b) {
  return detail::Access::apply<std::common_type_t<A, B>>(detail::Binary::min, a, b);
}
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto max(const A& a, const B& b) {
  return detail::Access::apply<std::common_type_t<A, B>>(detail::Binary::max, a, b);
}
template <class X, class Lo, class Hi>
requires detail::Operands<X, Lo, Hi> ERRBOUND_HOST_DEVICE auto clamp(const X& x, const Lo& lo,
                                                                     const Hi& hi) {
  using T = std::common_type_t<X, Lo, Hi>;
  return detail::Access::apply<T>(detail::Binary::min,
                                  detail::Access::apply<T>(detail::Binary::max, x, lo), hi);
}
template <class A, class B, class C>
requires detail::Operands<A, B, C> ERRBOUND_HOST_DEVICE auto fma(const A& a, const B& b,
                                                                 const C& c) {
  return detail::Access::fma<std::common_type_t<A, B, C>>(a, b, c);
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
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto select(Condition condition, const A& a,
                                                                 const B& b) {
  return detail::Access::select<std::common_type_t<A, B>>(condition, a, b);
}
template <detail::Scalar A, detail::Scalar B>
ERRBOUND_HOST_DEVICE detail::Choice select(Condition condition, A a, B b) {
  return {condition, detail::literal(a), detail::literal(b)};
}

template <detail::NumberType T>
ERRBOUND_HOST_DEVICE Condition isnan(const T& x) {
  return x != x;  // NOLINT(misc-redundant-expression): only NaN differs from itself
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE Condition isinf(const T& x) {
  return abs(x) == __builtin_huge_val();
}
template <detail::NumberType T>
ERRBOUND_HOST_DEVICE Condition isfinite(const T& x) {
  return abs(x) < __builtin_huge_val();
}

}  // namespace errbound::number
