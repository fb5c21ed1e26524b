#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include <errbound/analysis/certify.hpp>
#include <errbound/number/functions.hpp>

namespace errbound::detail::convex {

/// Weights, then biases.
using Point = std::vector<double>;

/// Holds a real number. All arithmetic on which a proof rests is done in this type.
using Enclosed = Interval<double>;

/// Thrown where the proof cannot go on. It becomes a note, and the verdict `inconclusive`.
struct NoProof {
  std::string reason;
};

/// An objective with its gradient.
struct Problem {
  Objective objective;
  std::size_t weights;
  const GradientRuns& gradient;

  std::size_t size() const { return weights + objective.biases; }

  /// Where a common shift changes nothing, some optimum has any given last bias. That one is held.
  std::size_t free_biases() const { return objective.biases - (objective.shift_invariant ? 1 : 0); }

  /// The gradient of f in plain doubles. Nothing rests on it.
  Point estimate(const Point& point) const {
    const Session session = exact_session();
    Point values;
    for (const Bound& bound : flat(gradient.in_doubles(point))) values.push_back(bound.reference);
    return values;
  }

  /// Finite intervals that hold the gradient of f. Throws NoProof if there are none.
  std::vector<Enclosed> enclose(const Point& point) const {
    const Session session = exact_session();
    const Evaluation run = gradient.in_intervals(point);
    if (run.findings.undecided_branch) {
      throw NoProof{
          "the intervals do not decide a branch of the gradient; min, max, abs, clamp and select "
          "choose without branching"};
    }
    std::vector<Enclosed> values;
    for (const Bound& bound : flat(run)) {
      if (!std::isfinite(bound.lo) || !std::isfinite(bound.hi)) {
        throw NoProof{"element " + std::to_string(values.size()) +
                      " of the gradient overflows or is undefined"};
      }
      values.emplace_back(bound.lo, bound.hi);
    }
    return values;
  }

 private:
  static Session exact_session() { return {profile("ieee"), {Format::f64, Format::f64}}; }

  std::vector<Bound> flat(const Evaluation& run) const {
    std::vector<Bound> bounds;
    for (const Gathered& part : run.outputs) {
      bounds.insert(bounds.end(), part.output.bounds.begin(), part.output.bounds.end());
    }
    if (bounds.size() != size()) {
      throw Error("certify: the gradient has " + count_text(bounds.size(), "element") +
                  ", but there are " + count_text(size(), "parameter") + ", of which " +
                  std::to_string(objective.biases) + " are declared as biases");
    }
    return bounds;
  }
};

inline bool is_finite(const Point& point) {
  return std::ranges::all_of(point, [](double x) { return std::isfinite(x); });
}

/// The Euclidean norm.
inline Enclosed length(std::span<const Enclosed> vector) {
  Enclosed squares = 0;
  for (const Enclosed& x : vector) squares += x * x;
  return sqrt(squares);
}

}  // namespace errbound::detail::convex
