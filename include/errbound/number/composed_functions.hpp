#pragma once

// The functions of <cmath> that are a few steps of the others, and those that have no rule.

#include <concepts>

#include <errbound/number/functions.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// Of a format that may only be known at run time.
template <FormatTag F>
inline constexpr int least_precision = 2;
template <StorageType F>
inline constexpr int least_precision<F> = info(format_of<F>).precision;

template <class... T>
inline constexpr bool has_rule = false;

}  // namespace errbound::detail

namespace errbound::number {

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto nearbyint(const T&... x) {
  return rint(x...);
}

/// A zero may have either sign in a bound, so there it is undecided.
template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Condition signbit(const T&... x) {
  return copysign(1, x...) < 0;
}

template <class... T>
requires detail::TwoOperands<T...> ERRBOUND_HOST_DEVICE auto fdim(T... both) {
  using Own = detail::Common<T...>;
  return max(select((Own(both) <= ...), 0, (Own(both) - ...)), 0);
}

// The empty packs rank these below a user's own templates, as OneNumber does.
template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE T ldexp(T x, int n, None...) {
  detail::for_each_exponent(detail::least_precision<typename T::Storage>, n, [&x](int part) {
    x = detail::Access::apply<T>(detail::Binary::ldexp, x, part);
  });
  return x;
}
template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE T scalbn(const T& x, int n, None...) {
  return ldexp(x, n);
}

/// A branch, as is every integer that comes from a number.
template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE T frexp(const T& x, int* exponent, None...) {
  *exponent = 0;
  if ((x == 0) | !isfinite(x)) return x;
  __builtin_frexp(detail::Rules<typename T::Engine::Value>::bound(detail::Access::target<T>(),
                                                                  detail::Access::state(x))
                      .reference,
                  exponent);
  // The reference is only a guess: it is rounded, and it does not saturate.
  while (abs(ldexp(x, -*exponent)) < 0.5) --*exponent;
  while (abs(ldexp(x, -*exponent)) >= 1) ++*exponent;
  return ldexp(x, -*exponent);
}

template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE T modf(T x, T* whole, None...) {
  *whole = trunc(x);
  return copysign(select(isinf(x), 0, x - *whole), x);
}

/// As in C and CUDA. It serves tensors too.
template <class T, class... None>
requires detail::NumberType<T> || detail::AnyTensor<T> ERRBOUND_HOST_DEVICE void sincos(T x,
                                                                                        T* sine,
                                                                                        T* cosine,
                                                                                        None...) {
  *sine = sin(x);
  *cosine = cos(x);
}

#define ERRBOUND_TO_INTEGER(name, Integer, to_whole)                                     \
  template <class... T>                                                                  \
  requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Integer name(const T&... x) {    \
    return static_cast<Integer>(to_whole(x...));                                         \
  }                                                                                      \
  template <class... T>                                                                  \
  requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE Integer name##f(const T&... x) { \
    return name(Rebind<T, float>(x)...);                                                 \
  }
ERRBOUND_TO_INTEGER(lround, long, round)
ERRBOUND_TO_INTEGER(llround, long long, round)
ERRBOUND_TO_INTEGER(lrint, long, rint)
ERRBOUND_TO_INTEGER(llrint, long long, rint)
#undef ERRBOUND_TO_INTEGER

// Without these, the error would be about a conversion to float.
#define ERRBOUND_NO_RULE_FOR(name, arity)                                                       \
  template <class... T>                                                                         \
  requires(sizeof...(T) == (arity) && (detail::NumberType<T> || ...)) ERRBOUND_HOST_DEVICE auto \
  name(const T&...) {                                                                           \
    static_assert(detail::has_rule<T...>,                                                       \
                  "errbound: there is no rule for " #name " with " #arity                       \
                  " argument(s)"                                                                \
                  ". Compute its value outside the kernel, and pass that in");                  \
    return 0;                                                                                   \
  }
#define ERRBOUND_NO_RULE(name, arity) \
  ERRBOUND_NO_RULE_FOR(name, arity) ERRBOUND_NO_RULE_FOR(name##f, arity)
ERRBOUND_NO_RULE(nextafter, 2)
ERRBOUND_NO_RULE(nexttoward, 2)
ERRBOUND_NO_RULE(remquo, 3)
ERRBOUND_NO_RULE(scalbln, 2)
ERRBOUND_NO_RULE(logb, 1)
ERRBOUND_NO_RULE(ilogb, 1)
ERRBOUND_NO_RULE(j0, 1)
ERRBOUND_NO_RULE(j1, 1)
ERRBOUND_NO_RULE(jn, 2)
ERRBOUND_NO_RULE(y0, 1)
ERRBOUND_NO_RULE(y1, 1)
ERRBOUND_NO_RULE(yn, 2)
ERRBOUND_NO_RULE(normcdfinv, 1)
ERRBOUND_NO_RULE_FOR(fpclassify, 1)
ERRBOUND_NO_RULE_FOR(isnormal, 1)
ERRBOUND_NO_RULE_FOR(hypot, 3)
#undef ERRBOUND_NO_RULE
#undef ERRBOUND_NO_RULE_FOR

}  // namespace errbound::number
