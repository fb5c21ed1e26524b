#pragma once

// What the assertions of all test frameworks share.

#include <ostream>
#include <string>
#include <utility>

#include <errbound/verify/report.hpp>

namespace errbound::detail {

/// A report, beside the verdict that a test expects of it.
class Expectation {
 public:
  Expectation(Verdict expected, Report report) : expected_(expected), report_(std::move(report)) {}

  explicit operator bool() const { return report_.verdict == expected_; }

  std::string text() const {
    return "expected " + std::string(name(expected_)) + ", and the report says\n" +
           to_string(report_);
  }

  friend std::ostream& operator<<(std::ostream& stream, const Expectation& expectation) {
    return stream << expectation.text();
  }

 private:
  Verdict expected_;
  Report report_;
};

}  // namespace errbound::detail
