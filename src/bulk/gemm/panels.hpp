#pragma once

// The factors, scaled and laid out for the band's passes over the terms.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <vector>

#include "bulk/gemm/chains.hpp"
#include "bulk/gemm/factors.hpp"
#include "bulk/memory.hpp"

namespace errbound::bulk::gemm {

template <std::floating_point F>
class Panels {
 public:
  /// Each line's largest value is scaled into the binade of `top`, and values below `bottom` are
  /// dropped. Sums that stay below `least_reach` may then have lost terms that matter.
  static constexpr double top = 0x1p24;
  static constexpr double bottom = std::same_as<F, float> ? 0x1p-50 : 0x1p-400;
  static constexpr double least_reach = std::same_as<F, float> ? 0x1p8 : 0x1p-200;

  /// The terms are dealt to this many accumulators in turn.
  Panels(const Factors& factors, std::size_t accumulators)
      : n_(factors.problem.n),
        panels_((n_ + width - 1) / width),
        length_((factors.problem.k + accumulators * chain_step - 1) / (accumulators * chain_step) *
                chain_step),
        line_length_(length_ * accumulators),
        row_units_(units_of(factors.rows)),
        column_units_(units_of(factors.columns)),
        rows_(large_vector<F>(factors.rows.count() * line_length_)),
        columns_(large_vector<F>(factors.columns.count() / n_ * panels_ * width * line_length_)) {
    std::vector<std::size_t> places(factors.problem.k);
    for (std::size_t i = 0; i < places.size(); ++i) {
      places[i] = i % accumulators * length_ + i / accumulators;
    }
    std::vector<std::size_t> starts(factors.columns.count());
    for (std::size_t j = 0; j < starts.size(); ++j) starts[j] = start_of(j) + j % n_ % width;
    factors.rows.for_each([&](std::size_t row, std::size_t i, std::size_t, double x) {
      rows_[row * line_length_ + places[i]] = scaled(x, row_units_[row]);
    });
    factors.columns.for_each([&](std::size_t column, std::size_t i, std::size_t, double x) {
      columns_[starts[column] + places[i] * width] = scaled(x, column_units_[column]);
    });
  }

  /// One accumulator's terms, for the panel that begins at this place.
  Chains<F> chains(Place at, std::size_t accumulator) const {
    const std::size_t first = accumulator * length_;
    return {&rows_[at.row * line_length_ + first], &columns_[start_of(at.column) + first * width],
            length_};
  }

  /// What a scaled term of 1 stands for.
  double unit(Place at) const { return row_units_[at.row] * column_units_[at.column]; }

 private:
  static constexpr std::size_t width = panel_width<F>;

  static std::vector<double> units_of(const Lines& lines) {
    std::vector<double> units(lines.count());
    for (std::size_t i = 0; i < units.size(); ++i) units[i] = lines[i].top() / top;
    return units;
  }

  /// Only irregular lines have values above the top's binade.
  static F scaled(double x, double unit) {
    const double own = x / unit;
    return static_cast<F>(bottom <= std::fabs(own) && std::fabs(own) < 2 * top ? own : 0);
  }

  std::size_t start_of(std::size_t column) const {
    return (column / n_ * panels_ + column % n_ / width) * width * line_length_;
  }

  std::size_t n_;
  std::size_t panels_;  ///< In each matrix.
  std::size_t length_;
  std::size_t line_length_;
  std::vector<double> row_units_;
  std::vector<double> column_units_;
  std::vector<F> rows_;
  std::vector<F> columns_;
};

}  // namespace errbound::bulk::gemm
