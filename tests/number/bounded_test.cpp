#include <errbound/errbound.hpp>

#include <cmath>
#include <limits>
#include <string>

#include "support/messages.hpp"

namespace errbound::test {
namespace {

constexpr float float_infinity = std::numeric_limits<float>::infinity();

template <BoundEngine E, class Kernel, class... Args>
Output output_of(const std::string& profile_name, Kernel kernel, Args... args) {
  return analyze<float, E>(profile(profile_name), kernel, args...).outputs.at(0);
}

bool admits(const Output& output, double x) { return output[0].lo <= x && x <= output[0].hi; }
bool is_exactly(const Output& output, double x) {
  return output[0].lo == x && output[0].hi == x && !output[0].may_be_nan;
}
std::string first_note(const Output& output) { return output.notes.empty() ? "" : output.notes[0]; }

}  // namespace

TEST_CASE_TEMPLATE("a plain chain covers every grouping, in ", E, Fast, Precise) {
  const auto chain = [](auto x, auto y) { return 1 + (x - y); };
  const Output any = output_of<E>("ieee", chain, 0x1p30f, 0x1p30f);
  CHECK(admits(any, 0));
  CHECK(admits(any, 1));
  const Arithmetic source(profile("ieee"), Order::source());
  CHECK(is_exactly(analyze<float, E>(source, chain, 0x1p30f, 0x1p30f).outputs[0], 1));
  const auto fenced = [](auto x, auto y) { return 1 + stored(x - y); };
  CHECK(is_exactly(output_of<E>("ieee", fenced, 0x1p30f, 0x1p30f), 1));
}

TEST_CASE_TEMPLATE("exact values stay exact, in ", E, Fast, Precise) {
  const auto exact = [](auto kernel, float x, double expected) {
    CHECK(is_exactly(output_of<E>("portable", kernel, x), expected));
  };
  exact([](auto x) { return 0 * exp(x); }, 0.3f, 0);
  exact([](auto x) { return x; }, 1e-40f, 1e-40f);
  exact([](auto x) { return x * 3 + 1 - x; }, 5, 11);
  exact([](auto x) { return 0 / x; }, 3, 0);
  exact([](auto x) { return exp(x + 0.3f + 0.1f); }, -float_infinity, 0);
  exact([](auto x) { return clamp(exp(x), 0, 1); }, 2, 1);
  exact([](auto x) { return floor(x / 3); }, 7, 2);
}

TEST_CASE_TEMPLATE("a product is bounded by one rounding, in ", E, Fast, Precise) {
  const float a = 1.1f;
  const float b = 1.7f;
  const Output product = output_of<E>(
      "portable", [](auto x, auto y) { return x * y; }, a, b);
  CHECK(product[0].reference == static_cast<double>(a) * b);
  CHECK(admits(product, a * b));
  CHECK(!admits(product, std::nextafter(a * b, 0.0f)));
  CHECK(!admits(product, std::nextafter(a * b, 9.0f)));
}

TEST_CASE("a long double beyond the doubles is infinite, and not NaN") {
  const Bounded<double> huge = std::numeric_limits<long double>::max();
  CHECK(bool{Bounded<double>(1) < huge});
  CHECK_FALSE(huge.bound().may_be_nan);
}

TEST_CASE_TEMPLATE("a constant stands for its written and its rounded value, in ", E, Fast,
                   Precise) {
  const Output tenth = output_of<E>(
      "ieee", [](auto x) { return decltype(x)(0.1); }, 0.0f);
  CHECK(tenth[0].lo == 0.1);
  CHECK(tenth[0].hi == static_cast<double>(0.1f));
  CHECK(tenth[0].reference == static_cast<double>(0.1f));
}

TEST_CASE_TEMPLATE("division has the profile's limit, in ", E, Fast, Precise) {
  const auto quotient = [](auto x, auto y) { return x / y; };
  const float two_ulps_off = std::nextafter(std::nextafter(10.0f / 9, 2.0f), 2.0f);
  CHECK(admits(output_of<E>("opencl", quotient, 10.0f, 9.0f), two_ulps_off));
  CHECK(!admits(output_of<E>("cuda", quotient, 10.0f, 9.0f), two_ulps_off));
  // The reciprocal of 2^127 is subnormal, and that of 2^-140 overflows.
  CHECK(admits(output_of<E>("cuda", quotient, 0x1p127f, 0x1p127f), 0));
  CHECK(is_exactly(output_of<E>("ieee", quotient, 0x1p127f, 0x1p127f), 1));
  CHECK(admits(output_of<E>("ieee", quotient, 0x1p-140f, 0x1p-140f), HUGE_VAL));
}

TEST_CASE_TEMPLATE("flushing is allowed only where the profile says so, in ", E, Fast, Precise) {
  const auto scaled = [](auto x) { return x * 0x1p100; };
  CHECK(admits(output_of<E>("simd", scaled, 0x1p-140f), 0));
  CHECK(is_exactly(output_of<E>("ieee", scaled, 0x1p-140f), 0x1p-40));
}

TEST_CASE_TEMPLATE("NaN and infinity are carried, with their cause, in ", E, Fast, Precise) {
  const Output overflow = output_of<E>(
      "ieee", [](auto x) { return 0 * (x * x); }, 1e30f);
  CHECK(overflow[0].may_be_nan);
  check_has(first_note(overflow), "overflow");
  const auto root = [](auto x) { return clamp(sqrt(x * 0.1 * 10 - x), 0, 1); };
  const Output domain = output_of<E>("ieee", root, 3.0f);
  CHECK(domain[0].may_be_nan);
  check_has(first_note(domain), "domain");
  const Output pole = output_of<E>(
      "ieee", [](auto x) { return 1 / x; }, 0.0f);
  CHECK(admits(pole, HUGE_VAL));
  CHECK(!pole[0].may_be_nan);
  check_has(first_note(pole), "divide by zero");
  const Output recovered = output_of<E>(
      "ieee", [](auto x) { return 1 / (1 + exp(x)); }, 200.0f);
  CHECK(admits(recovered, 0));
  CHECK(recovered[0].hi < 1e-40);
  CHECK(recovered.notes.empty());
}

TEST_CASE_TEMPLATE("without a promised limit there is no bound, and a reason, in ", E, Fast,
                   Precise) {
  const auto sine = [](auto x) { return sin(x); };
  CHECK(half_width(output_of<E>("opencl-fast", sine, 3.0f)[0]) < 0.001);
  const Output far = output_of<E>("opencl-fast", sine, 4.0f);
  CHECK(half_width(far[0]) == HUGE_VAL);
  check_has(far.notes.back(), "profile opencl-fast promises no limit for sin");
  const Output assumed = output_of<E>(
      "fast-math", [](auto x) { return exp(x); }, -float_infinity);
  CHECK(half_width(assumed[0]) == HUGE_VAL);
  check_has(assumed.notes.back(), "assumes finite values");
  Profile upward = profile("ieee");
  upward.rounding = Rounding::up;
  check_has(first_note(analyze<float, E>(upward, sine, 1.0f).outputs[0]), "rounding to nearest");
}

TEST_CASE_TEMPLATE("only a branch that executions could differ on is undecided, in ", E, Fast,
                   Precise) {
  const auto undecided = [](auto kernel) {
    const Bound bound = analyze<float, E>(profile(), kernel, 3.0f).outputs[0][0];
    return bound.hi - bound.lo >= 3;
  };
  CHECK(undecided([](auto x) { return x / 3 < 1 ? x : -x; }));
  CHECK(undecided([](auto x) { return x * static_cast<int>(x / 3); }));
  CHECK(!undecided([](auto x) { return x / 3 < 1.1 ? x : -x; }));
  CHECK(!undecided([](auto x) { return isnan(x / 3) ? x : -x; }));
  CHECK(!undecided([](auto x) { return max(x / 3, 1) + abs(x / 3 - 1); }));
  const Output both = output_of<E>(
      "portable", [](auto x) { return select(x / 3 < 1, x, -x); }, 3.0f);
  CHECK(both[0].lo == -3);
  CHECK(both[0].hi == 3);
}

}  // namespace errbound::test
