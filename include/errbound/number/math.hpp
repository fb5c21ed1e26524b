#pragma once

// `using namespace errbound::math;` gives a template every function for every number type, float
// and double included. This header needs only the standard library, and nothing to link.

#include <cmath>
#include <concepts>
#include <cstdlib>
#include <type_traits>

#include <errbound/number/c_spellings.hpp>
#include <errbound/number/functions.hpp>

namespace errbound::math {

// NOLINTBEGIN(misc-unused-using-decls): they are the interface
using std::abs;
using std::ceil;
using std::cos;
using std::erf;
using std::exp;
using std::exp2;
using std::expm1;
using std::fabs;
using std::floor;
using std::fma;
using std::fmax;
using std::fmin;
using std::isfinite;
using std::isinf;
using std::isnan;
using std::log;
using std::log1p;
using std::log2;
using std::pow;
using std::round;
using std::sin;
using std::sqrt;
using std::tanh;
using std::trunc;

using ::ceilf;
using ::cosf;
using ::erff;
using ::exp2f;
using ::expf;
using ::expm1f;
using ::fabsf;
using ::floorf;
using ::fmaf;
using ::fmaxf;
using ::fminf;
using ::log1pf;
using ::log2f;
using ::logf;
using ::powf;
using ::roundf;
using ::sinf;
using ::sqrtf;
using ::tanhf;
using ::truncf;

using number::abs;
using number::ceil;
using number::ceilf;
using number::clamp;
using number::cos;
using number::cosf;
using number::erf;
using number::erff;
using number::exp;
using number::exp2;
using number::exp2f;
using number::expf;
using number::expm1;
using number::expm1f;
using number::fabs;
using number::fabsf;
using number::floor;
using number::floorf;
using number::fma;
using number::fmaf;
using number::fmax;
using number::fmaxf;
using number::fmin;
using number::fminf;
using number::isfinite;
using number::isinf;
using number::isnan;
using number::log;
using number::log1p;
using number::log1pf;
using number::log2;
using number::log2f;
using number::logf;
using number::max;
using number::min;
using number::pow;
using number::powf;
using number::round;
using number::roundf;
using number::rsqrt;
using number::rsqrtf;
using number::select;
using number::sin;
using number::sinf;
using number::sqrt;
using number::sqrtf;
using number::stored;
using number::tanh;
using number::tanhf;
using number::trunc;
using number::truncf;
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
template <std::floating_point... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE auto rsqrt(T... x) {
#ifdef __CUDA_ARCH__
  return ::rsqrt(x...);
#else
  return 1 / std::sqrt(x...);
#endif
}
template <std::floating_point... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE float rsqrtf(T... x) {
  return math::rsqrt(static_cast<float>(x)...);
}
template <std::floating_point... T>
requires(sizeof...(T) == 1) ERRBOUND_HOST_DEVICE constexpr auto stored(T... x) { return (x, ...); }

}  // namespace errbound::math
