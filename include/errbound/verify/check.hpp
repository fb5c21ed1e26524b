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

#include <errbound/verify/compare.hpp>
#include <errbound/verify/environment.hpp>
#include <errbound/verify/match.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/oddities.hpp>
#include <errbound/verify/patterns.hpp>
#include <errbound/verify/places.hpp>
#include <errbound/verify/power.hpp>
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
  Checker(const Tolerance& tolerance, Need need) : tolerance_(tolerance), need_(need) {}

  void add(const Output& output, const Result& result) {
    Power power(output, need_);
    WholeOutput whole(output);
    Oddities oddities(output);
    std::visit(
        [&](auto values) {
          for (std::size_t i = 0; i < values.size(); ++i) {
            const Observed got(values[i]);
            power.add(got, i);
            whole.add(got, i);
            oddities.add(values[i], output[i]);
            add_to_proven(output, i, got);
            add_to_typical(output, i, got);
          }
        },
        result.values());
    report_.count += result.size();
    if (report_.typical) {
      report_.typical->whole_used = std::max(report_.typical->whole_used, whole.used());
    }
    for (const std::string& note : output.notes) report_.notes.push_back(output.name + ": " + note);
    for (const std::string& note : oddities.notes())
      report_.notes.push_back(output.name + ": " + note);
    add_power(output, power);
  }

  Report finish() && {
    report_.arithmetic = tolerance_.arithmetic;
    widest_.store(report_.max_tolerance);
    const auto note = [this](const std::vector<std::string>& notes) {
      report_.notes.insert(report_.notes.end(), notes.begin(), notes.end());
    };
    if (tolerance_.undecided_branch) {
      report_.verdict = Verdict::inconclusive;
      report_.notes.insert(report_.notes.begin(), undecided_branch_note);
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
    return std::move(report_);
  }

 private:
  static Element element(const Output& output, std::size_t index, const Observed& got, Bits used) {
    Element result{output.name, output.shape, index, 0, output[index], 0};
    got.value.store(result.got);
    used.store(result.used);
    return result;
  }

  void add_to_proven(const Output& output, std::size_t index, const Observed& got) {
    const Bound& bound = output[index];
    const bool outside = is_outside(got, bound);
    const Bits used = share_used(got, bound, outside);
    const Bits width = reach_of(bound);
    // Among equals, the widest bound says most.
    const Badness badness{outside ? 1 : 0, used.rank(), width.rank()};
    if (width.rank() > widest_.rank()) widest_ = width;
    if (outside && report_.violations++ < Report::most_listed) {
      report_.outside.push_back(element(output, index, got, used));
    }
    if (!report_.worst || badness > worst_) {
      report_.worst = element(output, index, got, used);
      worst_ = badness;
    }
  }

  void add_to_typical(const Output& output, std::size_t index, const Observed& got) {
    const Bits reach = typical_reach(output, index);
    if (!reach.is_finite() || is_exact(output[index])) return;
    const Bits used = typical_share(got, output, index);
    const bool is_first = !report_.typical;
    Typicality& typical = is_first ? report_.typical.emplace() : *report_.typical;
    if (used.rank() > Bits(1.0).rank()) ++typical.beyond;
    typical.max_tolerance = std::max(typical.max_tolerance, reach.value());
    if (is_first || used.rank() > Bits(typical.worst.used).rank()) {
      typical.worst = element(output, index, got, used);
    }
  }

  void add_power(const Output& output, Power& power) {
    const Bits seen = power.smallest_seen();
    const Bits proven = power.smallest_proven();
    if (seen.rank() >= Bits(report_.power.error).rank()) {
      seen.store(report_.power.error);
      proven.store(report_.power.proven_error);
      report_.power.rms = power.rms();
    }
    if (proven.rank() != 0 && !power.sees(proven)) note_unordered_sum(output, proven);
    if (power.is_enough()) return;
    powerless_.push_back(power.explain());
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
    report_.notes.push_back(output.name + ": the proven bound is of little use, since " +
                            std::to_string(sum.terms) + " terms may be added in any order; for a " +
                            "tree, order depth=" + std::to_string(std::bit_width(sum.terms - 1)) +
                            ", it would be " + number_text(as_tree, 3));
  }

  using Badness = std::array<std::int64_t, 3>;

  const Tolerance& tolerance_;
  Need need_;
  Report report_;
  Badness worst_{};
  Bits widest_{0.0};
  std::vector<std::string> powerless_;
  bool bound_too_wide_ = false;
};

inline bool needs_a_cause(const Report& report) {
  return report.verdict == Verdict::fail || report.verdict == Verdict::suspect;
}

/// Where the bad elements lie, and the patterns that fit them.
inline void add_patterns(Report& report, const Evidence& evidence) {
  const auto add = [&report](const std::vector<std::string>& lines) {
    report.causes.insert(report.causes.end(), lines.begin(), lines.end());
  };
  const auto& bad = report.verdict == Verdict::suspect ? evidence.bad() : evidence.outside();
  if (!bad.empty()) add(Places(evidence.output(), bad).describe());
  if (needs_a_cause(report)) add(Patterns(evidence).describe());
}

}  // namespace detail

/// Checks results against a tolerance. Results without names are those of all outputs, in order.
/// Throws Error if a name, a shape, a length or a format does not match.
inline Report check(const Tolerance& tolerance, std::span<const Result> results, Need need = {}) {
  const detail::DefaultEnvironment environment;
  const std::vector<const Output*> outputs = detail::match(tolerance, results);
  detail::Checker checker(tolerance, need);
  for (std::size_t i = 0; i < results.size(); ++i) checker.add(*outputs[i], results[i]);
  Report report = std::move(checker).finish();
  if (report.violations == 0 && report.verdict != Verdict::suspect) return report;
  for (std::size_t i = 0; i < results.size(); ++i) {
    detail::add_patterns(report, {*outputs[i], results[i]});
  }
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
