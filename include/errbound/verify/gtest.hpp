#pragma once

// Assertions for GoogleTest that print the report when they fail. They need only GoogleTest to
// link, and take a message as its own do.
//
//   ERRBOUND_EXPECT_PASS(errbound::check(tolerance, result)) << "n = " << n;
//   ERRBOUND_EXPECT_VERDICT(errbound::Verdict::fail, errbound::check(tolerance, planted_bug));

#include <gtest/gtest.h>

#include <errbound/verify/check.hpp>
#include <errbound/verify/expectation.hpp>

namespace errbound::detail {

inline ::testing::AssertionResult gtest_result(const char*, const char* expression,
                                               Verdict expected, const Report& report) {
  const Expectation expectation(expected, report);
  if (expectation) return ::testing::AssertionSuccess();
  return ::testing::AssertionFailure() << expression << ": " << expectation;
}

}  // namespace errbound::detail

// The report comes last, so that it may hold commas.
#define ERRBOUND_EXPECT_VERDICT(verdict, ...) \
  EXPECT_PRED_FORMAT2(::errbound::detail::gtest_result, verdict, (__VA_ARGS__))
#define ERRBOUND_EXPECT_PASS(...) ERRBOUND_EXPECT_VERDICT(::errbound::Verdict::pass, __VA_ARGS__)

// These also return from the function.
#define ERRBOUND_ASSERT_VERDICT(verdict, ...) \
  ASSERT_PRED_FORMAT2(::errbound::detail::gtest_result, verdict, (__VA_ARGS__))
#define ERRBOUND_ASSERT_PASS(...) ERRBOUND_ASSERT_VERDICT(::errbound::Verdict::pass, __VA_ARGS__)
