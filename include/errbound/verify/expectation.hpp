#pragma once

// What the assertions of all test frameworks share.

#include <ostream>
#include <utility>

#include <errbound/verify/report.hpp>

namespace errbound::detail {

/// A report, beside the verdict that a test expects of it.
class Expectation {
 public:
  Expectation(Verdict expected, Report report) : expected_(expected), report_(std::move(report)) {}

  explicit operator bool() const { return report_.verdict == expected_; }

  friend std::ostream& operator<<(std::ostream& stream, const Expectation& expectation) {
    return stream << "expected " << expectation.expected_ << ", and the report says\n"
                  << expectation.report_;
  }

 private:
  Verdict expected_;
  Report report_;
};

}  // namespace errbound::detail
