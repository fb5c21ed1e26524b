#pragma once

// Finds a point near the optimum. No proof rests on it: a poor point only gives a wide radius.

#include <cstddef>

#include "analysis/certify/problem.hpp"

namespace errbound::detail::convex {

struct Search {
  std::size_t first;  ///< Only the coordinates from `first` up to `last` move.
  std::size_t last;
  std::size_t evaluations;  ///< The most gradients to spend.
  double enough;            ///< A residual at which to stop.
};

struct Found {
  Point point;
  double residual;  ///< The length of the least subgradient. Infinite if that is not finite.
  bool out_of_evaluations = false;
};

/// The point with the least residual that the search meets; at worst, the start.
Found minimise(const Problem& problem, const Point& start, const Search& search);

}  // namespace errbound::detail::convex
