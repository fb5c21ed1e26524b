#pragma once

#include <array>
#include <cstddef>
#include <span>

#include <errbound/number/sample.hpp>

namespace errbound::detail::sweep {

/// How the runs' errors lie, in each of some cells.
struct Scatter {
  static constexpr std::size_t cells = 256;

  std::array<double, cells> mean;
  std::array<double, cells> mean_size;
  std::array<double, cells> spread;
};

/// Of the cells from `states` on, whose runs lie `stride` apart. As SampleRules::store, it adds to
/// `squares`. A cell whose reference is NaN has no errors. They must be whole groups.
void scatter_of(const float* states, std::ptrdiff_t stride, std::span<const double> references,
                Scatter& scatter, PerRun& squares);
void scatter_of(const double* states, std::ptrdiff_t stride, std::span<const double> references,
                Scatter& scatter, PerRun& squares);

}  // namespace errbound::detail::sweep
