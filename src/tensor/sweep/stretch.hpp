#pragma once

// The fused sweep: many steps on a grid, in a wave that stays in the cache. It runs in a Session,
// and gives nothing outside its scope. docs/proofs/sweep.md has the proofs.

#include <cstddef>
#include <optional>
#include <span>
#include <variant>

#include <errbound/analysis/evaluate.hpp>
#include <errbound/kernels/heat.hpp>
#include <errbound/number/stencil.hpp>

#include "number/setting.hpp"

namespace errbound::detail::sweep {

struct Job {
  const Setting& setting;
  /// Without one the result is an operand: it may be rounded later, and it gets no notes.
  std::optional<Format> output;
  bool with_band;
};

/// Steps from one state.
struct Stretch {
  tuned::Stored start{};           ///< Values of the storage format.
  std::span<const Ends> ranges{};  ///< See Start.
  std::size_t first = 0;           ///< How many steps came before.
  std::size_t last = 0;
  bool stores_last = false;  ///< See Iteration.

  std::size_t steps() const { return last - first; }
  /// Whether the state after so many of them passes through the memory.
  bool is_stored(std::size_t count) const { return stores_last || count < steps(); }
  std::size_t size() const {
    return std::visit([](auto values) { return values.size(); }, start);
  }
};

/// The state is a batch of grids. The extents must be as the twin requires.
std::optional<Gathered> stencil(const Job& job, const Stretch& stretch, kernels::Extents grid,
                                std::span<const double> weights, kernels::Extents window);

std::optional<Gathered> heat(const Job& job, const Stretch& stretch,
                             std::span<const kernels::Cell> cells, std::size_t width, double alpha,
                             double dt);

}  // namespace errbound::detail::sweep
