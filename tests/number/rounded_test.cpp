#include <doctest/doctest.h>

#include <errbound/errbound.hpp>

#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <random>
#include <string>

#include "support/oracle.hpp"

namespace errbound::test {
namespace {

/// Special values, any bit pattern, or a moderate number with few or many bits.
template <std::floating_point F>
F draw(std::mt19937_64& random) {
  using Limits = std::numeric_limits<F>;
  const std::array<F, 7> special{0,
                                 1,
                                 Limits::infinity(),
                                 Limits::quiet_NaN(),
                                 Limits::max(),
                                 Limits::min(),
                                 Limits::denorm_min()};
  const F sign = random() % 2 == 0 ? 1 : -1;
  const std::uint64_t kind = random() % 8;
  if (kind == 0) return sign * special[random() % special.size()];
  if (kind == 1) return sign * static_cast<F>(random() % 64) / 4;
  if (kind < 5) return sign * static_cast<F>(std::uniform_real_distribution(0.0, 9.0)(random));
  using Pattern = std::conditional_t<sizeof(F) == 4, std::uint32_t, std::uint64_t>;
  return std::bit_cast<F>(static_cast<Pattern>(random()));
}

template <std::floating_point F, Rounding Direction>
void compare_with_mpfr() {
  using R = Rounded<F, Direction>;
  std::mt19937_64 random(7);
  for (int round = 0; round < 3000; ++round) {
    const F a = draw<F>(random);
    const F b = round % 16 == 0 ? -a : draw<F>(random);
    const F c = round % 4 == 0 ? -a * b : draw<F>(random);
    const auto agrees = [&](const std::string& what, const R& got, auto function, auto... x) {
      const double expected = ieee_result(
          info(format_of<F>), Direction,
          [&](mpfr_ptr result, mpfr_rnd_t mode) { return function(result, Big(x)..., mode); });
      if (identical(static_cast<double>(got), expected)) return;
      FAIL_CHECK(what << " " << name(Direction) << std::hexfloat << " of " << a << ", " << b << ", "
                      << c << " gave " << static_cast<double>(got) << ", not " << expected);
    };
    agrees("+", R(a) + b, mpfr_add, a, b);
    agrees("-", R(a) - b, mpfr_sub, a, b);
    agrees("*", R(a) * b, mpfr_mul, a, b);
    agrees("/", R(a) / b, mpfr_div, a, b);
    agrees("fma", fma(R(a), b, c), mpfr_fma, a, b, c);
    agrees("sqrt", sqrt(R(a)), mpfr_sqrt, a);
    const auto wide = draw<double>(random);
    agrees("conversion", R(wide), mpfr_set, wide);
    if (round % 8 != 0) continue;
    if (a != 0) agrees("rsqrt", rsqrt(R(a)), mpfr_rec_sqrt, a);
    agrees("pow", pow(R(a), c), mpfr_pow, a, c);
    agrees("exp", exp(R(a)), mpfr_exp, a);
    agrees("exp2", exp2(R(a)), mpfr_exp2, a);
    agrees("expm1", expm1(R(a)), mpfr_expm1, a);
    agrees("log", log(R(a)), mpfr_log, a);
    agrees("log2", log2(R(a)), mpfr_log2, a);
    agrees("log1p", log1p(R(a)), mpfr_log1p, a);
    agrees("sin", sin(R(a)), mpfr_sin, a);
    agrees("cos", cos(R(a)), mpfr_cos, a);
    agrees("tanh", tanh(R(a)), mpfr_tanh, a);
    agrees("erf", erf(R(a)), mpfr_erf, a);
  }
}

}  // namespace

TEST_CASE_TEMPLATE("Rounded agrees with MPFR in each direction, in ", F, float, double) {
  compare_with_mpfr<F, Rounding::nearest>();
  compare_with_mpfr<F, Rounding::zero>();
  compare_with_mpfr<F, Rounding::up>();
  compare_with_mpfr<F, Rounding::down>();
}

TEST_CASE_TEMPLATE("Rounded agrees with the hardware in ", F, float, double) {
  std::mt19937_64 random(11);
  for (int round = 0; round < 20000; ++round) {
    const F a = draw<F>(random);
    const F b = draw<F>(random);
    const Rounded<F> x = a;
    CHECK(identical(static_cast<double>((x + b) * b / (x - b)), (a + b) * b / (a - b)));
    CHECK(identical(static_cast<double>(floor(x)), std::floor(a)));
    CHECK(identical(static_cast<double>(abs(x)), std::fabs(a)));
    CHECK(static_cast<bool>(x <= b) == (a <= b));
  }
}

TEST_CASE("Mp keeps 256 bits") {
  // The first digits of the square root of 2 and of e, from OEIS A002193 and A001113.
  CHECK(to_string(sqrt(Mp(2)))
            .starts_with("1.414213562373095048801688724209698078569671875376948073176679737990"));
  CHECK(to_string(exp(Mp(1)))
            .starts_with("2.718281828459045235360287471352662497757247093699959574966967627724"));
  CHECK(static_cast<double>((Mp(1) + 0x1p-250) - 1) == 0x1p-250);
  CHECK(static_cast<double>(Mp(1e300) * 1e300 / 1e300) == 1e300);
  CHECK(static_cast<std::int64_t>(Mp(0x1p62) + 1.5) == (std::int64_t{1} << 62) + 1);
  CHECK(static_cast<int>(Mp(-7.9)) == -7);
}

TEST_CASE("Mp ignores the exponent range that the program gave MPFR, and leaves it so") {
  mpfr_set_emax(10);
  const auto product = static_cast<double>(Mp(1e6) * 1e6);
  const mpfr_exp_t after = mpfr_get_emax();
  mpfr_set_emax(MPFR_EMAX_DEFAULT);
  CHECK(product == 1e12);
  CHECK(after == 10);
}

}  // namespace errbound::test
