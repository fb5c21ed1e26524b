#include <errbound/verify/check.hpp>

#include <cmath>
#include <cstddef>
#include <list>
#include <string>
#include <vector>

#include "support/messages.hpp"

namespace errbound::test {
namespace {

/// Elements whose reference is 10, give or take `width`.
Tolerance tens(const Shape& shape, double width) {
  Tolerance tolerance;
  tolerance.arithmetic = "by hand";
  const Bound bound{10, 10 - width, 10 + width, false};
  tolerance.outputs = {{"x", shape, Format::f32, std::vector(element_count(shape), bound), {}}};
  return tolerance;
}

}  // namespace

TEST_CASE("the ends of a bound are inside it") {
  const Tolerance tolerance = tens({}, 1);
  CHECK(check(tolerance, 11.0).verdict == Verdict::pass);
  CHECK(check(tolerance, 9.0f).verdict == Verdict::pass);
  CHECK(check(tolerance, std::nextafter(11.0, 12.0)).verdict == Verdict::fail);
  CHECK(check(tolerance, std::nextafter(9.0f, 0.0f)).verdict == Verdict::fail);
}

TEST_CASE("a report names the worst element and the share that it used") {
  const Report good = check(tens({2, 2}, 2), std::list<float>{10, 11, 8.5, 10});
  CHECK(static_cast<bool>(good));
  CHECK(good.count == 4);
  CHECK(good.max_tolerance == 2);
  CHECK(good.worst->index == 2);
  check_has(to_string(good), "x[1, 0] used 75% of its tolerance");
  const Report bad = check(tens({2, 2}, 2), std::vector<float>{13, 10, 10, 2});
  CHECK(!bad);
  CHECK(bad.violations == 2);
  check_has(to_string(bad), "fail: 2 of 4 elements outside the proven bound");
  check_has(to_string(bad), "x[1, 1] is off by 4 times its tolerance");
  check_has(to_string(bad), "by hand");
}

TEST_CASE("NaN and infinity fail wherever they are, unless an execution gives them") {
  for (const float special : {NAN, INFINITY, -INFINITY}) {
    for (const std::size_t index : {0, 50, 99}) {
      std::vector<float> result(100, 10);
      result[index] = special;
      const Report report = check(tens({100}, 1), result);
      CHECK(report.verdict == Verdict::fail);
      CHECK(report.worst->index == index);
      check_has(report.causes.back(), "its bad element is " + detail::number_text(special));
    }
  }
  Tolerance only_nan = tens({}, 1);
  only_nan.outputs[0].bounds[0] = {NAN, HUGE_VAL, -HUGE_VAL, true};
  CHECK(check(only_nan, NAN).verdict == Verdict::pass);
  CHECK(check(only_nan, 0.0f).verdict == Verdict::fail);
}

TEST_CASE("a check without power is inconclusive") {
  CHECK(check(tens({}, 2.4), 10.0).verdict == Verdict::pass);
  CHECK(check(tens({}, 2.6), 10.0).verdict == Verdict::inconclusive);
  CHECK(check(tens({}, 2.6), 20.0).verdict == Verdict::fail);
  CHECK(check(tens({}, 2.6), 10.0, Need::absolute(3)).verdict == Verdict::pass);
  CHECK(check(tens({}, 0.2), 10.0, Need::percent(1)).verdict == Verdict::inconclusive);
  Tolerance mostly = tens({10}, 1);
  const std::vector<float> result(10, 10);
  mostly.outputs[0].bounds[0].hi = HUGE_VAL;
  CHECK(check(mostly, result).verdict == Verdict::pass);
  mostly.outputs[0].bounds[1].hi = HUGE_VAL;
  CHECK(check(mostly, result).verdict == Verdict::inconclusive);
  check_has(error_of([] { Need::absolute(0); }), "positive");
}

TEST_CASE("no element may be off by more than its need, whatever its bound allows") {
  for (const std::size_t size : {20, 1000}) {
    Tolerance tolerance = tens({size}, 1);
    tolerance.outputs[0].bounds[7] = {10, -HUGE_VAL, HUGE_VAL, true};
    std::vector<float> result(size, 10);
    const auto with = [&](float value) {
      result[7] = value;
      return check(tolerance, result);
    };
    for (const float wild : {NAN, INFINITY, 12345.0F, 12.6F}) {
      const Report report = with(wild);
      CHECK(report.verdict == Verdict::inconclusive);
      CHECK(report.beyond_need == 1);
      CHECK(report.worst->index == 7);
      check_has(report.notes.at(1), "x[7] is ");
    }
    const Report near = with(12.4F);
    CHECK(near.verdict == Verdict::pass);
    CHECK(detail::headline(near).find("outside") == std::string::npos);
    check_has(detail::headline(near), "1 without one");
    tolerance.outputs[0].bounds[7] = {10, 0, 20, false};
    CHECK(with(12.6F).verdict == Verdict::inconclusive);
    tolerance.outputs[0].bounds[7] = {10, 0, 0, false};
    CHECK(with(0).verdict == Verdict::inconclusive);
  }
}

TEST_CASE("where the reference is not finite, the bound must be narrow") {
  Tolerance tolerance = tens({20}, 1);
  std::vector<float> result(20, 10);
  result[0] = 0;
  tolerance.outputs[0].bounds[0] = {NAN, 0, 0, true};
  CHECK(check(tolerance, result).verdict == Verdict::pass);
  tolerance.outputs[0].bounds[0] = {NAN, -HUGE_VAL, HUGE_VAL, true};
  CHECK(check(tolerance, result).verdict == Verdict::inconclusive);
  result[0] = NAN;
  CHECK(check(tolerance, result).verdict == Verdict::pass);
}

TEST_CASE("huge elements lend no power to the rest") {
  for (const std::size_t size : {9, 100'000}) {
    for (const bool is_exact : {false, true}) {
      Tolerance tolerance = tens({size}, 5);
      std::vector<double> result(size, 10);
      for (std::size_t i = 0; i < (is_exact ? size - 2 : size / 2); ++i) {
        if (!is_exact && i % 8 == 0) continue;
        result[i] = 1e9;
        tolerance.outputs[0].bounds[i] = {1e9, 1e9 - (is_exact ? 0 : 5), 1e9, false};
      }
      CHECK(check(tolerance, result).verdict == Verdict::inconclusive);
      CHECK(check(tolerance, result, Need::percent(51)).verdict == Verdict::pass);
    }
  }
}

TEST_CASE("a large element has a need of its own size") {
  Tolerance tolerance = tens({3}, 1);
  tolerance.outputs[0].bounds[2] = {1000, 900, 1100, false};
  CHECK(check(tolerance, std::vector{10.0, 10.0, 1090.0}).verdict == Verdict::pass);
}

TEST_CASE("a pass says what it rests on") {
  Tolerance tolerance = tens({}, 2);
  tolerance.outputs[0].typical = {{{0.1, 0}}, 5, 5};
  CHECK(check(tolerance, 10.1).basis == Basis::proof);
  CHECK(check(tolerance, 11.0).basis == Basis::statistics);
  CHECK(check(tolerance, 13.0).basis == Basis::proof);
  tolerance.outputs[0].bounds[0] = {10, -HUGE_VAL, HUGE_VAL, false};
  const Report report = check(tolerance, 10.1);
  CHECK(report.verdict == Verdict::pass);
  CHECK(report.basis == Basis::statistics);
  check_has(to_string(report), "pass: 0 of 1 element beyond the typical band (statistical)");
  CHECK(check(tolerance, HUGE_VAL).verdict == Verdict::inconclusive);
  CHECK(check(tolerance, 1e30).verdict == Verdict::suspect);
}

TEST_CASE("a leeway takes back only the rejections that it explains") {
  Tolerance tolerance = tens({2}, 1);
  tolerance.outputs[0].typical = {{{0.02, 0}}, 5, 5};
  tolerance.outputs[0].leeway = {{0.5, 0}, "why"};
  const auto verdict = [&](double first, double second) {
    return check(tolerance, std::vector{first, second}).verdict;
  };
  CHECK(verdict(10, 10) == Verdict::pass);
  CHECK(verdict(10.55, 10) == Verdict::inconclusive);
  CHECK(verdict(10.65, 10) == Verdict::suspect);
  CHECK(verdict(11.45, 10) == Verdict::inconclusive);
  CHECK(verdict(11.55, 10) == Verdict::fail);
  CHECK(verdict(10, 11.1) == Verdict::fail);
  CHECK(verdict(NAN, 10) == Verdict::fail);
  tolerance.outputs[0].bounds = {{NAN, HUGE_VAL, -HUGE_VAL, true}};
  CHECK(verdict(HUGE_VAL, NAN) == Verdict::fail);
}

TEST_CASE("a tolerance whose parts differ in size is an error") {
  Tolerance tolerance = tens({3}, 1);
  const std::vector result(3, 10.0);
  tolerance.outputs[0].leeway = {{0, 0}, "why"};
  CHECK_THROWS_WITH_AS(check(tolerance, result), doctest::Contains("2 leeways"), Error);
  tolerance.outputs[0].typical = {{{1, 0}, {1, 0}}, 5, 5};
  CHECK_THROWS_WITH_AS(check(tolerance, result), doctest::Contains("2 typical bands"), Error);
}

TEST_CASE("a printed result stands for all that prints that way") {
  CHECK(check(tens({}, 0.01), Printed{10.1, 10.005, 10.15}).verdict == Verdict::pass);
  CHECK(check(tens({}, 0.01), Printed{10.1, 10.05, 10.15}).verdict == Verdict::fail);
  const Report coarse = check(tens({}, 0.01), Printed{10, 5, 15});
  CHECK(coarse.verdict == Verdict::inconclusive);
  check_has(to_string(coarse), "more digits");
  CHECK(check(tens({}, 0), Printed{10, 9.5, 10.5}).verdict == Verdict::pass);
  CHECK(check(tens({}, 0), Printed{10, 9.5, 10.5}).power.error == 0.5);
  CHECK(check(tens({}, 0), Printed{10, 5, 15}).verdict == Verdict::inconclusive);
}

TEST_CASE("an undecided branch outranks a violation, which is still listed") {
  Tolerance tolerance = tens({}, 1);
  tolerance.undecided_branch = true;
  const Report report = check(tolerance, 99.0);
  CHECK(report.verdict == Verdict::inconclusive);
  CHECK(report.outside.size() == 1);
  check_has(to_string(report), "min, max, abs, clamp and select");
}

TEST_CASE("a result that does not fit its output is an error") {
  const Tolerance tolerance = tens({2, 3}, 1);
  const std::vector<float> six(6, 10);
  check_has(error_of([&] { check(tolerance, std::vector<float>(5, 10)); }), "has 5 elements");
  check_has(error_of([&] { check(tolerance, Result(six).shaped({3, 2})); }), "3 by 2");
  check_has(error_of([&] { check(tolerance, named("y", six)); }), "unknown output 'y'");
  check_has(error_of([&] { check(tolerance, {named("x", six), named("x", six)}); }), "two results");
  check_has(error_of([] { check(tens({0}, 1), std::vector<float>()); }), "no element");
}

}  // namespace errbound::test
