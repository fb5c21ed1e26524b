#include "analysis/iterate/zonotope.hpp"

#include <algorithm>
#include <cmath>
#include <limits>
#include <utility>

namespace errbound::detail {
namespace {

/// A trade of time for tightness: about 512 columns in all.
std::size_t family_size_for(std::size_t elements) {
  return std::clamp<std::size_t>(512 / std::max<std::size_t>(elements, 1), 8, 32);
}

Upper total_size(std::span<const double> values) {
  std::array<double, 4> totals{};  // Four chains of additions run side by side.
  const std::size_t body = values.size() - values.size() % totals.size();
  for (std::size_t i = 0; i < body; i += totals.size()) {
    for (std::size_t k = 0; k < totals.size(); ++k) totals[k] += std::fabs(values[i + k]);
  }
  for (const double value : values.subspan(body)) totals[0] += std::fabs(value);
  return real_sum(totals[0] + totals[1] + totals[2] + totals[3], values.size());
}

/// One column is nearly `multiple` times another.
struct Merger {
  std::size_t dropped = 0;
  std::size_t kept = 1;
  double multiple = 0;
};

/// The one that leaves the least over. `products` is the lower triangle of the columns' Gram
/// matrix. Any choice would be sound.
Merger cheapest_merger(std::span<const double> products, std::size_t columns) {
  Merger best;
  double least = std::numeric_limits<double>::infinity();
  const auto square = [&](std::size_t i) { return products[i * columns + i]; };
  for (std::size_t i = 1; i < columns; ++i) {
    for (std::size_t j = 0; j < i; ++j) {
      const auto [small, large] = square(i) < square(j) ? std::pair(i, j) : std::pair(j, i);
      if (square(small) == 0) return {small, large, 0};
      const double multiple = products[i * columns + j] / square(large);
      const double left_over = square(small) - multiple * products[i * columns + j];
      if (left_over < least) {
        least = left_over;
        best = {small, large, multiple};
      }
    }
  }
  return best;
}

}  // namespace

Zonotope::Zonotope(std::span<const double> radii)
    : elements_(radii.size()),
      family_size_(family_size_for(elements_)),
      width_(elements_ * family_size_),
      matrix_(elements_ * width_),
      row_sizes_(elements_),
      scratch_(matrix_.size()) {
  add_box({radii.begin(), radii.end()});
}

/// Claim: each entry of a combination of k rows errs by at most (1 + 2^-53)^k - 1 of the sum of its
/// terms' sizes (Higham, 3.1), and by k underflows.
Upper Zonotope::host_rounding(std::span<const Slope> slopes) const {
  return host_growth(slopes.size()) * weighted_size(slopes, row_sizes_) +
         static_cast<double>(slopes.size() * width_) * least_normal_double;
}

Upper Zonotope::reach(std::span<const Slope> slopes) {
  const std::span<double> row(scratch_.data(), width_);
  combine_rows(slopes, matrix_, row);
  return total_size(row) + host_rounding(slopes);
}

void Zonotope::advance(const Jacobian& jacobian) {
  std::vector<Upper> fresh(elements_);
  for (std::size_t i = 0; i < elements_; ++i) {
    combine_rows(jacobian[i].slopes, matrix_, std::span(scratch_).subspan(i * width_, width_));
    fresh[i] = jacobian[i].remainder + host_rounding(jacobian[i].slopes);
  }
  matrix_.swap(scratch_);
  add_box(std::move(fresh));
}

/// Frees a column, and adds to `fresh` what that leaves over.
///
/// Claim: if a = t b + rest, then the segments a and b lie within (1 + |t|) b and the box of the
/// rest. The host rounds t b, the rest and the new b, of which the first is not the largest.
std::size_t Zonotope::make_room(std::size_t family, std::vector<Upper>& fresh) {
  const std::size_t first = family * family_size_;
  std::vector<double> products(family_size_ * family_size_);
  std::vector<double> scaled(family_size_);
  for (std::size_t row = 0; row < elements_; ++row) {
    // Each element counts in its own unit.
    const double unit = (fresh[row] + row_sizes_[row] + least_normal_double).value();
    for (std::size_t i = 0; i < family_size_; ++i) {
      scaled[i] = at(row, first + i) / unit;
      for (std::size_t j = 0; j <= i; ++j) products[i * family_size_ + j] += scaled[i] * scaled[j];
    }
  }
  const Merger merger = cheapest_merger(products, family_size_);
  const double stretch = (Upper(1) + Upper::size_of(merger.multiple)).value();
  for (std::size_t row = 0; row < elements_; ++row) {
    double& kept = at(row, first + merger.kept);
    const double dropped = std::exchange(at(row, first + merger.dropped), 0);
    const Upper rest = Upper::size_of(dropped - merger.multiple * kept);
    kept *= stretch;
    fresh[row] += rest + (rest + Upper::size_of(kept) * 2) * host_unit + least_normal_double;
  }
  return first + merger.dropped;
}

void Zonotope::add_box(std::vector<Upper> fresh) {
  std::vector<std::size_t> columns;
  columns.reserve(elements_);
  for (std::size_t i = 0; i < elements_; ++i) columns.push_back(make_room(i, fresh));
  for (std::size_t i = 0; i < elements_; ++i) {
    at(i, columns[i]) = fresh[i].value();
    row_sizes_[i] = total_size(std::span(matrix_).subspan(i * width_, width_)).value();
  }
}

}  // namespace errbound::detail
