// Claim, for all of them: each step is monotone in the one before, and rounds the way that moves
// the result in the wanted direction.

#include "rules/error_functions.hpp"

#include <algorithm>

#include <errbound/number/plain_extras.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {
namespace {

/// With bits to spare beyond an argument's and a result's.
class Intermediate {
 public:
  Intermediate(mpfr_srcptr result, mpfr_srcptr x) {
    mpfr_init2(&number_, std::max(mpfr_get_prec(result), mpfr_min_prec(x)) + 64);
  }
  ~Intermediate() { mpfr_clear(&number_); }
  Intermediate(const Intermediate&) = delete;
  Intermediate& operator=(const Intermediate&) = delete;

  operator mpfr_ptr() { return &number_; }

 private:
  __mpfr_struct number_{};
};

mpfr_rnd_t opposite(mpfr_rnd_t mode) { return mode == MPFR_RNDD ? MPFR_RNDU : MPFR_RNDD; }

void root_of_pi(mpfr_ptr result, mpfr_rnd_t mode) {
  mpfr_const_pi(result, mode);
  mpfr_sqrt(result, result, mode);
}

/// The x with erf(x) = y for 0 < y <= 1/2, or in the tail, with erfc(x) = y. Newton's method only
/// finds a candidate; the function's own bound at that decides.
void solve(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode, bool is_tail) {
  const DefaultEnvironment modes;  // For the long doubles.
  const MpfrRoutine function = is_tail ? mpfr_erfc : mpfr_erf;
  Intermediate x(result, y);
  Intermediate step(result, y);
  Intermediate factor(result, y);
  const long double rough = mpfr_get_ld(y, MPFR_RNDN);
  if (is_tail && rough < 0x1p-16000L) {
    // Far below every format, a wide bound will do: erfc(2 x) < y = exp(-4 x^2) < erfc(x).
    mpfr_log(x, y, opposite(mode));
    mpfr_neg(x, x, mode);
    mpfr_sqrt(result, x, mode);
    if (mode == MPFR_RNDD) mpfr_div_2ui(result, result, 1, mode);
    return;
  }
  mpfr_set_ld(x, is_tail ? plain::erfcinv(rough) : plain::erfinv(rough), MPFR_RNDN);
  for (mpfr_prec_t right = 45; right < mpfr_get_prec(result) + 16; right = 2 * right - 15) {
    function(step, x, MPFR_RNDN);
    mpfr_sub(step, step, y, MPFR_RNDN);
    mpfr_sqr(factor, x, MPFR_RNDN);
    mpfr_exp(factor, factor, MPFR_RNDN);
    mpfr_mul(step, step, factor, MPFR_RNDN);
    root_of_pi(factor, MPFR_RNDN);
    mpfr_div_si(factor, factor, is_tail ? 2 : -2, MPFR_RNDN);
    mpfr_fma(x, step, factor, x, MPFR_RNDN);
  }
  const bool needs_less = (mode == MPFR_RNDD) != is_tail;
  for (mpfr_set(result, x, mode);; (mode == MPFR_RNDD ? mpfr_nextbelow : mpfr_nextabove)(result)) {
    function(step, result, needs_less ? MPFR_RNDU : MPFR_RNDD);
    if ((needs_less ? mpfr_lessequal_p(step, y) : mpfr_greaterequal_p(step, y)) != 0) return;
  }
}

/// erfcinv, for y up to a half.
void invert_tail(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode) {
  if (mpfr_zero_p(y) != 0) return mpfr_set_inf(result, 1);
  mpfr_sgn(y) < 0 ? mpfr_set_nan(result) : solve(result, y, mode, true);
}

}  // namespace

int bound_normcdf(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  const bool is_negative = mpfr_signbit(x) != 0;
  const mpfr_rnd_t of_size = is_negative ? opposite(mode) : mode;
  Intermediate scaled(result, x);
  mpfr_sqrt_ui(scaled, 2, opposite(of_size));
  mpfr_div(scaled, x, scaled, mode);
  mpfr_neg(scaled, scaled, mode);
  mpfr_erfc(result, scaled, mode);
  return mpfr_div_2ui(result, result, 1, mode);
}

/// Where exp(x^2) leaves MPFR's range, it is 1 / (sqrt(pi) d(1)), where d(k) = x + (k / 2) /
/// d(k + 1) lies between x and infinity (Abramowitz and Stegun, 7.1.14).
int bound_erfcx(mpfr_ptr result, mpfr_srcptr x, mpfr_rnd_t mode) {
  Intermediate first(result, x);
  Intermediate second(result, x);
  if (mpfr_nan_p(x) != 0 || mpfr_cmp_ui(x, 1024) < 0) {
    mpfr_sqr(first, x, mode);
    mpfr_exp(first, first, mode);
    mpfr_erfc(second, x, mode);
    return mpfr_mul(result, first, second, mode);
  }
  constexpr unsigned depth = 32;  // Even, so that the last step rounds against `mode`.
  mpfr_rnd_t own = opposite(mode);
  own == MPFR_RNDU ? mpfr_set_inf(first, 1) : void(mpfr_set(first, x, own));
  for (unsigned k = depth; k > 0; --k) {
    own = opposite(own);
    mpfr_d_div(first, k * 0.5, first, own);
    mpfr_add(first, first, x, own);
  }
  root_of_pi(second, own);
  mpfr_mul(first, first, second, own);
  return mpfr_ui_div(result, 1, first, mode);
}

int bound_erfinv(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode) {
  if (mpfr_nan_p(y) != 0 || mpfr_zero_p(y) != 0) return mpfr_set(result, y, mode);
  const bool is_negative = mpfr_sgn(y) < 0;
  const mpfr_rnd_t of_size = is_negative ? opposite(mode) : mode;
  Intermediate size(result, y);
  mpfr_abs(size, y, mode);
  if (mpfr_cmp_d(size, 0.5) <= 0) {
    solve(result, size, of_size, false);
  } else {
    mpfr_ui_sub(size, 1, size, MPFR_RNDN);  // Exact, within the domain.
    invert_tail(result, size, of_size);
  }
  return is_negative ? mpfr_neg(result, result, mode) : 0;
}

int bound_erfcinv(mpfr_ptr result, mpfr_srcptr y, mpfr_rnd_t mode) {
  Intermediate own(result, y);
  if (mpfr_nan_p(y) != 0 || mpfr_cmp_d(y, 0.5) >= 0) {
    mpfr_ui_sub(own, 1, y, MPFR_RNDN);  // Likewise.
    return bound_erfinv(result, own, mode);
  }
  mpfr_set(own, y, mode);
  invert_tail(result, own, mode);
  return 0;
}

}  // namespace errbound::detail
