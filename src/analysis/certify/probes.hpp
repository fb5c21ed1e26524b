#pragma once

// Aims the probes of the biases. No proof rests on it: a poor aim only makes the proof fail.

#include <vector>

#include "analysis/certify/problem.hpp"

namespace errbound::detail::convex {

struct Aim {
  /// For each free bias, a move of the free biases that should raise its gradient by 1 and leave
  /// the others' as they are. They need not be finite.
  std::vector<Point> moves;
  /// About how much rounding the biases to doubles changes their gradient.
  double granularity = 0;
};

Aim aim_probes(const Problem& problem, const Point& centre);

}  // namespace errbound::detail::convex
