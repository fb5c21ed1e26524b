#pragma once

// Tightens the bound of an output by bisecting the inputs on which its elements depend.

#include <map>
#include <span>
#include <vector>

#include <errbound/analysis/worst_case.hpp>

#include "analysis/range/bisection.hpp"

namespace errbound::detail::range {

/// Ranges for some inputs, by their nodes.
using Focus = std::map<Id, Range>;

struct Bisected {
  Figures figures{};
  Id worst = 0;   ///< The element with the largest bound.
  Focus focus{};  ///< Where it has that bound. Empty if it was not bisected.
  bool budget_ended = false;
  bool has_many_inputs = false;  ///< The worst element has too many to bisect.
  std::size_t boxes = 0;
};

/// Sets the graph's values for the whole box. A term of a few inputs is bisected by itself, since
/// the long sum that it joins cannot be. That gives a focus, and a count of boxes.
Bisected evaluate_by_terms(Graph& graph, LinearBounds& bounds, const Search& search);

/// The graph has its values for the whole box.
Bisected bisect(const Graph& graph, std::span<const Id> elements, const Search& search);

}  // namespace errbound::detail::range
