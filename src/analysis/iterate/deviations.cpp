#include "analysis/iterate/deviations.hpp"

#include <utility>

#include "rules/nearest.hpp"

namespace errbound::detail {
namespace {

// These keep a step below 0.1 s or so.
constexpr std::size_t most_zonotope_elements = 128;
constexpr std::size_t most_ellipsoid_products = std::size_t{1} << 26;

}  // namespace

Deviations::Deviations(std::vector<double> radii, Method method) : radii_(std::move(radii)) {
  if (method == Method::sparse) return;
  std::vector<double> finite = radii_;
  for (double& radius : finite) radius = radius < infinity ? radius : 0;
  ellipsoid_.emplace(finite);
  if (finite.size() <= most_zonotope_elements) zonotope_.emplace(finite);
}

Upper Deviations::reach(std::span<const Slope> slopes) {
  Upper best = weighted_size(slopes, radii_);
  if (slopes.size() <= 1) return best;
  if (ellipsoid_) best = tighter_of(best, ellipsoid_->reach(slopes));
  return zonotope_ ? tighter_of(best, zonotope_->reach(slopes)) : best;
}

void Deviations::add_row(std::span<const Slope> slopes, Upper remainder) {
  const Upper radius = weighted_size(slopes, radii_) + remainder;
  next_.push_back(radius.is_finite() ? radius.value() : infinity);
  if (!ellipsoid_) return;
  // An element without a bound would spoil the others' rows, though none will refer to it.
  Expansion& row = jacobian_.emplace_back();
  if (radius.is_finite()) row = {{slopes.begin(), slopes.end()}, remainder};
}

void Deviations::advance() {
  radii_.swap(next_);
  next_.clear();
  std::size_t entries = 0;
  for (const Expansion& row : jacobian_) entries += row.slopes.size();
  if (entries * radii_.size() > most_ellipsoid_products) {
    ellipsoid_.reset();
    zonotope_.reset();
  }
  const auto follow = [this](auto& set) {
    if (!set) return;
    set->advance(jacobian_);
    for (std::size_t i = 0; i < radii_.size(); ++i) {
      if (radii_[i] < infinity) radii_[i] = tighter_of(radii_[i], set->radius(i)).value();
    }
  };
  follow(ellipsoid_);
  follow(zonotope_);
  jacobian_.clear();
}

}  // namespace errbound::detail
