#pragma once

// C's spellings of the math functions. As in C, those that end in f work in float.

#include <errbound/number/composed_functions.hpp>

namespace errbound::number {

template <class... T>
requires detail::OneNumber<T...> ERRBOUND_HOST_DEVICE auto fabs(const T&... x) { return abs(x...); }
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fmin(A a, B b) { return min(a, b); }
template <class A, class B>
requires detail::Operands<A, B> ERRBOUND_HOST_DEVICE auto fmax(A a, B b) { return max(a, b); }

#define ERRBOUND_IN_FLOAT(name, arity)                        \
  template <class... T>                                       \
  requires(sizeof...(T) == (arity) && detail::Operands<T...>) \
      ERRBOUND_HOST_DEVICE auto name##f(T... x) {             \
    using Single = Rebind<detail::Common<T...>, float>;       \
    return name(Single(x)...);                                \
  }
#define ERRBOUND_ROW(name, ...) ERRBOUND_IN_FLOAT(name, 1)
ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_INTEGRAL_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_IN_FLOAT(fabs, 1)
ERRBOUND_IN_FLOAT(fmin, 2)
ERRBOUND_IN_FLOAT(fmax, 2)
ERRBOUND_IN_FLOAT(fdim, 2)
ERRBOUND_IN_FLOAT(nearbyint, 1)
ERRBOUND_IN_FLOAT(fma, 3)
#undef ERRBOUND_ROW
#define ERRBOUND_ROW(name, ...) ERRBOUND_IN_FLOAT(name, 2)
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
#undef ERRBOUND_IN_FLOAT

#define ERRBOUND_FIRST_IN_FLOAT(name)                           \
  template <detail::NumberType T, class... More>                \
  ERRBOUND_HOST_DEVICE auto name##f(const T& x, More... more) { \
    return name(Rebind<T, float>(x), more...);                  \
  }
ERRBOUND_FIRST_IN_FLOAT(ldexp)
ERRBOUND_FIRST_IN_FLOAT(scalbn)
ERRBOUND_FIRST_IN_FLOAT(frexp)
#undef ERRBOUND_FIRST_IN_FLOAT

template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE auto modff(const T& x, T* whole, None...) {
  Rebind<T, float> own;
  const auto fraction = modf(Rebind<T, float>(x), &own);
  *whole = T(own);
  return fraction;
}
template <detail::NumberType T, class... None>
ERRBOUND_HOST_DEVICE void sincosf(T x, T* sine, T* cosine, None...) {
  *sine = T(sinf(x));
  *cosine = T(cosf(x));
}

}  // namespace errbound::number
