#pragma once

// The vector loop of the proof. It computes in the format of the operations, so that each product
// is the device's own, and its residual tells how a device may round it.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>

#include "bulk/sums/blocks.hpp"

namespace errbound::bulk::sums {

/// The ordinary terms: those that nothing flushes, and that neither underflow nor overflow. A zero
/// makes any small factor ordinary.
template <std::floating_point T>
struct Ordinary {
  T least_factor;
  T most_factor;
  T least_product;
  /// The totals of a block stay far from overflow.
  static constexpr T most_product = std::numeric_limits<T>::max() / (16 * block_size);

  bool has(T a, T b) const {
    if (!(std::fabs(a) <= most_factor && std::fabs(b) <= most_factor)) return false;
    const T product = std::fabs(a * b);
    return a == 0 || b == 0 ||
           (std::min(std::fabs(a), std::fabs(b)) >= least_factor && product >= least_product &&
            product <= most_product);
  }
};

/// As the host has added them. They mean nothing unless `is_ordinary`.
struct BlockTotals {
  detail::DoubleDouble total;  ///< Of the real products.
  double positive = 0;         ///< Of the positive products, each rounded to nearest.
  double negative = 0;         ///< The same for the magnitudes of the negative ones.
  double above = 0;            ///< Of the distances from each product to its highest rounding.
  double below = 0;            ///< The same to its lowest.
  double largest_factor = 0;
  /// The lowest bit of any product; or 0 if one is inexact, or the format cannot hold a total.
  double grain = 0;
  std::size_t count = 0;      ///< Of the products that are not zero.
  std::size_t additions = 0;  ///< The most that any of them has passed through.
  bool is_ordinary = false;
};

/// A rounding moves by at most `share` of a gap.
BlockTotals totals_of(Block<float> block, const Ordinary<float>& ordinary, float share);
BlockTotals totals_of(Block<double> block, const Ordinary<double>& ordinary, double share);

}  // namespace errbound::bulk::sums
