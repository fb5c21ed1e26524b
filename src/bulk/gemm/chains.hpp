#pragma once

// What the band needs to know of the sums of one row with a panel of columns. This is statistical,
// and follows src/number/sample_chains.hpp.

#include <array>
#include <concepts>
#include <cstddef>

namespace errbound::bulk::gemm {

template <std::floating_point F>
inline constexpr std::size_t panel_width = 64 / sizeof(F);

/// Both 16 lanes and 3 take whole turns in this many terms.
inline constexpr std::size_t chain_step = 48;

template <std::floating_point F>
using PerColumn = std::array<F, panel_width<F>>;

template <std::floating_point F>
struct Chains {
  const F* row;
  const F* panel;      ///< `length` by `panel_width`.
  std::size_t length;  ///< A multiple of `chain_step`.
};

template <std::floating_point F>
struct PartialSums {
  PerColumn<F> total;
  PerColumn<F> highest;  ///< In the order written.
  PerColumn<F> lowest;
  PerColumn<F> lane;     ///< The largest magnitude in the usual strides.
  PerColumn<F> squares;  ///< Of the terms.
};

PartialSums<float> partial_sums(const Chains<float>& chains);
PartialSums<double> partial_sums(const Chains<double>& chains);

/// The running total of the terms' errors that is farthest from 0, if each is rounded to its
/// column's gap, to half of it or to a quarter.
PerColumn<float> drifts(const Chains<float>& chains, const PerColumn<float>& gaps);
PerColumn<double> drifts(const Chains<double>& chains, const PerColumn<double>& gaps);

}  // namespace errbound::bulk::gemm
