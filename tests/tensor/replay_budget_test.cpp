#include <string>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/analysis/verify.hpp>
#include <errbound/arithmetic/packed.hpp>
#include <errbound/number/dot.hpp>

#include "support/messages.hpp"

namespace errbound::test::replay_budget {
namespace {

/// The causes and the note for a small dot product, as if tuned operations had done this much work.
std::string diagnosis(std::uint64_t work, bool is_unlimited, bool narrow_output = false) {
  std::vector<float> a(100);
  for (std::size_t i = 0; i < a.size(); ++i) a[i] = 1 / static_cast<float>(7 + i % 13);
  const auto kernel = [](auto x) { return dot(x, x); };
  const Arithmetic arithmetic;
  detail::Subject subject = detail::subject_of<float, Fast>(arithmetic, kernel, a);
  subject.all_replays = is_unlimited;
  Tolerance tolerance = subject.analyze(arithmetic);
  tolerance.tuned_terms = work;
  const double right = tolerance.outputs[0][0].reference;
  const std::vector got{narrow_output ? static_cast<float>(BFloat16(right))
                                      : static_cast<float>(right) - a.back() * a.back()};
  const Result result(got);
  Report report = check(tolerance, result);
  detail::add_causes(report, subject, tolerance, {&result, 1});
  std::string text;
  for (const std::string& cause : report.causes) text += cause + "\n";
  return text + (report.notes.empty() ? "no note" : report.notes.back());
}

}  // namespace

TEST_CASE("replays within their budget leave no note") {
  const std::string all = diagnosis(1 << 20, false);
  check_has(all, "a lost tail: the last term");
  check_has(all, "no note");
  CHECK(diagnosis(std::uint64_t{1} << 33, true) == all);
}

TEST_CASE("a short budget still finds a lost term, and names the formats left out") {
  const std::string some = diagnosis(30'000'000, false);
  check_has(some, "a lost tail: the last term");
  check_has(some, "bf16 operands");
}

TEST_CASE("beyond the budget only causes without a replay are found") {
  const std::string none = diagnosis(1 << 28, false);
  CHECK(none.find("matches") == std::string::npos);
  check_has(none, "--all-replays");
  check_has(diagnosis(1 << 28, false, true), "the reference rounded to bf16");
}

}  // namespace errbound::test::replay_budget
