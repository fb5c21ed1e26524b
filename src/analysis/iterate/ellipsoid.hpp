#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/iterate/jacobian.hpp"

namespace errbound::detail {

/// The deviations are a sum of N segments z, one for each remainder so far. By Cauchy and Schwarz,
/// a weighted sum g of them reaches at most sqrt(N g'C g), where C is the sum of all z z'. That is
/// looser than a zonotope at first, but nothing is ever merged, so waves do not make it explode.
class Ellipsoid {
 public:
  explicit Ellipsoid(std::span<const double> radii);

  void advance(const Jacobian& jacobian);

  /// Neither is a bound if it is NaN.
  Upper radius(std::size_t element) const;
  Upper reach(std::span<const Slope> slopes) const;

 private:
  double& diagonal(std::size_t i) { return matrix_[i * elements_ + i]; }
  Upper scale_of(std::span<const Slope> slopes) const;
  void add_segment(std::size_t element, Upper length);

  std::size_t elements_;
  Upper segments_;
  std::vector<double> matrix_;  ///< Symmetric, and at least C as a quadratic form.
  std::vector<double> scales_;  ///< Entry (i, j) is at most scales_[i] scales_[j] in size.
  std::vector<double> next_;
};

}  // namespace errbound::detail
