#pragma once

// The totals of every element's terms, from a few products of the BLAS.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include "bulk/gemm/blas.hpp"
#include "bulk/gemm/sums.hpp"

namespace errbound::bulk::gemm {

/// What the proof keeps of a line besides.
struct Extent {
  double unit = 0;       ///< Of its magnitudes in the sgemm.
  double remainder = 0;  ///< The most that a value differs from its leading part.
  Upper total;           ///< Of its stored magnitudes.
  double largest = 0;    ///< Of its factors, cuts included; infinite if one may be NaN.
  bool is_cut = false;   ///< Some factor may differ from its stored value.
};

class Totals {
 public:
  /// It refers to the factors.
  explicit Totals(const Factors& factors);

  const Extent& row(Place at) const { return rows_[at.row]; }
  const Extent& column(Place at) const { return columns_[at.column]; }

  /// For regular lines with finite extents, which have at most `count` terms in common.
  Sums at(Place at, std::size_t count) const {
    const Extent& a = row(at);
    const Extent& b = column(at);
    // Claim: an element of two chained products takes under 4k operations. Each loses less than the
    // least normal number to underflow, and a flushed factor that times its partner. Later
    // roundings do not double it.
    const Upper floor = floor_ * (Upper(1) + a.largest + b.largest);
    const Upper mass = mass_at(at, floor);
    Sums sums{.reference = {sum_[at.index]}, .error = Upper(growth_) * mass + floor};
    if (!rest_.empty()) {
      // A leading part is at most twice its value.
      const auto terms = static_cast<double>(count);
      const Upper rests = Upper(2 * b.remainder) * tighter_of(a.total, Upper(terms) * a.largest) +
                          Upper(a.remainder) * tighter_of(b.total, Upper(terms) * b.largest);
      sums.reference = detail::exact_sum(sum_[at.index], rest_[at.index]);
      sums.error = Upper(rest_growth_) * rests + floor;
    }
    if (a.is_cut || b.is_cut) return with_cuts(at, sums, Upper(growth_) * mass + floor);
    // The positive terms total half of the mass plus the real result.
    const Upper both = mass + sums.error + std::fabs(sums.reference.low);
    sums.positive = both.beyond(-sums.reference.high) * 0.5;
    sums.negative = both.beyond(sums.reference.high) * 0.5;
    sums.over = sums.under = sums.error;
    sums.doubt = 2 * sums.error.value();
    if (mass.value() < least_mass_ * a.largest * b.largest) sums.doubt = detail::infinity;
    return sums;
  }

  /// The relative error of a dgemm, to the mass.
  double growth() const { return growth_; }
  /// The masses are the sgemm's, so no factor is cut.
  bool is_coarse() const { return !coarse_mass_.empty(); }

  /// From this element on.
  const double* sums(Place at) const { return &sum_[at.index]; }
  const float* coarse_masses(Place at) const { return &coarse_mass_[at.index]; }
  /// A coarse mass times this and both lines' units is at least the real one.
  Upper mass_factor() const { return mass_factor_; }
  /// Below this times both lines' largest values, much of a mass may come from the magnitudes that
  /// were raised for the sgemm.
  double least_mass() const { return least_mass_; }

 private:
  /// At least the total magnitude of the products, cuts included.
  Upper mass_at(Place at, Upper floor) const {
    if (coarse_mass_.empty()) return (Upper(mass_[at.index]) + floor) * mass_factor_;
    return Upper(coarse_mass_[at.index]) * mass_factor_ * row(at).unit * column(at).unit;
  }

  Sums with_cuts(Place at, Sums sums, Upper error) const;

  void multiply_in_parts();
  void multiply_magnitudes();
  bool multiply_cuts();

  const Factors& factors_;
  std::vector<Extent> rows_;
  std::vector<Extent> columns_;
  Scratch<double> sum_;
  Scratch<double> rest_;  ///< For an f64 target. `sum_` is then the exact product of leading parts.
  Scratch<float> coarse_mass_;
  Scratch<double> mass_;
  /// Where factors are cut, `mass_` is that of their outer ends. These have their signs, and the
  /// same for the inner ends.
  Scratch<double> outer_sum_;
  Scratch<double> inner_sum_;
  Scratch<double> inner_mass_;
  double growth_;
  double rest_growth_;
  Upper floor_;
  Upper mass_factor_;
  double least_mass_ = 0;
};

}  // namespace errbound::bulk::gemm
