#pragma once

// MPFR's function of each name. For the four that it lacks, these are errbound's own, which
// functions_test.cpp holds to their definitions.

#include "rules/error_functions.hpp"

namespace errbound::test {

inline detail::MpfrRoutine routine_of(Operation function) {
  constexpr detail::MpfrRoutine mpfr_rsqrt = mpfr_rec_sqrt;
  constexpr detail::MpfrRoutine mpfr_tgamma = mpfr_gamma;
  constexpr detail::MpfrRoutine mpfr_erfinv = detail::bound_erfinv;
  constexpr detail::MpfrRoutine mpfr_erfcinv = detail::bound_erfcinv;
  constexpr detail::MpfrRoutine mpfr_erfcx = detail::bound_erfcx;
  constexpr detail::MpfrRoutine mpfr_normcdf = detail::bound_normcdf;
  constexpr detail::MpfrRoutine mpfr_lgamma = [](mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
    int sign = 0;
    return ::mpfr_lgamma(result, &sign, x, mode);
  };
#define ERRBOUND_ROW(name, ...) \
  if (function == Operation::name) return mpfr_##name;
  ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
  return nullptr;
}

}  // namespace errbound::test
