#pragma once

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <span>
#include <string>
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
    "allowed executions could take different branches, and not all paths were followed, so nothing "
    "is proven; min, max, abs, clamp and select choose without branching";

/// Gathers a report, output by output.
class Checker {
 public:
  Checker(const Tolerance& tolerance, Need need, Report& report)
      : tolerance_(tolerance), need_(need), report_(report) {}

  ERRBOUND_LEAN void add(const Output& output, const Result& result) {
    const OutputPass pass(output, result, need_, extremes_);
    report_.count += result.size();
    has_leeway_ = has_leeway_ || !output.leeway.reaches.empty();
    whole_used_ = std::max(whole_used_, pass.whole_used());
    for (const std::string& note : output.notes) {
      new_line(report_.notes) << output.name << ": " << note;
    }
    pass.oddities().add_notes(report_.notes);
    add_power(output, pass);
  }

  /// The first rule that applies gives the verdict.
  ERRBOUND_LEAN void finish() {
    Prose(report_.arithmetic) << tolerance_.arithmetic;
    extremes_.store(report_);
    if (report_.typical) report_.typical->whole_used = whole_used_;
    const bool can_prove = !tolerance_.undecided_branch;
    report_.undecided_branch = !can_prove;
    if (!can_prove) Bits::infinity().store(report_.power.proven_error);
    if (report_.violations > 0 && can_prove) {
      report_.verdict = Verdict::fail;
      report_.basis = Basis::proof;
    } else if (report_.violations > 0 || (report_.typical && report_.typical->is_suspect())) {
      if (can_prove || has_leeway_) {
        report_.verdict = Verdict::suspect;
      } else {
        Prose(report_.doubt) << "a branch is undecided, so nothing is proven";
      }
    } else if (report_.beyond_need > 0 || !powerless_.empty()) {
      explain_doubt();
    } else {
      report_.verdict = Verdict::pass;
      if (is_proven_ && can_prove) report_.basis = Basis::proof;
    }
  }

 private:
  ERRBOUND_LEAN void note(const std::vector<std::string>& notes) {
    for (const std::string& own : notes) new_line(report_.notes) << own;
  }

  void add_power(const Output& output, const OutputPass& pass) {
    const Power& power = pass.power();
    const Bits seen = power.smallest_seen();
    if (seen.rank() >= Bits(report_.power.error).rank()) {
      seen.store(report_.power.error);
      power.smallest_proven().store(report_.power.proven_error);
      report_.power.rms = power.rms();
    }
    for (const Bits size : {seen, power.most_hidden(), pass.largest_error()}) {
      if (size.rank() > need_to_pass_.rank()) need_to_pass_ = size;
    }
    if (power.is_proven()) return;
    is_proven_ = false;
    if (!power.is_enough()) power.explain(new_line(powerless_));
    add_tree(output, pass);
  }

  /// The analysis has tried the long sums as trees. That helps if each output then has power.
  void add_tree(const Output& output, const OutputPass& pass) {
    const std::vector<double>& tried = tolerance_.unordered_sum.tolerances_as_tree;
    const auto position = static_cast<std::size_t>(&output - tolerance_.outputs.data());
    const Bits as_tree = position < tried.size() ? Bits(tried[position]) : Bits::infinity();
    const Power& power = pass.power();
    if (as_tree.rank() < pass.needs().least().rank() && !power.is_hidden_by_printing()) {
      if (as_tree.rank() > as_tree_.rank()) as_tree_ = as_tree;
    } else {
      as_tree_ = Bits::infinity();
    }
  }

  ERRBOUND_LEAN void explain_doubt() {
    const Prose doubt(report_.doubt);
    if (report_.beyond_need > 0) {
      doubt << report_.beyond_need << " of " << Counted{report_.count, "element"}
            << " off by more than the need, though not provably wrong";
      const Element& worst = *report_.worst;
      const Prose text = new_line(report_.notes);
      write_place(text, worst);
      text << " is " << Figure{worst.got, 6} << " where the reference is "
           << Figure{worst.bound.reference, 6} << ", and nothing shows whether that is rounding";
    } else {
      doubt << "the check has no power, so a wrong result could look the same";
    }
    note(powerless_);
    if (need_to_pass_.is_finite()) advise();
  }

  /// Only what changes the verdict.
  ERRBOUND_LEAN void advise() {
    const std::uint64_t terms = tolerance_.unordered_sum.terms;
    if (!is_proven_ && as_tree_.is_finite()) {
      // A count that has saturated comes from a recurrence, which is no tree.
      if (~terms != 0) {
        new_line(report_.notes) << terms << " terms may be added in any order; if the kernel adds "
                                << "them in a tree, declare order depth="
                                << std::bit_width(terms - 1) << ", for a proven tolerance of "
                                << Figure{as_tree_.value(), 3};
      }
      note(tolerance_.advice);
    }
    // So that it is still above when it is rounded to three digits.
    const Bits enough(1.01 * need_to_pass_.value());
    if (!enough.is_finite()) return;
    new_line(report_.notes) << "if an error of " << Figure{enough.value(), 3}
                            << " may go unseen, declare that as the need, and the result passes";
  }

  const Tolerance& tolerance_;
  Need need_;
  Report& report_;
  Extremes extremes_;
  double whole_used_ = 0;
  bool is_proven_ = true;
  bool has_leeway_ = false;  ///< Without it, nothing is known of the paths that were left out.
  std::vector<std::string> powerless_;
  Bits need_to_pass_{0.0};
  Bits as_tree_{0.0};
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

/// Every element is inside its bound but for its leeway. With `and_band`, the same goes for the
/// band, which a result that is outside the bound need not meet.
ERRBOUND_LEAN inline bool is_within_leeway(const Output& output, const Result& result,
                                           bool and_band) {
  const Observations all(result);
  WholeOutput whole;
  for (std::size_t i = 0; i < all.size(); ++i) {
    const Observed got = all[i];
    const Bound& bound = output[i];
    const Bits leeway = leeway_of(output, i);
    if (!leeway.is_finite()) continue;
    const bool is_near = Bits(bound.lo).rank() <= Bits(bound.hi).rank() &&
                         (distance(got, Bits(bound.lo)).rank() <= leeway.rank() ||
                          distance(got, Bits(bound.hi)).rank() <= leeway.rank());
    if (is_outside(got, bound) && !is_near) return false;
    const Bits reach = typical_reach(output, i);
    if (!and_band || !reach.is_finite() || !got.value.is_finite()) continue;
    const Bits error = distance(got, Bits(bound.reference));
    if (error.rank() > Bits(reach.value() + leeway.value()).rank()) return false;
    const Band& band = output.typical[i];
    if (!is_exact(bound)) whole.add(error, {band.spread, band.slack + leeway.value()});
  }
  return Bits(whole.used(output.typical)).rank() <= Bits(1.0).rank();
}

/// Takes back a rejection that the outputs' leeway explains.
ERRBOUND_LEAN inline void apply_leeway(Report& report, std::span<const Result> results,
                                       const std::vector<const Output*>& outputs) {
  const std::string* note = nullptr;
  for (const Output* output : outputs) {
    if (!output->leeway.reaches.empty()) note = &output->leeway.note;
  }
  if (note == nullptr) return;
  const bool and_band = report.verdict == Verdict::suspect;
  for (std::size_t i = 0; i < results.size(); ++i) {
    if (!is_within_leeway(*outputs[i], results[i], and_band)) return;
  }
  report.verdict = Verdict::inconclusive;
  report.basis = Basis::statistics;
  Prose(report.doubt) << "the result is off, but that may not be the kernel's doing";
  new_line(report.notes) << *note;
}

ERRBOUND_LEAN inline void fill_report(Report& report, const Tolerance& tolerance,
                                      std::span<const Result> results, Need need) {
  const DefaultEnvironment environment;
  const std::vector<const Output*> outputs = match(tolerance, results);
  if (tolerance.undecided_branch) new_line(report.notes) << undecided_branch_note;
  Checker checker(tolerance, need, report);
  for (std::size_t i = 0; i < results.size(); ++i) checker.add(*outputs[i], results[i]);
  checker.finish();
  if (needs_a_cause(report)) apply_leeway(report, results, outputs);
  if (needs_a_cause(report)) {
    for (const std::string& caveat : tolerance.caveats) new_line(report.notes) << caveat;
  } else if (report.violations == 0 || !tolerance.undecided_branch) {
    return;
  }
  for (std::size_t i = 0; i < results.size(); ++i) add_patterns(report, {*outputs[i], results[i]});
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
