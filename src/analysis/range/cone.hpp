#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "analysis/range/graph.hpp"

namespace errbound::detail::range {

/// The part of a graph on which one element depends. What no part of the box can change is a leaf.
struct Cone {
  Graph graph;
  std::vector<Id> variables{};
  std::vector<Id> inputs{};  ///< The same nodes in the whole graph.

  /// Cones with equal keys have equal bounds.
  std::vector<std::uint64_t> key{};
};

/// Whether a part of the box may change each node's value.
std::vector<bool> varying_nodes(const Graph& graph);

/// Nothing if it is too large to bisect. `work` counts the nodes that were met.
std::optional<Cone> cone_of(const Graph& whole, const std::vector<bool>& varies, Id element,
                            std::size_t& work);

}  // namespace errbound::detail::range
