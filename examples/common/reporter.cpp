#include "common/reporter.hpp"

#include <cstdio>
#include <sstream>

#include <fmt/core.h>

namespace examples {
namespace {

void print_lines(const std::string& prefix, const std::string& text) {
  std::istringstream lines(text);
  for (std::string line; std::getline(lines, line);) fmt::print("{}{}\n", prefix, line);
  std::fflush(stdout);
}

std::string share_used(const errbound::Report& report) {
  const double used = report.worst ? report.worst->used : 0;
  return used > 1 ? fmt::format("exceeded {:.{}f} times", used, used < 10 ? 2 : 0)
                  : fmt::format("{:.3g}% used", 100 * used);
}

}  // namespace

void Reporter::note(const std::string& text) const {
  print_lines(style_ == Style::tap ? "# " : "", text);
}

void Reporter::begin(const std::string& inputs) {
  inputs_ = inputs;
  note("\n" + inputs);
}

void Reporter::expect_pass(const std::string& kernel, const errbound::Report& report) {
  expect(errbound::Verdict::pass, kernel, report);
}

void Reporter::expect_fail(const std::string& kernel, const errbound::Report& report) {
  expect(errbound::Verdict::fail, kernel, report);
}

void Reporter::count(bool is_expected, const std::string& subject) {
  ++(is_expected ? expected_ : unexpected_);
  if (style_ == Style::tap) {
    fmt::print("{} {} {}: {}\n", is_expected ? "ok" : "not ok", total(), inputs_, subject);
  }
}

void Reporter::quote(const std::string& text) const {
  print_lines(style_ == Style::tap ? "#         | " : "          | ", text);
}

void Reporter::expect(errbound::Verdict expected, const std::string& kernel,
                      const errbound::Report& report) {
  const bool is_expected = report.verdict == expected;
  count(is_expected, kernel);
  note(fmt::format("  {:<7} {:<44} tolerance {:.2e}, {}{}", name(report.verdict), kernel,
                   report.max_tolerance, share_used(report),
                   is_expected ? "" : fmt::format("; EXPECTED {}", name(expected))));
  if (!is_expected || !report) quote(to_string(report));
}

void Reporter::expect(errbound::Verdict expected, const std::string& result,
                      const errbound::Certificate& certificate) {
  const bool is_expected = certificate.verdict == expected;
  count(is_expected, result);
  note(fmt::format("  {:<7} {}{}", name(certificate.verdict), result,
                   is_expected ? "" : fmt::format("; EXPECTED {}", name(expected))));
  quote(to_string(certificate));
}

void Reporter::skip(const std::string& kernel, const std::string& reason) {
  ++skipped_;
  if (style_ == Style::tap) {
    fmt::print("ok {} {}: {} # SKIP {}\n", total(), inputs_, kernel, reason);
  } else {
    note(fmt::format("  skipped {}: {}", kernel, reason));
  }
}

bool Reporter::finish() const {
  note(fmt::format("\n{} verdicts as expected, {} not, {} skipped", expected_, unexpected_,
                   skipped_));
  if (style_ == Style::tap) fmt::print("1..{}\n", total());
  return unexpected_ == 0;
}

}  // namespace examples
