#pragma once

// The simulator's numbers. They use MPFR directly, and none of the arithmetic under test.

#include <algorithm>
#include <array>
#include <cmath>
#include <compare>
#include <concepts>

#define MPFR_USE_NO_MACRO
#include <mpfr.h>

#include <errbound/arithmetic/format.hpp>

namespace property {

/// An MPFR number that needs no allocation.
class Big {
 public:
  static constexpr int precision = 192;

  Big() { mpfr_custom_init_set(&number_, MPFR_ZERO_KIND, 0, precision, limbs_.data()); }
  Big(double value) : Big() { mpfr_set_d(get(), value, MPFR_RNDN); }
  Big(const Big& other) { *this = other; }
  Big& operator=(const Big& other) {
    if (this == &other) return *this;
    limbs_ = other.limbs_;
    number_ = other.number_;
    mpfr_custom_move(&number_, limbs_.data());
    return *this;
  }

  /// Calls an MPFR function and rounds to odd, so that any later rounding is that of the real
  /// result.
  template <std::same_as<Big>... Operands,
            std::invocable<mpfr_ptr, decltype(std::declval<const Operands&>().get())..., mpfr_rnd_t>
                Function>
  static Big of(Function function, const Operands&... operands) {
    Big result;
    const int side = function(result.get(), operands.get()..., MPFR_RNDZ);
    if (side != 0 && result.is_zero()) (side < 0 ? mpfr_nextabove : mpfr_nextbelow)(result.get());
    if (side != 0) result.limbs_[0] |= 1;
    return result;
  }

  mpfr_ptr get() { return &number_; }
  mpfr_srcptr get() const { return &number_; }

  bool is_nan() const { return mpfr_nan_p(get()) != 0; }
  bool is_zero() const { return mpfr_zero_p(get()) != 0; }
  bool is_finite() const { return mpfr_number_p(get()) != 0; }
  bool is_regular() const { return mpfr_regular_p(get()) != 0; }
  bool is_negative() const { return mpfr_signbit(get()) != 0; }
  /// floor(log2 |x|), for a regular x.
  long exponent() const { return mpfr_get_exp(get()) - 1; }
  double to_double() const { return mpfr_get_d(get(), MPFR_RNDN); }

  Big scaled(long power) const {
    Big result;
    mpfr_mul_2si(result.get(), get(), power, MPFR_RNDZ);
    return result;
  }

  Big operator-() const { return of(mpfr_neg, *this); }
  friend Big abs(const Big& x) { return of(mpfr_abs, x); }
  friend Big operator+(const Big& a, const Big& b) { return of(mpfr_add, a, b); }
  friend Big operator-(const Big& a, const Big& b) { return of(mpfr_sub, a, b); }
  friend Big operator*(const Big& a, const Big& b) { return of(mpfr_mul, a, b); }
  friend Big operator/(const Big& a, const Big& b) { return of(mpfr_div, a, b); }

  friend std::partial_ordering operator<=>(const Big& a, const Big& b) {
    if (a.is_nan() || b.is_nan()) return std::partial_ordering::unordered;
    return mpfr_cmp(a.get(), b.get()) <=> 0;
  }
  friend bool operator==(const Big& a, const Big& b) { return std::is_eq(a <=> b); }

 private:
  std::array<mp_limb_t, precision / GMP_NUMB_BITS> limbs_{};
  __mpfr_struct number_{};
};

/// The values of a binary format.
class Grid {
 public:
  Grid(int precision, long lowest, long highest)
      : precision_(precision),
        lowest_(lowest),
        largest_((Big(2) - Big(1).scaled(1 - precision)).scaled(highest)) {}
  explicit Grid(const errbound::FormatInfo& format)
      : precision_(format.precision),
        lowest_(std::ilogb(format.smallest_normal)),
        largest_(format.largest) {}

  int precision() const { return precision_; }
  const Big& largest() const { return largest_; }
  bool is_subnormal(const Big& x) const { return x.is_regular() && x.exponent() < lowest_; }

  /// The exponent of the gap from a finite x away from zero.
  long gap(const Big& x) const {
    return (x.is_zero() ? lowest_ : std::max(x.exponent(), lowest_)) + 1 - precision_;
  }

  /// Rounds as if the exponent had no upper limit.
  Big snap(const Big& x, mpfr_rnd_t mode) const {
    if (!x.is_regular()) return x;
    const long power = gap(x);
    Big steps = x.scaled(-power);
    mpfr_rint(steps.get(), steps.get(), mode);
    return steps.scaled(power);
  }

  Big round(const Big& x, mpfr_rnd_t mode = MPFR_RNDN) const {
    Big snapped = snap(x, mode);
    if (!snapped.is_regular() || mpfr_cmpabs(snapped.get(), largest_.get()) <= 0) return snapped;
    const bool away = mode != MPFR_RNDZ && mode != (x.is_negative() ? MPFR_RNDU : MPFR_RNDD);
    const Big size = away ? Big(HUGE_VAL) : largest_;
    return x.is_negative() ? -size : size;
  }

 private:
  int precision_;
  long lowest_;
  Big largest_;
};

}  // namespace property
