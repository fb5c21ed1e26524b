#pragma once

// The library's arithmetic needs rounding to nearest, gradual underflow and no traps. A kernel may
// run it in any thread and under any modes, so each operation sees to that by itself.

#include <concepts>

#include <errbound/attributes.hpp>
#include <errbound/verify/environment.hpp>

#ifdef __SSE2_MATH__
#include <xmmintrin.h>
#endif

namespace errbound::detail {

#ifdef __SSE2_MATH__
/// Costs two reads of the control register when the modes are right and no new flag is raised.
class HostModes {
 public:
  HostModes() {
    if ((saved_ & ~exception_flags) != default_modes) _mm_setcsr(default_modes);
  }
  ~HostModes() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }
  HostModes(const HostModes&) = delete;
  HostModes& operator=(const HostModes&) = delete;

 private:
  static constexpr unsigned default_modes = 0x1f80;
  static constexpr unsigned exception_flags = 0x3f;

  unsigned saved_ = _mm_getcsr();
};
#else
using HostModes = DefaultEnvironment;
#endif

/// Those of FE_ALL_EXCEPT that stop this thread.
inline int trapped_exceptions() {
#ifdef __SSE2_MATH__
  constexpr unsigned masks = 0x1f80;
  return static_cast<int>((~_mm_getcsr() & masks) >> 7);
#elif defined(__GLIBC__)
  return fegetexcept();
#else
  return 0;
#endif
}

template <std::invocable Work>
auto in_default_modes(const Work& work) {
  const HostModes modes;
  // Compilers move arithmetic across a change of modes, but not out of a call that they cannot see.
  decltype(work()) (*volatile opaque)(const Work&) = [](const Work& given) { return given(); };
  return opaque(work);
}

#if defined(__x86_64__) && defined(__OPTIMIZE__)
template <std::invocable Work>
__attribute__((target("avx2,fma,bmi2"), flatten, noinline)) auto in_avx2(const Work& work) {
  return work();
}
#endif

/// Compiles all that the work calls once more, for AVX2. No operation is fused, so the results are
/// the same.
template <std::invocable Work>
ERRBOUND_INLINE auto in_widest_vectors(const Work& work) {
#if defined(__x86_64__) && defined(__OPTIMIZE__)
  if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
      __builtin_cpu_supports("bmi2")) {
    return in_avx2(work);
  }
#endif
  return [&]() ERRBOUND_LEAN { return work(); }();
}

}  // namespace errbound::detail
