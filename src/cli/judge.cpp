#include "cli/judge.hpp"

#include <fmt/core.h>

namespace errbound::cli {

Report judge(Tolerance& tolerance, std::span<const Result> results, Need need,
             const BuiltIn& kernel, const Request& request, const Inputs& inputs) {
  Report report = check(tolerance, results, need);
  if (detail::needs_a_cause(report)) {
    if (add_lost_digits(tolerance, kernel, request, inputs)) {
      report = check(tolerance, results, need);
    }
  } else if (report.verdict == Verdict::inconclusive && kernel.tighter &&
             !inputs.has(kernel.tighter->parameter)) {
    const auto& [parameter, value, condition] = *kernel.tighter;
    Inputs declared = inputs;
    declared.assign(parameter, read_value(value));
    const Verdict then = check(kernel.run(request, declared).tolerance, results, need).verdict;
    if (then != Verdict::inconclusive) {
      report.notes.push_back(fmt::format("if {}, declare {}={}; the verdict is then {}", condition,
                                         parameter, value, name(then)));
    }
  }
  return report;
}

}  // namespace errbound::cli
