#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include "analysis/iterate/jacobian.hpp"

namespace errbound::detail {

/// The deviations Z e, for all e with elements in [-1, 1]. A linear map loses nothing of it. Each
/// step adds a column for each element, and merges two older ones to make room.
class Zonotope {
 public:
  explicit Zonotope(std::span<const double> radii);

  void advance(const Jacobian& jacobian);

  /// Neither is a bound if it is NaN.
  Upper radius(std::size_t element) const { return row_sizes_[element]; }
  Upper reach(std::span<const Slope> slopes);

 private:
  double& at(std::size_t row, std::size_t column) { return matrix_[row * width_ + column]; }
  Upper host_rounding(std::span<const Slope> slopes) const;
  std::size_t make_room(std::size_t family, std::vector<Upper>& fresh);
  void add_box(std::vector<Upper> fresh);

  std::size_t elements_;
  /// The columns that began on one element's axis are a family. Only these merge, since they tend
  /// to be parallel.
  std::size_t family_size_;
  std::size_t width_;
  std::vector<double> matrix_;
  std::vector<double> row_sizes_;
  std::vector<double> scratch_;
};

}  // namespace errbound::detail
