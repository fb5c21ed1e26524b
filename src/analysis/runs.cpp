#include <errbound/analysis/runs.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <ostream>
#include <utility>

#include <fmt/core.h>

#include <errbound/verify/report.hpp>

#include "number/host.hpp"
#include "number/setting.hpp"

namespace errbound {
namespace detail {

RunSession::RunSession(const Arithmetic& arithmetic, Formats declared)
    : Session(arithmetic, declared) {
  expect_same_threads();
  running().plain_sums_follow_order = true;
  order_of_runs = [] {
    const Analysis& analysis = running();
    return analysis.plain_sums_follow_order ? analysis.setting.order : Order::any();
  };
}

Run to_run(std::string name, Evaluation evaluation) {
  Run run{std::move(name), {}, evaluation.findings.undecided_branch};
  for (Gathered& gathered : evaluation.outputs) run.outputs.push_back(std::move(gathered.output));
  return run;
}

}  // namespace detail

namespace {

using detail::number_text;

double error_of(const Bound& value, const Bound& proven) {
  if (value.may_be_nan) return std::isnan(proven.reference) ? 0 : value.reference;
  const auto distance = [&](double x) {
    return x == proven.reference ? 0 : std::fabs(x - proven.reference);
  };
  return std::max(distance(value.lo), distance(value.hi));
}

/// NaN counts as the largest.
double largest_error(const Output& run, const Output& proven) {
  double largest = 0;
  for (std::size_t i = 0; i < std::max(run.bounds.size(), proven.bounds.size()); ++i) {
    const double error = error_of(run[i], proven[i]);
    if (std::isnan(error)) return error;
    largest = std::max(largest, error);
  }
  return largest;
}

/// Shows the element with the widest bound, and the largest error among all elements.
std::string table_of(const Runs& runs, std::size_t position) {
  const Output& proven = runs.tolerance.outputs[position];
  if (proven.bounds.empty()) return proven.name + ": no elements\n";
  const auto widest = std::ranges::max_element(proven.bounds, {}, half_width);
  const auto index = static_cast<std::size_t>(widest - proven.bounds.begin());
  std::string text;
  const auto row = [&text](const std::string& name, const std::string& value,
                           const std::string& error) {
    text += fmt::format("  {:<10}{:<50}{}\n", name, value, error);
  };
  row("run", detail::element_text(proven.name, proven.shape, index),
      proven.size() > 1 ? fmt::format("largest error of {}", proven.size()) : "error");
  for (const Run& run : runs.runs) {
    if (position >= run.outputs.size() || run.outputs[position].shape != proven.shape) {
      row(run.name, "took another branch, and has another shape", "");
      continue;
    }
    const Output& output = run.outputs[position];
    const Bound& value = output[index];
    row(run.name, value.lo < value.hi ? detail::describe(value) : number_text(value.reference),
        number_text(largest_error(output, proven), 3) +
            (run.undecided_branch ? ", after an undecided branch" : ""));
  }
  row("proven", detail::describe(*widest), number_text(half_width(*widest), 3));
  for (const std::string& note : proven.notes) text += "  note: " + note + "\n";
  return text;
}

}  // namespace

std::string to_string(const Runs& runs) {
  return detail::in_default_modes([&] {
    std::string text = "arithmetic: " + runs.tolerance.arithmetic + "\n";
    if (runs.tolerance.undecided_branch) {
      text += "note: allowed executions could take different branches, so nothing is proven\n";
    }
    for (std::size_t i = 0; i < runs.tolerance.outputs.size(); ++i)
      text += "\n" + table_of(runs, i);
    return text;
  });
}

std::ostream& operator<<(std::ostream& stream, const Runs& runs) {
  return stream << to_string(runs);
}

}  // namespace errbound
