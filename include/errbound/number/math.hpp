#pragma once

// `using namespace errbound::math;` gives a template every function for every number type, float
// and double included. This header needs only the standard library, and nothing to link.

#include <cmath>
#include <concepts>
#include <cstdlib>
#include <type_traits>

#include <errbound/number/c_spellings.hpp>
#include <errbound/number/plain_extras.hpp>

namespace errbound::math {

// NOLINTBEGIN(misc-unused-using-decls): they are the interface
#define ERRBOUND_ROW(name, if_standard) \
  if_standard(using std::name; using ::name##f;) using number::name, number::name##f;
ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_INTEGRAL_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_ROW)
ERRBOUND_OTHER_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW

using number::abs, number::isfinite, number::isinf, number::isnan, number::signbit;
using number::clamp, number::max, number::min, number::select, number::stored;
using number::sincos, number::sincosf;
using std::abs, std::isfinite, std::isinf, std::isnan, std::signbit;
// NOLINTEND(misc-unused-using-decls)

// By value, because device code cannot refer to a constant of the host.
template <detail::Scalar A, detail::Scalar B>
ERRBOUND_HOST_DEVICE constexpr auto select(bool condition, A a, B b) {
  using T = std::common_type_t<A, B>;
  return condition ? static_cast<T>(a) : static_cast<T>(b);
}
template <detail::Scalar A, detail::Scalar B>
ERRBOUND_HOST_DEVICE constexpr auto min(A a, B b) {
  using T = std::common_type_t<A, B>;
  return math::select(static_cast<T>(b) < static_cast<T>(a), b, a);
}
template <detail::Scalar A, detail::Scalar B>
ERRBOUND_HOST_DEVICE constexpr auto max(A a, B b) {
  using T = std::common_type_t<A, B>;
  return math::select(static_cast<T>(a) < static_cast<T>(b), b, a);
}
template <detail::Scalar X, detail::Scalar Lo, detail::Scalar Hi>
ERRBOUND_HOST_DEVICE constexpr auto clamp(X x, Lo lo, Hi hi) {
  return math::min(math::max(x, lo), hi);
}

// Packs, for the reason that OneNumber gives.
template <detail::Scalar... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE auto rsqrt(T... x) {
#ifdef __CUDA_ARCH__
  return ::rsqrt(static_cast<decltype(std::sqrt(x))>(x)...);
#else
  return 1 / std::sqrt(x...);
#endif
}
template <detail::Scalar... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE float rsqrtf(T... x) {
  return math::rsqrt(static_cast<float>(x)...);
}

#ifdef __CUDA_ARCH__
#define ERRBOUND_PLAIN(name) ::name
#else
#define ERRBOUND_PLAIN(name) detail::plain::name
#endif
// As in <cmath>, an integer counts as a double.
#define ERRBOUND_ROW(name, ...)                                            \
  template <detail::Scalar... T>                                           \
  requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE auto name(T... x) {     \
    using F = decltype(std::sqrt(x...));                                   \
    return static_cast<F>(ERRBOUND_PLAIN(name)(static_cast<F>(x)...));     \
  }                                                                        \
  template <detail::Scalar... T>                                           \
  requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE float name##f(T... x) { \
    return math::name(static_cast<float>(x)...);                           \
  }
ERRBOUND_EXTRA_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
#undef ERRBOUND_PLAIN

template <std::floating_point T, class... None>
ERRBOUND_HOST_DEVICE void sincos(T x, T* sine, T* cosine, None...) {
  *sine = std::sin(x);
  *cosine = std::cos(x);
}
template <std::floating_point T, class... None>
ERRBOUND_HOST_DEVICE void sincosf(T x, T* sine, T* cosine, None...) {
  *sine = std::sin(static_cast<float>(x));
  *cosine = std::cos(static_cast<float>(x));
}
template <std::same_as<double> T, class... None>
ERRBOUND_HOST_DEVICE float modff(T x, T* whole, None...) {
  return static_cast<float>(std::modf(static_cast<T>(static_cast<float>(x)), whole));
}

template <std::floating_point... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE constexpr auto stored(T... x) { return (x, ...); }

}  // namespace errbound::math
