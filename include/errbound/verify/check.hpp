#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <errbound/verify/environment.hpp>
#include <errbound/verify/match.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/output_pass.hpp>
#include <errbound/verify/patterns.hpp>
#include <errbound/verify/places.hpp>
#include <errbound/verify/report.hpp>
#include <errbound/verify/result.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {
namespace detail {

inline constexpr const char* undecided_branch_note =
    "allowed executions could take different branches, and the bound covers only the reference's "
    "path; min, max, abs, clamp and select choose without branching";

/// Gathers a report, output by output.
class Checker {
 public:
  Checker(const Tolerance& tolerance, Need need, Report& report)
      : tolerance_(tolerance), need_(need), report_(report) {}

  ERRBOUND_LEAN void add(const Output& output, const Result& result) {
    const OutputPass pass(output, result, need_, extremes_);
    report_.count += result.size();
    whole_used_ = std::max(whole_used_, pass.whole_used());
    for (const std::string& note : output.notes) {
      new_line(report_.notes) << output.name << ": " << note;
    }
    pass.oddities().add_notes(report_.notes);
    add_power(output, pass.power());
  }

  ERRBOUND_LEAN void finish() {
    Prose(report_.arithmetic) << tolerance_.arithmetic;
    extremes_.store(report_);
    if (report_.typical) report_.typical->whole_used = whole_used_;
    if (tolerance_.undecided_branch) {
      report_.verdict = Verdict::inconclusive;
    } else if (report_.violations > 0 || (report_.typical && report_.typical->is_suspect())) {
      report_.verdict = report_.violations > 0 ? Verdict::fail : Verdict::suspect;
      note(tolerance_.caveats);
    } else if (!powerless_.empty()) {
      report_.verdict = Verdict::inconclusive;
      note(powerless_);
      if (bound_too_wide_) note(tolerance_.advice);
    } else {
      report_.verdict = Verdict::pass;
    }
  }

 private:
  ERRBOUND_LEAN void note(const std::vector<std::string>& notes) {
    for (const std::string& own : notes) new_line(report_.notes) << own;
  }

  void add_power(const Output& output, const Power& power) {
    const Bits seen = power.smallest_seen();
    const Bits proven = power.smallest_proven();
    if (seen.rank() >= Bits(report_.power.error).rank()) {
      seen.store(report_.power.error);
      proven.store(report_.power.proven_error);
      report_.power.rms = power.rms();
    }
    if (proven.rank() != 0 && !power.sees(proven)) note_unordered_sum(output, proven);
    if (power.is_enough()) return;
    power.explain(new_line(powerless_));
    bound_too_wide_ = bound_too_wide_ || !power.lost_by_printing();
  }

  /// The proven bound is useless. If a declared order would at least halve it, this says so.
  void note_unordered_sum(const Output& output, Bits proven) {
    const UnorderedSum& sum = tolerance_.unordered_sum;
    const auto position = static_cast<std::size_t>(&output - tolerance_.outputs.data());
    // A count that has saturated comes from a recurrence, which is no tree.
    if (position >= sum.tolerances_as_tree.size() || ~sum.terms == 0) return;
    const double& as_tree = sum.tolerances_as_tree[position];
    if (!Bits(as_tree).is_finite() || Bits(2 * as_tree).rank() > proven.rank()) return;
    new_line(report_.notes) << output.name << ": the proven bound is of little use, since "
                            << sum.terms
                            << " terms may be added in any order; for a tree, order depth="
                            << std::bit_width(sum.terms - 1) << ", it would be "
                            << Figure{as_tree, 3};
  }

  const Tolerance& tolerance_;
  Need need_;
  Report& report_;
  Extremes extremes_;
  double whole_used_ = 0;
  std::vector<std::string> powerless_;
  bool bound_too_wide_ = false;
};

inline bool needs_a_cause(const Report& report) {
  return report.verdict == Verdict::fail || report.verdict == Verdict::suspect;
}

/// Where the bad elements lie, and the patterns that fit them.
ERRBOUND_LEAN inline void add_patterns(Report& report, const Evidence& evidence) {
  const IndexSet& bad = report.verdict == Verdict::suspect ? evidence.bad() : evidence.outside();
  if (!bad.empty()) Places(evidence.output(), bad, report.causes).describe();
  if (needs_a_cause(report)) Patterns(evidence).describe(report.causes);
}

ERRBOUND_LEAN inline void fill_report(Report& report, const Tolerance& tolerance,
                                      std::span<const Result> results, Need need) {
  const DefaultEnvironment environment;
  const std::vector<std::size_t> positions = match_positions(tolerance, results);
  if (tolerance.undecided_branch) new_line(report.notes) << undecided_branch_note;
  Checker checker(tolerance, need, report);
  for (std::size_t i = 0; i < results.size(); ++i) {
    checker.add(tolerance.outputs[positions[i]], results[i]);
  }
  checker.finish();
  if (report.violations == 0 && report.verdict != Verdict::suspect) return;
  for (std::size_t i = 0; i < results.size(); ++i) {
    add_patterns(report, {tolerance.outputs[positions[i]], results[i]});
  }
}

}  // namespace detail

/// Checks results against a tolerance. Results without names are those of all outputs, in order.
/// Throws Error if a name, a shape, a length or a format does not match.
ERRBOUND_LEAN inline Report check(const Tolerance& tolerance, std::span<const Result> results,
                                  Need need = {}) {
  Report report;
  detail::fill_report(report, tolerance, results, need);
  return report;
}

inline Report check(const Tolerance& tolerance, std::initializer_list<Result> results,
                    Need need = {}) {
  return check(tolerance, std::span(results.begin(), results.size()), need);
}

/// Checks one value or range.
inline Report check(const Tolerance& tolerance, const Result& result, Need need = {}) {
  return check(tolerance, std::span(&result, 1), need);
}

}  // namespace errbound
