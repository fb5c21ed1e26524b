#include <errbound/analysis/audit.hpp>

#include <algorithm>
#include <cmath>
#include <functional>
#include <ostream>

#include <fmt/core.h>

#include <errbound/verify/check.hpp>

#include "analysis/faults.hpp"
#include "analysis/replays.hpp"
#include "number/setting.hpp"

namespace errbound {
namespace detail {
namespace {

/// The stored values of each output.
using Values = std::vector<std::vector<double>>;

class Auditor {
 public:
  Auditor(const Subject& subject, Allclose allclose)
      : subject_(subject), tolerance_(subject.analyze(subject.arithmetic)) {
    for (const Output& output : tolerance_.outputs) right_.push_back(values_of(output));
    audit_.arithmetic = tolerance_.arithmetic;
    audit_.tolerance = allclose;
    if (tolerance_.undecided_branch) throw Error(std::string("audit: ") + undecided_branch_note);
  }

  Audit run() && {
    judge_false_alarms();
    if (const std::optional<Replay> right = replays_.under({})) {
      for (const Fault& fault : faults_for(right->met)) {
        if (const auto values = values_under(fault)) plant(describe(fault, right->met), *values);
      }
    }
    plant_in_outputs();
    if (const auto note = replays_.note("bugs were not planted")) audit_.notes.push_back(*note);
    return std::move(audit_);
  }

 private:
  static std::vector<double> values_of(const Output& output) {
    std::vector<double> values;
    for (const Bound& bound : output.bounds)
      values.push_back(stored_in(output.format, bound.reference));
    return values;
  }

  std::optional<Values> values_under(const Fault& fault) {
    const std::optional<Replay> replay = replays_.under(fault);
    if (!replay) return std::nullopt;
    Values values;
    for (const Gathered& gathered : replay->outputs) values.push_back(values_of(gathered.output));
    return values;
  }

  /// Rounded down, so that "impossible" is proven.
  double allowed(double reference) const {
    return sum_down(audit_.tolerance.atol,
                    -product_up(-audit_.tolerance.rtol, std::fabs(reference)));
  }

  std::size_t rejected(const Values& values) const {
    std::size_t count = 0;
    for (std::size_t position = 0; position < values.size(); ++position) {
      for (std::size_t i = 0; i < values[position].size(); ++i) {
        const double reference = tolerance_.outputs[position][i].reference;
        const double error = distance(Bits(values[position][i]), Bits(reference)).value();
        const bool accepted = error == 0 || (std::isfinite(error) && error <= allowed(reference));
        count += accepted ? 0 : copies(position);
      }
    }
    return count;
  }

  /// The elements that share each bound of an output.
  std::size_t copies(std::size_t position) const {
    const Output& output = tolerance_.outputs[position];
    return output.bounds.size() == 1 ? output.size() : 1;
  }

  bool holds_bound(const Bound& bound) const {
    if (!std::isfinite(bound.reference)) return is_exact(bound);
    const double reach =
        std::max(sum_up(bound.hi, -bound.reference), sum_up(bound.reference, -bound.lo));
    return !bound.may_be_nan && reach <= allowed(bound.reference);
  }

  Verdict verdict_of(const Values& values) const {
    Tolerance flat = tolerance_;
    std::vector<Result> results;
    for (std::size_t position = 0; position < values.size(); ++position) {
      flat.outputs[position].shape = {values[position].size()};
      results.emplace_back(values[position]);
    }
    return check(flat, std::span<const Result>(results)).verdict;
  }

  void judge_false_alarms() {
    for (std::size_t position = 0; position < tolerance_.outputs.size(); ++position) {
      const Output& output = tolerance_.outputs[position];
      audit_.count += output.size();
      for (std::size_t i = 0; i < output.bounds.size(); ++i) {
        if (holds_bound(output[i])) continue;
        audit_.below_proven += copies(position);
        const bool holds_band = typical_reach(output, i).value() <= allowed(output[i].reference);
        audit_.below_typical += holds_band ? 0 : copies(position);
      }
    }
    const auto run = values_under({Fault::Kind::operations, subject_.formats.compute});
    if (run && verdict_of(*run) != Verdict::fail) audit_.rejected = rejected(*run);
    audit_.false_alarms = audit_.rejected > 0        ? FalseAlarms::shown
                          : audit_.below_typical > 0 ? FalseAlarms::possible
                          : audit_.below_proven > 0  ? FalseAlarms::unlikely
                                                     : FalseAlarms::impossible;
  }

  std::vector<Fault> faults_for(const Encounters& met) const {
    using enum Fault::Kind;
    std::vector<Fault> faults;
    const Scope longest = longest_sums(met);
    const std::uint64_t terms = terms_in(longest, met);
    for (const Format format : narrower_formats(subject_)) {
      const Arithmetic& arithmetic = subject_.arithmetic;
      const bool on_cores =
          has_named_sums(met) &&
          !platform_of(arithmetic.profile).cores_for(info(Format::f32).precision).empty();
      const bool is_declared = (arithmetic.operand && holds(format, *arithmetic.operand)) ||
                               (on_cores && format == Format::tf32);
      if (!is_declared && !holds(format, subject_.formats.storage)) {
        faults.push_back({met.products ? operands : inputs, format});
      }
      if (terms > 1 && format != Format::tf32)
        faults.push_back({.kind = accumulator, .format = format, .scope = all_sums(met)});
    }
    if (terms > 1) {
      faults.push_back({.kind = lost, .terms = {terms - 1, terms}, .scope = longest});
      faults.push_back({.kind = doubled, .terms = {0, 1}, .scope = longest});
    }
    constexpr std::uint64_t warp = 32;
    if (terms > 2 * warp)
      faults.push_back({.kind = lost, .terms = {terms - warp, terms}, .scope = longest});
    if (met.subnormals && !subject_.arithmetic.profile[subject_.formats.compute].may_flush) {
      faults.push_back({.kind = flush});
    }
    if (met.steps > 0U) faults.push_back({.kind = steps, .extra_steps = -1});
    if (met.steps) faults.push_back({.kind = steps, .extra_steps = 1});
    return faults;
  }

  void plant_in_outputs() {
    const auto change = [this](const std::string& name,
                               const std::function<void(std::vector<double>&, Format)>& edit) {
      Values values = right_;
      for (std::size_t position = 0; position < values.size(); ++position) {
        if (!values[position].empty()) edit(values[position], tolerance_.outputs[position].format);
      }
      plant(name, values);
    };
    for (const double factor : {1.0001, 1.01}) {
      change(fmt::format("a constant factor of {}", factor), [factor](auto& values, Format format) {
        for (double& value : values) value = stored_in(format, value * factor);
      });
    }
    change("an output shifted by one element", [](auto& values, Format) {
      std::rotate(values.begin(), values.begin() + 1, values.end());
    });
    change("a last element left at 0", [](auto& values, Format) {
      if (values.size() > 1) values.back() = 0;
    });
    change("all zeros", [](auto& values, Format) { std::fill(values.begin(), values.end(), 0); });
  }

  void plant(const std::string& name, const Values& values) {
    double largest = 0;
    for (std::size_t position = 0; position < values.size(); ++position) {
      for (std::size_t i = 0; i < values[position].size(); ++i) {
        const Bits change = distance(Bits(values[position][i]), Bits(right_[position][i]));
        largest = std::max(largest, change.value());
      }
    }
    if (largest > 0)
      audit_.bugs.push_back({name, largest, rejected(values) == 0, verdict_of(values)});
  }

  const Subject& subject_;
  Tolerance tolerance_;
  Replays replays_{subject_, tolerance_};
  Values right_;
  Audit audit_;
};

std::string false_alarm_text(const Audit& audit) {
  const std::string all = count_text(audit.count, "element");
  switch (audit.false_alarms) {
    case FalseAlarms::shown:
      return fmt::format("it rejects {} of {} of a right run", audit.rejected, all);
    case FalseAlarms::possible:
      return fmt::format("it is narrower than the typical band (statistical) in {} of {}",
                         audit.below_typical, all);
    case FalseAlarms::unlikely:
      return fmt::format(
          "it holds the typical band (statistical), but not the proven bound in {} of {}",
          audit.below_proven, all);
    case FalseAlarms::impossible:
      break;
  }
  return "it holds the proven bound of every element";
}

}  // namespace

Audit audit(const Subject& subject, Allclose tolerance) {
  const DefaultEnvironment environment;
  for (const double part : {tolerance.rtol, tolerance.atol}) {
    if (!(part >= 0) || std::isinf(part))
      throw Error("audit: rtol and atol must be finite, and 0 or more");
  }
  return Auditor(subject, tolerance).run();
}

}  // namespace detail

std::string to_string(const Audit& audit) {
  const detail::DefaultEnvironment environment;
  const auto through = std::ranges::count_if(audit.bugs, &PlantedBug::let_through);
  std::string text = fmt::format(
      "rtol {}, atol {}: false alarms are {}, and {} of {} get through\n"
      "  arithmetic  {}\n  alarms      {}\n\n",
      audit.tolerance.rtol, audit.tolerance.atol, name(audit.false_alarms), through,
      detail::count_text(audit.bugs.size(), "planted bug"), audit.arithmetic,
      detail::false_alarm_text(audit));
  constexpr std::string_view row = "  {:<48} {:<14} {:<15} {}\n";
  text += fmt::format(row, "planted bug", "largest error", "this tolerance", "errbound");
  for (const PlantedBug& bug : audit.bugs) {
    text += fmt::format(row, bug.name, detail::number_text(bug.max_error, 3),
                        bug.let_through ? "lets through" : "catches", name(bug.verdict));
  }
  for (const std::string& note : audit.notes) text += "\n  note        " + note + "\n";
  return text;
}

std::ostream& operator<<(std::ostream& stream, const Audit& audit) {
  return stream << to_string(audit);
}

}  // namespace errbound
