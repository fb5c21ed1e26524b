#pragma once

// The proof. Its steps are numbered as in docs/proofs/certify.md, which derives each one.

#include "analysis/certify/problem.hpp"

namespace errbound::detail::convex {

/// Upper limits of the Euclidean distances from a point to every optimum.
struct Reach {
  double weights = 0;
  double biases = 0;
};

/// Proves that an optimum exists, and how near it is to `centre`, or throws NoProof. Holding the
/// biases tightly costs the weights a little, so it is done only on request.
Reach prove_reach(const Problem& problem, const Point& centre, bool tight_biases);

/// Throws Error if the gradients at two points disprove a claim of the objective.
void test_claims(const Problem& problem, const Point& first, const Point& second);

}  // namespace errbound::detail::convex
