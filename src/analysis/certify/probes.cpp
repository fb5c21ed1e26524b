#include <algorithm>
#include <cmath>
#include <limits>

#include "analysis/certify/search.hpp"

namespace errbound::detail::convex {
namespace {

/// Gauss-Jordan elimination. A positive definite matrix needs no pivoting.
std::vector<Point> inverted(std::vector<Point> rows) {
  for (std::size_t k = 0; k < rows.size(); ++k) {
    const double pivot = rows[k][k];
    rows[k][k] = 1;
    for (double& x : rows[k]) x /= pivot;
    for (std::size_t i = 0; i < rows.size(); ++i) {
      if (i == k) continue;
      const double factor = rows[i][k];
      rows[i][k] = 0;
      for (std::size_t j = 0; j < rows.size(); ++j) rows[i][j] -= factor * rows[k][j];
    }
  }
  return rows;
}

}  // namespace

Aim aim_probes(const Problem& problem, const Point& centre) {
  constexpr double epsilon = std::numeric_limits<double>::epsilon();
  const std::size_t first = problem.weights;
  const std::size_t last = first + problem.free_biases();
  Aim aim;
  std::vector<Point> hessian;
  for (std::size_t j = first; j < last; ++j) {
    const double size = std::max(std::fabs(centre[j]), 1.0);
    const double step = size * std::cbrt(epsilon);  // The best for a central difference.
    Point point = centre;
    point[j] = centre[j] + step;
    const Point ahead = problem.estimate(point);
    point[j] = centre[j] - step;
    const Point behind = problem.estimate(point);
    Point& row = hessian.emplace_back();
    for (std::size_t i = first; i < last; ++i) {
      row.push_back((ahead[i] - behind[i]) / (2 * step));
      aim.granularity += std::fabs(row.back()) * size * epsilon;
    }
  }
  aim.moves = inverted(hessian);
  return aim;
}

}  // namespace errbound::detail::convex
