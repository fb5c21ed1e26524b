#pragma once

#include <iosfwd>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include <errbound/attributes.hpp>
#include <errbound/verify/report.hpp>

namespace errbound {

/// Proven limits of a Euclidean distance. By default they say nothing.
struct Distance {
  double lo = 0;
  double hi = std::numeric_limits<double>::infinity();
};

/// What `certify` proves about a solver's result.
struct Certificate {
  /// `pass`: the result is within the accuracy. `fail`: it is not. `inconclusive`: neither is
  /// shown.
  Verdict verdict = Verdict::inconclusive;
  double accuracy = 0;
  /// From the optimum, over all that the result holds.
  Distance distance;
  Distance weights;
  /// Set if the result holds biases. Where a common shift changes nothing, it does not count.
  std::optional<Distance> biases;
  /// The most by which two results may differ, if both lie within this radius.
  double apart = std::numeric_limits<double>::infinity();
  /// The point nearest to the optimum that the search found: weights, then biases. It is empty if
  /// no radius is proven.
  std::vector<double> witness;
  /// The witness's weights lie within this of the optimum's.
  double witness_radius = std::numeric_limits<double>::infinity();
  /// Why there is no radius or no verdict.
  std::vector<std::string> notes;

  /// The optimum lies within this of the result.
  double radius() const { return distance.hi; }
  explicit operator bool() const { return verdict == Verdict::pass; }
};

/// Limits are printed rounded outward.
ERRBOUND_API std::string to_string(const Certificate& certificate);
ERRBOUND_API std::ostream& operator<<(std::ostream& stream, const Certificate& certificate);

}  // namespace errbound
