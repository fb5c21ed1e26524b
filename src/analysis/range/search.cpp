#include "analysis/range/search.hpp"

#include <algorithm>
#include <map>

namespace errbound::detail::range {
namespace {

constexpr std::size_t most_inputs_of_a_term = 3;
constexpr std::size_t boxes_of_a_term = 256;
constexpr std::size_t boxes_past_the_slack = 32;

std::size_t most_nodes_to_meet(const Graph& graph) { return 16 * graph.nodes.size() + (1 << 20); }

double absolute_error(const Figures& x) { return x.error.largest; }
double relative_error(const Figures& x) { return x.relative; }
double size_of_value(const Figures& x) { return most(x.real); }

struct Refined {
  Figures figures{};
  std::vector<Range> worst_part{};
  bool budget_ended = false;
};

/// The nodes of a few inputs that one of more inputs reads, where intervals may be loose.
std::vector<bool> terms_in(const Graph& graph, const std::vector<bool>& varies) {
  struct Inputs {
    std::array<Id, most_inputs_of_a_term> ids{};
    std::uint8_t count = 0;
    bool are_many = false;
    bool is_loose = false;  ///< It reads an input twice.
  };
  std::vector<Inputs> all(graph.nodes.size());
  std::vector<bool> is_term(graph.nodes.size());
  for (Id id = 0; id < graph.nodes.size(); ++id) {
    const Node& node = graph.nodes[id];
    Inputs& own = all[id];
    if (node.is_leaf() && varies[id]) own = {{id}, 1};
    for (const Id operand : node.used()) {
      const Inputs& theirs = all[operand];
      own.are_many = own.are_many || theirs.are_many;
      own.is_loose = own.is_loose || theirs.is_loose;
      for (const Id input : std::span(theirs.ids).first(theirs.count)) {
        const bool is_known = std::ranges::count(std::span(own.ids).first(own.count), input) > 0;
        own.is_loose = own.is_loose || is_known;
        own.are_many = own.are_many || (!is_known && own.count == own.ids.size());
        if (!is_known && !own.are_many) own.ids[own.count++] = input;
      }
    }
    if (!varies[id]) own = {};
  }
  std::vector<bool> joins_many(graph.nodes.size());
  for (auto id = static_cast<Id>(graph.nodes.size()); id-- > 0;) {
    const bool has_many = all[id].are_many || graph.nodes[id].summarises();
    // An open sum has no rounding of its own yet, so its terms take its place.
    const bool is_open = graph.values[id].is_open();
    for (const Id operand : graph.nodes[id].used()) {
      if (!has_many && !joins_many[id]) continue;
      joins_many[operand] = true;
      if (has_many || is_open || all[operand].count < all[id].count) is_term[operand] = true;
    }
    is_term[id] = is_term[id] && !is_open && !has_many && all[id].is_loose;
  }
  return is_term;
}

}  // namespace

Bisected evaluate_by_terms(Graph& graph, LinearBounds& bounds, const Search& search) {
  const std::vector<bool> varies = varying_nodes(graph);
  const std::vector<bool> is_term = terms_in(graph, varies);
  std::map<std::vector<std::uint64_t>, Refined> known;
  Bisected all;
  std::size_t budget = search.boxes;
  std::size_t nodes_met = 0;
  bounds.evaluate([&](Id id) {
    Value& value = graph.values[id];
    if (!is_term[id] || value.is_open() || nodes_met > most_nodes_to_meet(graph)) return;
    std::optional<Cone> cone = cone_of(graph, varies, id, nodes_met);
    if (!cone || (budget < 2 * boxes_of_a_term && !known.contains(cone->key))) return;
    const auto [place, is_new] = known.try_emplace(cone->key);
    if (is_new) {
      std::size_t left = budget;
      Bisection bisection(*cone, left);
      budget = left;
      for (const Bisection::Objective objective : {size_of_value, absolute_error}) {
        double reached = 0;
        budget -= left = std::min(budget, boxes_of_a_term);
        bisection.lower(objective, search.slack, reached);
        budget += left;
      }
      place->second = {bisection.figures(), bisection.worst_part()};
    }
    for (std::size_t i = 0; i < cone->inputs.size(); ++i)
      all.focus.emplace(cone->inputs[i], place->second.worst_part[i]);
    Figures found = place->second.figures;
    found.tighten(value);
    value.real = found.real;
    value.computed = found.computed;
    value.error = found.error;
    value = tightened(value);
  });
  all.boxes = search.boxes - budget;
  return all;
}

Bisected bisect(const Graph& graph, std::span<const Id> elements, const Search& search) {
  std::vector<Id> by_bound(elements.begin(), elements.end());
  std::ranges::stable_sort(by_bound, std::greater(),
                           [&](Id id) { return graph.values[id].error.largest; });
  const std::vector<bool> varies = varying_nodes(graph);
  std::map<std::vector<std::uint64_t>, Refined> known;
  std::size_t budget = search.boxes;
  std::size_t relative_budget = search.boxes / 4;
  std::size_t nodes_met = 0;
  double reached_error = 0;
  double reached_relative = 0;
  Bisected all;
  for (const Id element : by_bound) {
    const bool has_time = nodes_met < most_nodes_to_meet(graph) && search.boxes > 0;
    std::optional<Cone> cone = has_time ? cone_of(graph, varies, element, nodes_met) : std::nullopt;
    Refined own{Figures::of(graph.values[element]), {}, !has_time && varies[element]};
    if (!cone || cone->variables.empty()) {
      reached_error = std::max(reached_error, own.figures.error.largest);
    } else if (const auto found = known.find(cone->key); found != known.end()) {
      own = found->second;
    } else if (budget == 0) {
      own.budget_ended = true;
    } else {
      std::size_t left = budget;
      Bisection bisection(*cone, left);
      own.budget_ended = !bisection.lower(absolute_error, search.slack, reached_error);
      own.worst_part = bisection.worst_part();
      if (element == by_bound.front()) {
        // With few inputs, a few more boxes take up most of the slack.
        const std::size_t spared = left - std::min(left, boxes_past_the_slack);
        left -= spared;
        bisection.lower(absolute_error, 0, reached_error);
        left += spared;
      }
      budget = std::exchange(left, relative_budget);
      if (bisection.changes_sign() || reached_error == infinity) reached_relative = infinity;
      if (reached_relative < infinity)
        bisection.lower(relative_error, 5 * search.slack, reached_relative);
      relative_budget = left;
      own.figures = bisection.figures();
      known.emplace(cone->key, own);
    }
    own.figures.tighten(graph.values[element]);
    if (element == by_bound.front() || own.figures.error.largest > all.figures.error.largest) {
      all.worst = element;
      all.budget_ended = own.budget_ended;
      all.has_many_inputs = has_time && !cone;
      all.focus.clear();
      for (std::size_t i = 0; i < own.worst_part.size(); ++i)
        all.focus.emplace(cone->inputs[i], own.worst_part[i]);
    }
    all.figures.add(own.figures);
  }
  all.boxes = 1 + search.boxes - budget + search.boxes / 4 - relative_budget;
  return all;
}

}  // namespace errbound::detail::range
