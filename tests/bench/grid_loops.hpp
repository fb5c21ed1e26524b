#pragma once

// The peers of the grid kernels: one step, in threads, on a state whose border stays.

#include <array>
#include <cstddef>
#include <cstdint>

namespace errbound::bench {

/// The weights of the cells above, left, itself, right and below.
inline constexpr std::array<double, 5> five_weights{0.15, 0.2, 0.4, 0.1, 0.15};
inline constexpr double heat_alpha = 0.3;
inline constexpr double heat_dt = 0.1;

/// These are in the widest vectors that the machine has.
void stencil_step_in_double(const double* from, double* to, std::size_t height, std::size_t width);
void heat_step_in_double(const double* from, double* to, const std::uint8_t* flags,
                         std::size_t height, std::size_t width);

}  // namespace errbound::bench
