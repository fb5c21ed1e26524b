#pragma once

// Chooses the points of the proof. No proof rests on the choice: a poor point only gives a wide
// radius, and a poor aim only makes the proof fail.

#include <cstddef>
#include <vector>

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

struct Aim {
  /// For each free bias, a move of the free biases that should raise its gradient by 1 and leave
  /// the others' as they are. They need not be finite.
  std::vector<Point> moves;
  /// About how much rounding the biases to doubles changes their gradient.
  double granularity = 0;
};

/// Aims the probes of the biases.
Aim aim_probes(const Problem& problem, const Point& centre);

}  // namespace errbound::detail::convex
