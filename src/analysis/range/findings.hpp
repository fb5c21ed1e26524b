#pragma once

// What the outcome of a condition tells of the values that it compares.

#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

#include "analysis/range/graph.hpp"

namespace errbound::detail::range {

/// Of a value, beside another.
enum class Finding : std::uint8_t { below, at_most, equal, unequal, at_least, above };

struct Fact {
  Id value;
  Finding finding;
  Id other;
  Id comparison;
};

/// For both operands of each comparison whose outcome follows.
std::vector<Fact> facts_of(const Graph& graph, Id condition, bool outcome);

/// The fact's value, where the findings hold of its real and of its computed value. Nothing if no
/// input and no execution has both.
std::optional<Value> given(const Graph& graph, const Fact& fact, std::optional<Finding> real,
                           std::optional<Finding> computed);

/// Changes the values of nodes for a while.
class Supposition {
 public:
  explicit Supposition(Graph& graph) : graph_(graph) {}
  ~Supposition() { withdraw(); }
  Supposition(const Supposition&) = delete;
  Supposition& operator=(const Supposition&) = delete;

  void set(Id id, const Value& value) {
    before_.emplace_back(id, std::exchange(graph_.values[id], value));
  }
  void withdraw() {
    for (; !before_.empty(); before_.pop_back())
      graph_.values[before_.back().first] = before_.back().second;
  }

 private:
  Graph& graph_;
  std::vector<std::pair<Id, Value>> before_;
};

}  // namespace errbound::detail::range
