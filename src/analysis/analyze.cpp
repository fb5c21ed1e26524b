#include <errbound/analysis/analyze.hpp>

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include <errbound/error.hpp>
#include <errbound/verify/element_needs.hpp>
#include <errbound/verify/environment.hpp>

#include "analysis/explain.hpp"
#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

double proven_for_most(const Output& output) {
  std::vector<SizeKey> reaches;
  for (const Bound& bound : output.bounds) {
    if (!is_exact(bound)) reaches.push_back(key_of(reach_of(bound)));
  }
  return reaches.empty() ? 0 : size_of_key(from_the_top(reaches, reaches.size() / 10)).value();
}

bool has_useless_bound(const Output& output) {
  const DefaultEnvironment environment;
  const ElementNeeds needs(output, Need::percent(1));
  return std::ranges::any_of(output.bounds, [&](const Bound& bound) {
    return !is_exact(bound) && needs.is_missed(bound, reach_of(bound));
  });
}

bool wants_order_advice(const Tolerance& tolerance, Need need) {
  const DefaultEnvironment environment;
  const auto is_useless = [need](const Output& output) {
    const ElementNeeds needs(output, need);
    // It is only advice, so a sample will do. A prime stride meets all columns.
    const std::size_t stride = output.bounds.size() > 1 << 20 ? 61 : 1;
    std::size_t inexact = 0;
    std::size_t blind = 0;
    for (std::size_t i = 0; i < output.bounds.size(); i += stride) {
      const Bound& bound = output.bounds[i];
      if (is_exact(bound)) continue;
      ++inexact;
      if (needs.is_missed(bound, reach_of(bound))) ++blind;
    }
    return !has_power(blind, inexact);
  };
  return tolerance.unordered_sum.terms >= long_sum && !tolerance.undecided_branch &&
         std::ranges::any_of(tolerance.outputs, is_useless);
}

}  // namespace

Tolerance to_tolerance(Evaluation evaluation, const Arithmetic& arithmetic, Formats declared) {
  const Order::Kind kind = arithmetic.order.kind();
  if (kind != Order::Kind::any && kind != Order::Kind::source && !evaluation.findings.order_used) {
    throw Error("order " + to_string(arithmetic.order) +
                " was not used: it applies to each sum() and dot() that names no order of its own, "
                "and the kernel has none");
  }
  Tolerance tolerance;
  for (Gathered& gathered : evaluation.outputs) {
    const std::vector<std::string> reasons = notes_for(gathered.flags, arithmetic.profile);
    gathered.output.notes.insert(gathered.output.notes.begin(), reasons.begin(), reasons.end());
    Output& output = tolerance.outputs.emplace_back(std::move(gathered.output));
    if (evaluation.findings.compensates && has_useless_bound(output)) {
      output.notes.emplace_back(
          "if the template writes out Kahan's or Neumaier's summation, any order may regroup its "
          "correction away; write errbound::sum(terms, errbound::Order::compensated()) instead");
    }
    if (evaluation.findings.undecided_branch && output.leeway.reaches.empty()) {
      output.leeway = {std::vector(output.bounds.size(), infinity),
                       "one branch was followed only on the reference's side"};
    }
  }
  tolerance.arithmetic = describe(arithmetic, declared, tolerance.outputs);
  for (const std::string& words : evaluation.findings.assumptions) {
    tolerance.arithmetic += "; " + words;
  }
  tolerance.undecided_branch = evaluation.findings.undecided_branch;
  tolerance.caveats = caveats_for(arithmetic.profile);
  tolerance.advice = advice_for(evaluation.findings);
  tolerance.unordered_sum.terms = evaluation.findings.longest_unordered_sum;
  if (evaluation.findings.plain_arithmetic) withdraw_proof(tolerance);
  return tolerance;
}

void add_order_advice(Tolerance& tolerance, std::optional<Need> need, Formats declared,
                      const std::function<std::optional<Tolerance>(Formats)>& prove) {
  if (!need || !wants_order_advice(tolerance, *need)) return;
  declared.sums_as_trees = true;
  const std::optional<Tolerance> as_trees = prove(declared);
  if (!as_trees) return;
  const DefaultEnvironment environment;
  for (const Output& output : as_trees->outputs) {
    tolerance.unordered_sum.tolerances_as_tree.push_back(proven_for_most(output));
  }
}

}  // namespace errbound::detail
