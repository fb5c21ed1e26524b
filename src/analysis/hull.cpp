#include "analysis/hull.hpp"

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include <errbound/analysis/analyze.hpp>
#include <errbound/error.hpp>
#include <errbound/verify/environment.hpp>

#include "analysis/leeway.hpp"
#include "analysis/typical.hpp"

namespace errbound {
namespace {

void add_new(std::vector<std::string>& lines, const std::vector<std::string>& more) {
  for (const std::string& line : more) {
    if (std::find(lines.begin(), lines.end(), line) == lines.end()) lines.push_back(line);
  }
}

}  // namespace

void detail::widen(Output& output, const Output& other) {
  output.typical = detail::joined_bands(output, other);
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
  detail::add_leeway(output, other.leeway);
}

Tolerance hull(const Tolerance& first, const Tolerance& second) {
  const detail::DefaultEnvironment environment;
  if (!std::ranges::equal(first.outputs, second.outputs, detail::are_alike)) {
    throw Error("hull: the outputs of the two tolerances differ in name, shape or format");
  }
  Tolerance both = first;
  for (std::size_t i = 0; i < both.outputs.size(); ++i)
    detail::widen(both.outputs[i], second.outputs[i]);
  if (second.arithmetic != first.arithmetic) both.arithmetic += "; or " + second.arithmetic;
  both.undecided_branch = first.undecided_branch || second.undecided_branch;
  both.tuned_terms = std::max(first.tuned_terms, second.tuned_terms);
  both.unordered_sum.terms = std::max(first.unordered_sum.terms, second.unordered_sum.terms);
  std::vector<double>& as_tree = both.unordered_sum.tolerances_as_tree;
  const std::vector<double>& theirs = second.unordered_sum.tolerances_as_tree;
  if (as_tree.size() != theirs.size()) as_tree.clear();
  for (std::size_t i = 0; i < as_tree.size(); ++i) as_tree[i] = std::max(as_tree[i], theirs[i]);
  add_new(both.caveats, second.caveats);
  add_new(both.advice, second.advice);
  return both;
}

}  // namespace errbound
