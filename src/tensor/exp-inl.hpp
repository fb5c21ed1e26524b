// exp, for each of Highway's targets. Every claim holds whether or not mul_add is fused.

#include <numbers>

#include "tensor/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

inline constexpr double least_exponent = -700;
/// Relative.
template <bool IsWide>
inline constexpr double exp_error = IsWide ? 0x1p-60 : 0x1p-48;

/// Exact, up to 18!.
constexpr double factorial(int n) { return n == 0 ? 1 : n * factorial(n - 1); }

/// The terms of exp's series from the power `first` to the power `last`, over r^first.
template <int first, int last>
HWY_INLINE Lanes series(Lanes r) {
  constexpr double coefficient = 1 / factorial(first);
  if constexpr (first == last) {
    return coefficient;
  } else {
    return mul_add(series<first + 1, last>(r), r, coefficient);
  }
}

/// c + r x, for |r x| <= c.
HWY_INLINE Pair horner_step(double c, Lanes r, Pair x) {
  const Pair product = exact_product(r, x.high);
  const Pair sum = exact_ordered_sum(c, product.high);
  return {sum.high, sum.low + mul_add(r, x.low, product.low)};
}

/// Within `exp_error`, for |x| up to 700. The low part may underflow.
///
/// Claim: x = k ln 2 + r, with |k| < 2^11 and |r| < 0.347. The high part of ln 2 has 32 bits, so
/// its product with k is exact, and so is the difference from x (unless k is 0, both are multiples
/// of 2^-54, and the difference is below 1/2). The rest of r is below 2^-21, and errs by under
/// 2^-72. An absolute error in exp(r) is a relative one at most 1.42 times as large. With v =
/// 2^-53:
///
/// For f32, r is rounded, by v / 4. The series after r^12 is below 1.6 v. Horner's rule errs by at
/// most the sum of (2 j + 2) v |r|^j / j!, coefficients included, which is below 3.9 v (Higham,
/// Accuracy and Stability of Numerical Algorithms, 5.1). In all, that is under 9 v < 2^-49.
///
/// For f64, the series after r^15 is below 2^-68. The terms from r^4 on are summed in doubles, and
/// err by the sum of (2 j - 5) v |r|^j / j!, below 0.0021 v. The last four steps are in pairs, and
/// the low part of r is a factor 1 + low; together they err by under 2^-98. In all: under 2^-61.
template <bool IsWide>
HWY_INLINE Pair exp_of(Pair x) {
  constexpr double ln2_high = 0x1.62e42feep-1;
  constexpr double ln2_low = 0x1.a39ef35793c76p-33;
  // Adding it rounds to a whole number k, and leaves the exponent of 2^k in the low bits.
  constexpr double shifter = 0x1.8p52 + 1023;
  const Lanes shifted = mul_add(x.high, std::numbers::log2e, shifter);
  const Lanes k = shifted - shifter;
  const Lanes power = hn::BitCast(tag, hn::ShiftLeft<52>(hn::BitCast(bits_tag, shifted.raw)));
  const Lanes most = mul_add(-k, ln2_high, x.high);
  const Lanes rest = mul_add(-k, ln2_low, x.low);
  if constexpr (IsWide) {
    constexpr double sixth_low = 0x1.5555555555555p-57;
    const Pair r = exact_sum(most, rest);
    Pair sum = exact_ordered_sum(1.0 / 6, r.high * series<4, 15>(r.high));
    sum.low = sum.low + sixth_low;
    sum = horner_step(1, r.high, horner_step(1, r.high, horner_step(0.5, r.high, sum)));
    return {sum.high * power, mul_add(sum.high, r.low, sum.low) * power};
  } else {
    return {series<0, 12>(most + rest) * power, 0};
  }
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
