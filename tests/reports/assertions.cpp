// A user's tests in both frameworks, some of which fail on purpose. assertions_test.py reads what
// they print. This links without liberrbound.

#include <iostream>

#include <errbound/verify/doctest.hpp>
#include <errbound/verify/gtest.hpp>

namespace {

using errbound::Verdict;

/// 10 passes, 13 fails, and with a need of 0.5 the check has no power.
errbound::Report judged(double result, double need = 2) {
  std::cout << "judged " << result << '\n';
  errbound::Tolerance tolerance;
  tolerance.arithmetic = "by hand";
  tolerance.outputs.push_back({"dot", {}, errbound::Format::f32, {{10, 9, 11}}, {}});
  return errbound::check(tolerance, result, errbound::Need::absolute(need));
}

}  // namespace

TEST_CASE("right") {
  ERRBOUND_CHECK_PASS(errbound::Report{judged(10, 2)});
  ERRBOUND_REQUIRE_PASS([first = 10, second = 2] { return judged(first, second); }());
  ERRBOUND_CHECK_VERDICT(Verdict::fail, judged(13));
  ERRBOUND_REQUIRE_VERDICT(Verdict::inconclusive, judged(10, 0.5));
}

TEST_CASE("wrong") {
  ERRBOUND_CHECK_PASS(judged(13));
  ERRBOUND_CHECK_PASS(judged(10.25, 0.5));
  ERRBOUND_CHECK_VERDICT(Verdict::fail, judged(10.5));
  ERRBOUND_REQUIRE_PASS(judged(14));
  judged(15);
}

TEST(Kernel, Right) {
  ERRBOUND_EXPECT_PASS(errbound::Report{judged(10, 2)});
  ERRBOUND_ASSERT_PASS([first = 10, second = 2] { return judged(first, second); }());
  ERRBOUND_EXPECT_VERDICT(Verdict::fail, judged(13));
  ERRBOUND_ASSERT_VERDICT(Verdict::inconclusive, judged(10, 0.5));
}

TEST(Kernel, Wrong) {
  ERRBOUND_EXPECT_PASS(judged(13)) << "a message of the user's";
  ERRBOUND_EXPECT_PASS(judged(10.25, 0.5));
  ERRBOUND_EXPECT_VERDICT(Verdict::fail, judged(10.5));
  ERRBOUND_ASSERT_PASS(judged(14));
  judged(15);
}

// One program serves both frameworks, since their headers take long to compile.
TEST_CASE("GoogleTest") {
  testing::InitGoogleTest();
  CHECK(RUN_ALL_TESTS() == 0);
}
