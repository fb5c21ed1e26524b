#pragma once

// The band's vector loops for strided accumulators, which lie side by side in memory. Nothing here
// is a proof.

#include <array>
#include <concepts>
#include <cstddef>

namespace errbound::bulk::sums {

inline constexpr std::size_t widest_panel = 256;

/// The terms of `width` accumulators. Each takes `steps` of them, `stride` apart.
template <std::floating_point S>
struct Panel {
  const S* a;
  const S* b;  ///< Null for plain terms.
  std::size_t width;
  std::size_t steps;
  std::size_t stride;
};

using PerAccumulator = std::array<double, widest_panel>;

/// Of the terms so far, each times a unit.
struct PanelShape {
  PerAccumulator total{};
  PerAccumulator peak{};  ///< The largest magnitude of `total`.
  PerAccumulator squares{};
  PerAccumulator sizes{};
};

void add_to_shape(PanelShape& shape, Panel<float> panel, double unit);
void add_to_shape(PanelShape& shape, Panel<double> panel, double unit);

/// As in Chain, with the lowest three rungs.
struct PanelLadder {
  PerAccumulator points{};  ///< What turns a term into points of the lowest rung's grid.
  std::array<PerAccumulator, 3> rungs{};
  PerAccumulator drift{};
};

void add_to_ladder(PanelLadder& ladder, Panel<float> panel);
void add_to_ladder(PanelLadder& ladder, Panel<double> panel);

}  // namespace errbound::bulk::sums
