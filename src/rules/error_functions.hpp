#pragma once

// The kin of erf that MPFR lacks. Each gives a lower bound for MPFR_RNDD and an upper one for
// MPFR_RNDU, which is nearly always the neighbour. None returns a ternary value.

#include "rules/functions.hpp"

namespace errbound::detail {

int bound_normcdf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode);
int bound_erfcx(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode);
int bound_erfinv(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode);
int bound_erfcinv(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode);

}  // namespace errbound::detail
