#include "analysis/range/cone.hpp"

#include <algorithm>
#include <bit>
#include <map>

namespace errbound::detail::range {
namespace {

/// With more inputs, halving each of them once is beyond any budget.
constexpr std::size_t most_variables = 12;
constexpr std::size_t most_nodes_in_a_cone = 1 << 14;

void add_to_key(std::vector<std::uint64_t>& key, const Value& x, Id id) {
  for (const double figure : {x.real.lo, x.real.hi, x.computed.lo, x.computed.hi, x.error.largest,
                              x.error.relative, x.error.absolute, x.flushed_below}) {
    key.push_back(std::bit_cast<std::uint64_t>(figure));
  }
  const bool is_told_by_figures = x.sum.count == 0 && x.sum.lift == 0 && !x.is_open();
  key.insert(key.end(), {x.real.flags, x.computed.flags, static_cast<std::uint64_t>(x.held),
                         x.is_stored ? 1U : 0U, static_cast<std::uint64_t>(x.sum.grain),
                         is_told_by_figures ? 0 : id});
}

}  // namespace

std::vector<bool> varying_nodes(const Graph& graph) {
  std::vector<bool> varies;
  for (Id id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    const auto operand_varies = [&](Id operand) { return varies[operand]; };
    varies.push_back(node.kind == Kind::input
                         ? !graph.values[id].is_constant()
                         : !node.summarises() && std::ranges::any_of(node.used(), operand_varies));
  }
  return varies;
}

std::optional<Cone> cone_of(const Graph& whole, const std::vector<bool>& varies, Id element,
                            std::size_t& work) {
  std::vector<Id> ids{element};
  std::map<Id, Id> places{{element, 0}};
  std::size_t variables = 0;
  for (std::size_t i = 0; i < ids.size(); ++i, ++work) {
    if (!varies[ids[i]]) continue;
    const Node& node = whole.nodes[ids[i]];
    if (node.is_leaf()) ++variables;
    if (variables > most_variables || ids.size() > most_nodes_in_a_cone) return std::nullopt;
    for (const Id operand : node.used()) {
      if (places.emplace(operand, 0).second) ids.push_back(operand);
    }
  }
  // Leaves come first, as they were met, so that alike elements get one order.
  const auto is_leaf = [&](Id id) { return !varies[id] || whole.nodes[id].is_leaf(); };
  std::sort(std::stable_partition(ids.begin(), ids.end(), is_leaf), ids.end());
  Cone cone{{whole.setting, whole.parameters}};
  for (const Id id : ids) {
    const Id place = places[id] = static_cast<Id>(cone.graph.nodes.size());
    Node node = whole.nodes[id];
    Value value = whole.values[id];
    if (is_leaf(id)) {
      node = {varies[id] ? Kind::input : Kind::constant, 0, node.format};
      value.unshared = value.error.largest;
      add_to_key(cone.key, value, id);
    }
    if (node.kind == Kind::input) {
      cone.variables.push_back(place);
      cone.inputs.push_back(id);
    }
    for (std::size_t i = 0; i < node.used().size(); ++i)
      node.operands[i] = places[node.operands[i]];
    const auto words = std::bit_cast<std::array<std::uint32_t, 5>>(node);
    cone.key.insert(cone.key.end(), words.begin(), words.end());
    cone.graph.nodes.push_back(node);
    cone.graph.values.push_back(value);
  }
  return cone;
}

}  // namespace errbound::detail::range
