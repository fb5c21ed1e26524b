#pragma once

// The bulk path of `dot` and `sum`. docs/bulk/sums.md has the proof and the band's model.

#include <cstddef>
#include <optional>
#include <span>

#include "bulk/task.hpp"

namespace errbound::bulk::sums {

/// One sum for each row. Its terms are the products of `a` and `b`, or without `b` the values.
struct Rows {
  Numbers a;
  std::optional<Numbers> b;
  std::size_t count = 0;
  std::size_t length = 0;
  /// No start value, one that all the rows share, or one for each.
  std::span<const double> starts{};
  /// In their place: a scalar, which stands for its written and its rounded value.
  std::optional<double> scalar_start{};

  bool has_start() const { return scalar_start || !starts.empty(); }
};

std::optional<Tolerance> analyze_rows(const Task& task, const Rows& rows);

}  // namespace errbound::bulk::sums
