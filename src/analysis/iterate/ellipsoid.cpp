#include "analysis/iterate/ellipsoid.hpp"

#include <algorithm>
#include <cmath>

#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

/// No scale is below this, so an underflow is less than 2^-53 of a product of two.
constexpr double least_scale = 0x1p-500;

Upper root_of(Upper x) { return x.is_finite() ? next_up(std::sqrt(x.value())) : x; }

/// An entry of J C J' passes through 2k roundings and as many underflows, if rows have k slopes.
/// So it errs by at most this share of the product of its rows' scales (Higham, 3.5).
Upper form_rounding(std::size_t slopes) { return host_growth(4 * slopes); }

}  // namespace

Ellipsoid::Ellipsoid(std::span<const double> radii)
    : elements_(radii.size()),
      matrix_(elements_ * elements_),
      scales_(elements_),
      next_(matrix_.size()) {
  for (std::size_t i = 0; i < elements_; ++i) add_segment(i, radii[i]);
}

Upper Ellipsoid::scale_of(std::span<const Slope> slopes) const {
  return weighted_size(slopes, scales_) + least_scale;
}

Upper Ellipsoid::radius(std::size_t element) const { return root_of(segments_) * scales_[element]; }

Upper Ellipsoid::reach(std::span<const Slope> slopes) const {
  double form = 0;
  for (const Slope& first : slopes) {
    double row = 0;
    for (const Slope& second : slopes) {
      row += second.weight * matrix_[first.index * elements_ + second.index];
    }
    form += first.weight * row;
  }
  const Upper scale = scale_of(slopes);
  return root_of(segments_) *
         root_of(Upper::size_of(form) + form_rounding(slopes.size()) * scale * scale);
}

// Claim: errors of at most r s_i s_j change g'C g by at most r (sum |g_i| s_i)^2, and that is at
// most r n sum (g_i s_i)^2. So r n s_i^2 on the diagonal covers them.
void Ellipsoid::advance(const Jacobian& jacobian) {
  std::size_t longest = 0;
  std::vector<double> row(elements_);
  for (std::size_t i = 0; i < elements_; ++i) {
    longest = std::max(longest, jacobian[i].slopes.size());
    combine_rows(jacobian[i].slopes, matrix_, row);
    for (std::size_t j = 0; j <= i; ++j) {
      double entry = 0;
      for (const Slope& slope : jacobian[j].slopes) entry += slope.weight * row[slope.index];
      next_[i * elements_ + j] = next_[j * elements_ + i] = entry;
    }
  }
  matrix_.swap(next_);
  const Upper share = form_rounding(longest) * static_cast<double>(elements_);
  for (std::size_t i = 0; i < elements_; ++i) {
    const Upper scale = scale_of(jacobian[i].slopes);
    diagonal(i) = (Upper::size_of(diagonal(i)) + share * scale * scale).value();
  }
  for (std::size_t i = 0; i < elements_; ++i) add_segment(i, jacobian[i].remainder);
}

void Ellipsoid::add_segment(std::size_t element, Upper length) {
  if (length.value() != 0) segments_ += 1;
  diagonal(element) = (length * length + diagonal(element)).value();
  scales_[element] = (root_of(diagonal(element)) + least_scale).value();
}

}  // namespace errbound::detail
