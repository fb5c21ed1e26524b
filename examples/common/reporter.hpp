#pragma once

#include <cstddef>
#include <cstdint>
#include <string>

#include <errbound/analysis/certificate.hpp>
#include <errbound/verify/report.hpp>

namespace examples {

/// Prints a line for each kernel, and counts the verdicts that are not the expected ones.
class Reporter {
 public:
  enum class Style : std::uint8_t { text, tap };

  explicit Reporter(Style style) : style_(style) {}

  /// Text that is no verdict.
  void note(const std::string& text) const;
  /// Names the inputs of the kernels that follow.
  void begin(const std::string& inputs);

  void expect_pass(const std::string& kernel, const errbound::Report& report);
  /// For a planted bug. Prints the whole report.
  void expect_fail(const std::string& kernel, const errbound::Report& report);
  /// For a solver's result. Prints the whole certificate.
  void expect(errbound::Verdict expected, const std::string& result,
              const errbound::Certificate& certificate);
  void skip(const std::string& kernel, const std::string& reason);

  /// Prints the totals, and tells whether every verdict was the expected one.
  bool finish() const;

 private:
  void expect(errbound::Verdict expected, const std::string& kernel,
              const errbound::Report& report);
  void count(bool is_expected, const std::string& subject);
  void quote(const std::string& text) const;
  std::size_t total() const { return expected_ + unexpected_ + skipped_; }

  Style style_;
  std::string inputs_;
  std::size_t expected_ = 0;
  std::size_t unexpected_ = 0;
  std::size_t skipped_ = 0;
};

}  // namespace examples
