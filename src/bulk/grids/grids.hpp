#pragma once

// The bulk paths of the kernels that repeat a step on a grid. docs/bulk/grids.md has the proofs.

#include <cstddef>
#include <optional>
#include <span>

#include <errbound/analysis/stepping.hpp>
#include <errbound/kernels/heat.hpp>
#include <errbound/kernels/stencil.hpp>

#include "bulk/task.hpp"

namespace errbound::bulk {

/// Steps from one state.
struct Stretch {
  Numbers start{};
  std::span<const detail::Ends> ranges{};  ///< See detail::Start.
  std::size_t first = 0;                   ///< How many steps came before.
  std::size_t last = 0;
  bool stores_last = false;  ///< See detail::Stepping.

  std::size_t steps() const { return last - first; }
  std::size_t size() const {
    return std::visit([](auto values) { return values.size(); }, start);
  }
};

/// The state is a batch of grids. The extents must be as the template requires.
std::optional<Tolerance> analyze_stencil(const Task& task, const Stretch& stretch,
                                         kernels::Extents grid, std::span<const double> weights,
                                         kernels::Extents window);

std::optional<Tolerance> analyze_heat(const Task& task, const Stretch& stretch,
                                      std::span<const kernels::Cell> cells, std::size_t width,
                                      double alpha, double dt);

}  // namespace errbound::bulk
