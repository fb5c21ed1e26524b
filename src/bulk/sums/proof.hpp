#pragma once

// The proven bounds of rows. Vectors gather the ordinary terms into an open sum; the template's own
// rules take the other terms, and close the sum.

#include <cstdint>
#include <span>
#include <vector>

#include "bulk/sums/rows.hpp"

namespace errbound::bulk::sums {

/// What the proof has learnt of a row's terms, for the band.
struct Outline {
  double mass = 0;       ///< The larger of the totals of the positive and the negative ones.
  double flushable = 0;  ///< The total of those that a flush would lose.
  std::uint64_t count = 0;
};

/// Some terms of a row, as an open sum.
struct Part {
  detail::FastEnclosure sum;
  double lifted = 0;  ///< As in OpenDot.
  double flushable = 0;
};

class RowProof {
 public:
  RowProof(const Rows& rows, Format output, bool keeps_outlines)
      : rows_(rows), output_(output), outlines_(keeps_outlines ? rows.count : 0) {}

  /// Later calls must have the same arithmetic, but for `sums_as_trees`.
  detail::Evaluation evaluate(const detail::Setting& setting);

  std::span<const Outline> outlines() const { return outlines_; }

 private:
  template <std::floating_point T>
  detail::Gathered bound_rows(const detail::Setting& setting);

  const Rows& rows_;
  Format output_;
  std::vector<Outline> outlines_;
  /// Of long rows, so that threads can share one, and the advice need not read it again.
  std::vector<Part> pieces_;
};

}  // namespace errbound::bulk::sums
