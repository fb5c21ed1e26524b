// The functions of <cmath> where they meet flags, jumps and saturation.

#include <cfenv>
#include <cmath>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/errbound.hpp>

namespace errbound::test::cmath {

TEST_CASE("no function raises a flag of the host, which would pass for plain arithmetic") {
  for (const Operation operation : detail::math_functions) {
    CAPTURE(name(operation));
    const float scale = operation == Operation::acosh ? 2 : 0.5F;
    const auto kernel = [operation, scale]<Real T>(const T& x) {
      if constexpr (std::floating_point<T>) {
        return x;
      } else {
        return detail::Access::apply(operation, x * scale);
      }
    };
    const Bound bound = analyze<float>(profile("cuda"), kernel, 0.7F).outputs[0][0];
    CHECK(bound.hi - bound.lo < 1e-5);
    std::feclearexcept(FE_ALL_EXCEPT);
    kernel(Bounded<float>(0.75F));
    CHECK(std::fetestexcept(FE_ALL_EXCEPT) == 0);
  }
}

TEST_CASE("frexp finds the exponent of the value, not of its reference") {
  Profile saturating = profile("ieee");
  saturating[Format::e4m3].overflow = Overflow::saturate;
  const auto kernel = []<Real T>(const T& x) {
    int exponent = 0;
    const T fraction = math::frexp(T(Rebind<T, Float8E4M3>(x)), &exponent);
    return std::vector<T>{fraction, T(exponent)};
  };
  CHECK(check(prove<float>(saturating, kernel, 1e4F), std::vector{0.875F, 9.0F}).violations == 0);
  int exponent = 0;
  CHECK(static_cast<double>(frexp(ldexp(Mp(3), -5000), &exponent)) == 0.75);
  CHECK(exponent == -4998);
}

TEST_CASE("ldexp rounds once, and rint follows the rounding") {
  for (int n = -40; n <= 5; ++n) {
    const double got = static_cast<double>(ldexp(Rounded<Float16>(1027), n));
    CHECK(got == static_cast<double>(Rounded<Float16>(std::ldexp(1027.0, n))));
  }
  CHECK(static_cast<double>(rint(Rounded<float>(2.5))) == 2);
  CHECK(static_cast<double>(rint(Rounded<float, Rounding::up>(2.25))) == 3);
  Rounded<float> whole;
  CHECK(std::signbit(static_cast<double>(modf(Rounded<float>(-2), &whole))));
}

TEST_CASE("the extra functions take integers, as those of <cmath> do") {
  CHECK(math::cospi(1) == -1.0);
  CHECK(math::exp10(2) == 100.0);
  CHECK(math::rsqrtf(4) == 0.5F);
}

TEST_CASE("a flushing host may leave a subnormal remainder as it is") {
  // glibc 2.36 gave the dividend back.
  const float x = 0x1.fd427p-127F;
  const auto kernel = [](auto a, auto b) { return math::remainder(a, b); };
  const auto verdict = [&](const char* name) {
    return check(prove<float>(profile(name), kernel, x, -0x1.a86dp-126F), x).verdict;
  };
  CHECK(verdict("simd") != Verdict::fail);
  CHECK(verdict("ieee") == Verdict::fail);
}

TEST_CASE("a remainder that wraps around is not suspect") {
  const auto kernel = []<Real T>(const T& a, const T& c) { return math::fmod(a, c * c + 0.01F); };
  for (int i = 0; i < 300; ++i) {
    const float a = 42062.9531F + static_cast<float>(i);
    const float c = 0.156149566F;
    const Verdict verdict = verify<float>(profile("cuda"), kernel(a, c), kernel, a, c).verdict;
    CHECK((verdict == Verdict::pass || verdict == Verdict::inconclusive));
  }
}

TEST_CASE("a function that the platform lacks has no bound, even at its zeros") {
  const auto kernel = []<Real T>(const T& x) { return math::sinpi(x); };
  CHECK(prove<float>(profile("ieee"), kernel, 1.0F).outputs[0][0].may_be_nan);
  CHECK(prove<float>(profile("cuda"), kernel, 1.0F).outputs[0][0].hi == 0);
}

TEST_CASE("a power may be rewritten though its operand may overflow") {
  // Saturated, x is -448, and so is the product that 1 is divided by.
  const auto kernel = []<Real T>(const T& half) {
    const T x = half + half;
    return math::pow(x, x);
  };
  const Tolerance tolerance = prove<Float8E4M3>(profile("cuda-fast"), kernel, -416.0);
  CHECK(tolerance.outputs[0][0].hi >= 1.0 / 448);
}

TEST_CASE("a step's minimum may be the subnormal that it compared as zero") {
  const Bound bound = min(Affine<float>(0), Affine<float>(0x1p-130)).bound();
  CHECK(bound.hi >= 0x1p-130);
}

}  // namespace errbound::test::cmath
