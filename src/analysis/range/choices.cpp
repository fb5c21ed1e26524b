// A choice between two values, where the real and the computed condition may each go either way.
// Each of the four cases narrows what was compared, and the operations between that and the choice
// are bounded again.

#include <algorithm>
#include <set>

#include "analysis/range/findings.hpp"

namespace errbound::detail::range {
namespace {

// Beyond these limits, values stay as they are for the whole box.
constexpr std::array<std::size_t, 2> most_operations_by_nesting{128, 16};

/// The latest operations on the way from what was compared to the two values, in their order.
std::vector<Id> operations_between(const Graph& graph, std::set<Id> changed, const Node& choice,
                                   std::size_t most_operations) {
  if (changed.empty()) return {};
  const Id first = *changed.begin();
  std::set<Id> pending{choice.operands[0], choice.operands[1]};
  std::vector<Id> latest;
  while (!pending.empty() && *pending.rbegin() > first && latest.size() < most_operations) {
    const Id id = pending.extract(*pending.rbegin()).value();
    const Node& node = graph.nodes[id];
    if (node.summarises() || changed.contains(id)) continue;
    latest.push_back(id);
    pending.insert(node.used().begin(), node.used().end());
  }
  std::vector<Id> between;
  std::ranges::reverse(latest);
  for (const Id id : latest) {
    if (std::ranges::none_of(graph.nodes[id].used(), [&](Id own) { return changed.contains(own); }))
      continue;
    changed.insert(id);
    between.push_back(id);
  }
  return between;
}

/// The kernel computes `computed` where the real condition chooses `real`.
Value mistaken(const Value& real, Value computed, double at_most) {
  computed.real = real.real;
  computed.error = Deviation::within(at_most);
  computed.is_stored = false;
  computed.sum.cancels = true;
  return tightened(computed);
}

class Choice {
 public:
  Choice(Graph& graph, Id id, std::size_t nesting)
      : graph_(graph),
        node_(graph.nodes[id]),
        condition_(graph.nodes[node_.operands[2]]),
        context_(node_.target(), *graph.setting),
        nesting_(nesting),
        facts_{facts_of(graph, node_.operands[2], false),
               facts_of(graph, node_.operands[2], true)} {
    std::set<Id> compared;
    for (const std::vector<Fact>& facts : facts_) {
      for (const Fact& fact : facts) {
        if (graph.nodes[fact.value].kind != Kind::constant) compared.insert(fact.value);
      }
    }
    between_ = operations_between(graph, compared, node_, most_operations_by_nesting[nesting]);
  }

  /// Nothing if this case cannot occur.
  std::optional<Value> in_case(bool real, bool computed) {
    Supposition supposition(graph_);
    const auto suppose = [&](const Fact& fact) {
      const auto own = given(graph_, fact, finding_in(real, fact), finding_in(computed, fact));
      if (own) supposition.set(fact.value, *own);
      return own.has_value();
    };
    if (!std::ranges::all_of(facts_[real ? 1 : 0], suppose)) return std::nullopt;
    if (real != computed && !std::ranges::all_of(facts_[computed ? 1 : 0], suppose))
      return std::nullopt;
    for (const Id id : between_) {
      const bool is_too_deep = nesting_ + 1 == most_operations_by_nesting.size();
      if (graph_.nodes[id].kind != Kind::select || !is_too_deep)
        supposition.set(id, step_of(graph_, id, nesting_ + 1).value);
    }
    return outcome(real, computed);
  }

 private:
  std::optional<Finding> finding_in(bool outcome, const Fact& other) const {
    for (const Fact& fact : facts_[outcome ? 1 : 0]) {
      if (fact.comparison == other.comparison && fact.value == other.value) return fact.finding;
    }
    return std::nullopt;
  }

  const Value& side(bool condition) const {
    return graph_.values[node_.operands[condition ? 0 : 1]];
  }

  /// Claim: where the two conditions differ, the real operands are within their errors of each
  /// other.
  Value outcome(bool real, bool computed) const {
    if (real == computed) return side(real);
    const bool picks_operand = condition_.kind == Kind::compare &&
                               Relation{condition_.operation} != Relation::equal &&
                               std::minmax(node_.operands[0], node_.operands[1]) ==
                                   std::minmax(condition_.operands[0], condition_.operands[1]);
    const auto error = [&](bool which) { return read(context_, side(which)).error.largest; };
    return mistaken(side(real), side(computed),
                    picks_operand ? sum_up(error(real), 2 * error(computed)) : infinity);
  }

  Graph& graph_;
  const Node& node_;
  const Node& condition_;
  Context context_;
  std::size_t nesting_;
  std::array<std::vector<Fact>, 2> facts_;  ///< If false, and if true.
  std::vector<Id> between_;
};

}  // namespace

Value selected(Graph& graph, Id id, std::size_t nesting) {
  const Node& node = graph.nodes[id];
  const Value condition = graph.values[node.operands[2]];
  if (condition.is_constant()) return graph.values[node.operands[condition.real.is(1) ? 0 : 1]];
  const Context context(node.target(), *graph.setting);
  Choice choice(graph, id, nesting);
  std::optional<Value> all;
  for (const bool real : {true, false}) {
    for (const bool computed : {true, false}) {
      if (!condition.real.has(real ? 1 : 0) || !condition.computed.has(computed ? 1 : 0) ||
          (real != computed && condition.is_exact())) {
        continue;
      }
      if (const auto own = choice.in_case(real, computed))
        all = all ? one_of(context, *all, *own) : *own;
    }
  }
  // Only a case of an outer choice that cannot occur has none.
  return all.value_or(graph.values[node.operands[0]]);
}

}  // namespace errbound::detail::range
