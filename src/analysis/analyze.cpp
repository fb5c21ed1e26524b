#include <errbound/analysis/analyze.hpp>

#include <algorithm>
#include <cstddef>
#include <set>
#include <string>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "analysis/explain.hpp"

namespace errbound {
namespace detail {

void name_outputs(std::vector<Gathered>& outputs) {
  if (outputs.empty()) {
    throw Error("the kernel has no output: return a value, or pass errbound::out(p, n)");
  }
  std::set<std::string> names;
  for (std::size_t i = 0; i < outputs.size(); ++i) {
    std::string& name = outputs[i].output.name;
    if (name.empty()) name = outputs.size() == 1 ? "result" : "out" + std::to_string(i);
    if (!names.insert(name).second) throw Error("two outputs are named '" + name + "'");
  }
}

Tolerance to_tolerance(Evaluation evaluation, const Arithmetic& arithmetic, Formats declared) {
  const Order::Kind kind = arithmetic.order.kind();
  if (kind != Order::Kind::any && kind != Order::Kind::source && !evaluation.findings.order_used) {
    throw Error("order " + to_string(arithmetic.order) +
                " was not used: it applies to each sum() and dot() that names no order of its own, "
                "and the kernel has none");
  }
  Tolerance tolerance;
  for (Gathered& gathered : evaluation.outputs) {
    gathered.output.notes = notes_for(gathered.flags, arithmetic.profile);
    tolerance.outputs.push_back(std::move(gathered.output));
  }
  tolerance.arithmetic = describe(arithmetic, declared, tolerance.outputs);
  tolerance.undecided_branch = evaluation.findings.undecided_branch;
  tolerance.caveats = caveats_for(arithmetic.profile);
  tolerance.advice = advice_for(evaluation.findings);
  return tolerance;
}

}  // namespace detail

namespace {

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(line);
  }
}

void widen(Output& output, const Output& other) {
  if (output.bounds.size() < other.bounds.size()) {
    output.bounds.resize(other.bounds.size(), Bound(output.bounds.front()));
  }
  for (std::size_t i = 0; i < output.bounds.size(); ++i) {
    Bound& bound = output.bounds[i];
    bound.lo = std::min(bound.lo, other[i].lo);
    bound.hi = std::max(bound.hi, other[i].hi);
    bound.may_be_nan = bound.may_be_nan || other[i].may_be_nan;
  }
  add_new(output.notes, other.notes);
}

}  // namespace

Tolerance hull(const Tolerance& first, const Tolerance& second) {
  const detail::DefaultEnvironment environment;
  const auto alike = [](const Output& a, const Output& b) {
    return a.name == b.name && a.shape == b.shape && a.format == b.format;
  };
  if (!std::equal(first.outputs.begin(), first.outputs.end(), second.outputs.begin(),
                  second.outputs.end(), alike)) {
    throw Error("hull: the outputs of the two tolerances differ in name, shape or format");
  }
  Tolerance both = first;
  for (std::size_t i = 0; i < both.outputs.size(); ++i) widen(both.outputs[i], second.outputs[i]);
  if (second.arithmetic != first.arithmetic) both.arithmetic += "; or " + second.arithmetic;
  both.undecided_branch = first.undecided_branch || second.undecided_branch;
  add_new(both.caveats, second.caveats);
  add_new(both.advice, second.advice);
  return both;
}

}  // namespace errbound
