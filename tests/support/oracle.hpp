#pragma once

// The truth for tests of rounding, straight from MPFR.

#define MPFR_USE_NO_MACRO
#include <mpfr.h>

#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/rounding.hpp>

namespace errbound::test {

class Big {
 public:
  explicit Big(double value = 0, mpfr_prec_t bits = 53) {
    mpfr_init2(&number_, bits);
    mpfr_set_d(&number_, value, MPFR_RNDN);
  }
  ~Big() { mpfr_clear(&number_); }
  Big(const Big&) = delete;
  Big& operator=(const Big&) = delete;

  operator mpfr_ptr() { return &number_; }

 private:
  __mpfr_struct number_{};
};

/// What IEEE 754 gives in a format, by the recipe in MPFR's manual for emulating subnormals.
template <std::invocable<mpfr_ptr, mpfr_rnd_t> Compute>
double ieee_result(const FormatInfo& format, Rounding rounding, Compute compute) {
  constexpr std::array modes{MPFR_RNDN, MPFR_RNDZ, MPFR_RNDU, MPFR_RNDD};
  const mpfr_rnd_t mode = modes.at(static_cast<std::size_t>(rounding));
  Big result(0, format.precision);
  const int side = compute(result, mode);
  mpfr_set_emin(std::ilogb(format.smallest_subnormal) + 1);
  mpfr_set_emax(std::ilogb(format.largest) + 1);
  mpfr_subnormalize(result, mpfr_check_range(result, side, mode), mode);
  mpfr_set_emin(MPFR_EMIN_DEFAULT);
  mpfr_set_emax(MPFR_EMAX_DEFAULT);
  return mpfr_get_d(result, MPFR_RNDN);
}

/// Equal, down to the sign of zero, or both NaN.
inline bool identical(double a, double b) {
  return std::isnan(a) ? std::isnan(b) : a == b && std::signbit(a) == std::signbit(b);
}

}  // namespace errbound::test
