#pragma once

// One pass over a result, which keeps only what a page shows. Its size does not grow with the
// result's.

#include <array>
#include <cstddef>
#include <vector>

#include <errbound/verify/result.hpp>

#include "io/html/layout.hpp"
#include "io/html/mark.hpp"

namespace errbound::detail::html {

/// The worst element of a block.
struct Cell {
  Mark mark{};
  std::size_t index = 0;
};

/// The elements of one output against one kind of tolerance.
struct Tally {
  Basis basis;
  std::vector<Cell> cells;
  std::array<std::size_t, shades.size()> by_shade{};
  std::array<std::size_t, bin_ends.size()> by_bin{};
  std::size_t bad = 0;
};

/// An element in full.
struct Finding {
  const Output* output;
  std::size_t index;
  double got;
  Mark proven;
  Mark typical;

  /// Proof comes before statistics, and statistics before a large share of the bound.
  bool is_worse_than(const Finding& other) const;
};

/// Keeps the few worst of the findings that it is offered, the worst first.
void offer(std::vector<Finding>& kept, const Finding& finding);

struct Survey {
  /// The result fits the output, which has elements.
  Survey(const Output& checked, const Result& result);

  const Finding& worst() const { return findings.front(); }

  const Output* output;
  Layout layout;
  Tally proven;
  Tally typical;
  std::vector<Finding> findings;
};

}  // namespace errbound::detail::html
