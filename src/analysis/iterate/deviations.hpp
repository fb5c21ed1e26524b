#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>
#include <vector>

#include "analysis/iterate/ellipsoid.hpp"
#include "analysis/iterate/zonotope.hpp"

namespace errbound::detail {

enum class Method : std::uint8_t { sparse, dense };

/// How far an iteration's state may be from its centres. The sparse method keeps a box,
/// r <- |J| r + d. The dense one keeps an ellipsoid and a zonotope too, if it can afford them. Each
/// holds the state by itself, so the tightest answer counts.
class Deviations {
 public:
  /// The dense method takes memory in proportion to the square of this.
  static constexpr std::size_t most_dense_elements = 1024;

  Deviations(std::vector<double> radii, Method method);

  /// Infinite for an element without a bound. No slope refers to such an element.
  std::span<const double> radii() const { return radii_; }
  Upper reach(std::span<const Slope> slopes);

  /// Gives the next element of the next state.
  void add_row(std::span<const Slope> slopes, Upper remainder);
  /// Moves on to that state.
  void advance();

 private:
  std::vector<double> radii_;
  std::vector<double> next_;
  Jacobian jacobian_;
  std::optional<Ellipsoid> ellipsoid_;
  std::optional<Zonotope> zonotope_;
};

}  // namespace errbound::detail
