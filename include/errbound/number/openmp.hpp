#pragma once

// OpenMP's reductions for the number types. It has no way to declare them for a template.

#include <errbound/number/functions.hpp>
#include <errbound/number/number.hpp>

// No macro reveals -fopenmp-simd, so the pragmas are always there. Without OpenMP they are ignored,
// silently only in a system header.
#if defined(_OPENMP) || !defined(__CUDACC__)
#pragma GCC system_header

#define ERRBOUND_PRAGMA(...) _Pragma(#__VA_ARGS__)

// clang-format off
#define ERRBOUND_REDUCTIONS(...)                                                             \
  ERRBOUND_PRAGMA(omp declare reduction(+ : __VA_ARGS__ : omp_out += omp_in)                 \
                  initializer(omp_priv = 0))                                                 \
  ERRBOUND_PRAGMA(omp declare reduction(* : __VA_ARGS__ : omp_out *= omp_in)                 \
                  initializer(omp_priv = 1))                                                 \
  ERRBOUND_PRAGMA(omp declare reduction(min : __VA_ARGS__ : omp_out = min(omp_out, omp_in))  \
                  initializer(omp_priv = omp_orig))                                          \
  ERRBOUND_PRAGMA(omp declare reduction(max : __VA_ARGS__ : omp_out = max(omp_out, omp_in))  \
                  initializer(omp_priv = omp_orig))
// clang-format on

#define ERRBOUND_REDUCTIONS_IN(F)                                                               \
  ERRBOUND_REDUCTIONS(Bounded<F, Fast>, Bounded<F, Precise>, Interval<F>, Affine<F>,            \
                      Number<detail::engine::Multiprecision, F>, Rounded<F, Rounding::nearest>, \
                      Rounded<F, Rounding::zero>, Rounded<F, Rounding::up>,                     \
                      Rounded<F, Rounding::down>, Rounded<F, Rounding::any>,                    \
                      Number<detail::engine::Balls, F>, Number<detail::engine::Sampling, F>,    \
                      Number<detail::engine::Replaying, F>, Number<detail::engine::Tuned, F>,   \
                      Number<detail::engine::Recording, F>)

namespace errbound::number {
ERRBOUND_REDUCTIONS_IN(double)
ERRBOUND_REDUCTIONS_IN(float)
}  // namespace errbound::number

#undef ERRBOUND_REDUCTIONS_IN
#undef ERRBOUND_REDUCTIONS
#undef ERRBOUND_PRAGMA

#endif
