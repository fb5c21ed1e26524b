#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
#include <utility>
#include <variant>
#include <vector>

#include <errbound/verify/bad_rows.hpp>
#include <errbound/verify/compare.hpp>
#include <errbound/verify/environment.hpp>
#include <errbound/verify/match.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/oddities.hpp>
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
  explicit Checker(Need need) : need_(need) {}

  template <ResultScalar V>
  void add(const Output& output, std::span<const V> values) {
    Power power(output, need_);
    BadRows rows(output);
    Oddities oddities(output);
    for (std::size_t i = 0; i < values.size(); ++i) {
      const Observed got(values[i]);
      power.add(got, output[i]);
      oddities.add(values[i], output[i]);
      const bool outside = is_outside(got, output[i]);
      if (outside) rows.add(i);
      add_element(output, i, got, outside);
    }
    report_.count += values.size();
    if (const auto pattern = rows.describe()) report_.causes.push_back(*pattern);
    for (const std::string& note : output.notes) report_.notes.push_back(output.name + ": " + note);
    for (const std::string& note : oddities.notes())
      report_.notes.push_back(output.name + ": " + note);
    if (power.is_enough()) return;
    powerless_.push_back(power.explain(output.name));
    bound_too_wide_ = bound_too_wide_ || !power.lost_by_printing();
  }

  Report finish(const Tolerance& tolerance) && {
    report_.arithmetic = tolerance.arithmetic;
    widest_.store(report_.max_tolerance);
    const auto note = [this](const std::vector<std::string>& notes) {
      report_.notes.insert(report_.notes.end(), notes.begin(), notes.end());
    };
    if (tolerance.undecided_branch) {
      report_.verdict = Verdict::inconclusive;
      report_.notes.insert(report_.notes.begin(), undecided_branch_note);
    } else if (report_.violations > 0) {
      report_.verdict = Verdict::fail;
      note(tolerance.caveats);
    } else if (!powerless_.empty()) {
      report_.verdict = Verdict::inconclusive;
      note(powerless_);
      if (bound_too_wide_) note(tolerance.advice);
    } else {
      report_.verdict = Verdict::pass;
    }
    return std::move(report_);
  }

 private:
  void add_element(const Output& output, std::size_t index, const Observed& got, bool outside) {
    const Bound& bound = output[index];
    const Bits used = share_used(got, bound, outside);
    const Bits width = reach_of(bound);
    // Among equals, the widest bound says most.
    const Badness badness{outside ? 1 : 0, used.rank(), width.rank()};
    const auto element = [&] {
      Element result{output.name, output.shape, index, 0, bound, 0};
      got.value.store(result.got);
      used.store(result.used);
      return result;
    };
    if (width.rank() > widest_.rank()) widest_ = width;
    if (outside && report_.violations++ < Report::most_listed) report_.outside.push_back(element());
    if (!report_.worst || badness > worst_) {
      report_.worst = element();
      worst_ = badness;
    }
  }

  using Badness = std::array<std::int64_t, 3>;

  Need need_;
  Report report_;
  Badness worst_{};
  Bits widest_{0.0};
  std::vector<std::string> powerless_;
  bool bound_too_wide_ = false;
};

}  // namespace detail

/// Checks results against a tolerance. Results without names are those of all outputs, in order.
/// Throws Error if a name, a shape, a length or a format does not match.
inline Report check(const Tolerance& tolerance, std::span<const Result> results, Need need = {}) {
  const detail::DefaultEnvironment environment;
  const std::vector<const Output*> outputs = detail::match(tolerance, results);
  detail::Checker checker(need);
  for (std::size_t i = 0; i < results.size(); ++i) {
    std::visit([&](auto values) { checker.add(*outputs[i], values); }, results[i].values());
  }
  return std::move(checker).finish(tolerance);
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
