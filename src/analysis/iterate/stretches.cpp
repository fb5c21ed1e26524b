#include <errbound/analysis/stretches.hpp>

#include <algorithm>
#include <cmath>
#include <ostream>
#include <variant>

#include <fmt/core.h>

#include "number/setting.hpp"

namespace errbound {
namespace detail {
namespace {

/// The least value of the format above x. NaN and +infinity stay.
double neighbour_above(Format format, double x) {
  if (x == -infinity) return -info(format).largest;
  return std::isfinite(x) ? format_up(info(format), next_up(x)) : x;
}

}  // namespace

// Claim: whatever rounds to a value, in any direction, lies between that value's neighbours. An
// infinity's neighbour is the largest number, and in a format without one NaN stands for both. A
// zero also stands for all that may be flushed. A device may go on from a wider value than it
// stored, and may have rounded again to write the state out.
Start resumed_from(const Checkpoint& checkpoint, const Arithmetic& arithmetic, Formats declared) {
  const DefaultEnvironment environment;
  const Format storage = declared.storage;
  const Format output = arithmetic.output.value_or(declared.compute);
  const bool rounds_again = !holds(output, storage);
  const bool overflows_to_nan = !info(output).has_infinity || !info(storage).has_infinity;
  const Setting& setting = setting_of(arithmetic, declared);
  // Smaller values may become zero on their way out.
  const double flushed =
      std::max({setting.conversion(declared.compute).flush_below,
                setting.conversion(storage).flush_below, setting.conversion(output).flush_below});
  const auto above = [&](double x) {
    if (std::isnan(x) && overflows_to_nan) return infinity;
    const double next = neighbour_above(storage, rounds_again ? neighbour_above(output, x) : x);
    return x >= 0 ? std::max(next, format_up(info(storage), flushed)) : next;
  };
  Start start{
      {}, checkpoint.state.format().value_or(storage), checkpoint.state.shape(), checkpoint.step};
  start.is_known = !rounds_again || checkpoint.step == 0;
  const auto add = [&]<class V>(const V& written) {
    const Observed got(written);
    double value = got.value.value();
    if constexpr (std::same_as<V, Printed>) {
      value = round_to(storage, nearest(value), Rounding::nearest);
      start.is_known =
          start.is_known && !(above(value) <= written.hi || -above(-value) >= written.lo);
    }
    start.is_known = start.is_known && (std::isfinite(value) || checkpoint.step == 0);
    start.values.push_back(value);
    if (checkpoint.step > 0)
      start.ranges.push_back({-above(-got.lo.value()), above(got.hi.value())});
  };
  std::visit([&](auto values) { std::for_each(values.begin(), values.end(), add); },
             checkpoint.state.values());
  return start;
}

StretchReport check_stretches(Iteration iteration, std::span<const Checkpoint> checkpoints,
                              Need need) {
  if (checkpoints.size() < 2) throw Error("a stretch needs two states: give the first one too");
  std::vector<std::size_t> steps;
  for (const Checkpoint& checkpoint : checkpoints) {
    steps.push_back(checkpoint.step);
    if (checkpoint.state.size() == checkpoints[0].state.size()) continue;
    throw Error(fmt::format("the state after step {} has {}, but the first has {}", checkpoint.step,
                            count_text(checkpoint.state.size(), "element"),
                            checkpoints[0].state.size()));
  }
  const Schedule rising(std::move(steps));
  iteration.stores_last = true;
  StretchReport report;
  for (std::size_t i = 1; i < checkpoints.size(); ++i) {
    const Start start = resumed_from(checkpoints[i - 1], iteration.arithmetic, iteration.declared);
    const std::size_t end = rising.steps()[i];
    report.stretches.push_back(
        {start.step, end,
         check(analyze_iteration(iteration, start, end), checkpoints[i].state, need)});
  }
  return report;
}

}  // namespace detail

namespace {

std::ptrdiff_t count_with(const StretchReport& report, Verdict verdict) {
  const auto verdict_of = [](const Stretch& stretch) { return stretch.report.verdict; };
  return std::ranges::count(report.stretches, verdict, verdict_of);
}

}  // namespace

Verdict StretchReport::verdict() const {
  for (const Verdict worst : {Verdict::fail, Verdict::suspect, Verdict::inconclusive}) {
    if (count_with(*this, worst) > 0) return worst;
  }
  return stretches.empty() ? Verdict::inconclusive : Verdict::pass;
}

const Stretch* StretchReport::first_wrong() const {
  for (const Stretch& stretch : stretches) {
    if (detail::needs_a_cause(stretch.report)) return &stretch;
  }
  return nullptr;
}

const Stretch& StretchReport::most_telling() const {
  if (stretches.empty()) throw Error("the report has no stretches");
  if (const Stretch* wrong = first_wrong()) return *wrong;
  const Stretch* widest = &stretches.front();
  for (const Stretch& stretch : stretches) {
    if (stretch.report.verdict == Verdict::inconclusive) return stretch;
    if (stretch.report.max_tolerance > widest->report.max_tolerance) widest = &stretch;
  }
  return *widest;
}

std::string to_string(const StretchReport& report) {
  const Stretch& shown = report.most_telling();
  const char* role = report.first_wrong() != nullptr ? "the first wrong one"
                     : report                        ? "the one with the widest bound"
                                                     : "the first inconclusive one";
  return fmt::format("{}: {} of {} stretches pass; {} is from step {} to step {}\n{}",
                     name(report.verdict()), count_with(report, Verdict::pass),
                     report.stretches.size(), role, shown.from, shown.to, to_string(shown.report));
}

std::ostream& operator<<(std::ostream& stream, const StretchReport& report) {
  return stream << to_string(report);
}

}  // namespace errbound
