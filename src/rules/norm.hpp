#pragma once

// The mean and the variance of a row, by Welford's updates and by merging parts.
// docs/proofs/families.md has the proofs in full.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "rules/scales.hpp"

namespace errbound::detail {

/// Of the midpoints of a row's values.
struct RowSummary {
  std::uint64_t size = 1;
  std::uint64_t depth = 0;  ///< Of its sums.
  Upper mean;               ///< Its magnitude.
  double deviation = 0;     ///< The root of the variance.
  Upper farthest;           ///< No value is farther from the mean, its radius included.
  Upper radius;  ///< The RMS of the values' radii, plus the errors of `mean` and `deviation`.
};

/// By default there is no bound.
struct MomentErrors {
  Upper mean = infinity;  ///< From the midpoints' mean.
  double least_variance = 0;
  Upper most_variance = infinity;  ///< Before eps is added, as is the least.
};

/// Claim: an error in a part's mean equals a shift of all its values, which only later merges see.
/// So but for the roundings of the variance's own terms, both moments are the exact ones of shifted
/// data, and the mean and the deviation each move by at most the RMS of the shifts. The parts at
/// one level of the tree do not overlap, so their means have no larger RMS than the row.
inline MomentErrors moment_errors(const Model& model, const RowSummary& row) {
  const Upper u = model.addition.unit;
  const Upper product = model.operation.unit;
  const Upper size = count_up(row.size);
  const Upper depth = count_up(row.depth);
  const auto root = [](Upper x) { return Upper(std::sqrt(x.value())) * 1; };
  // A count that the format does not hold is rounded, above the line and below it.
  const Upper counts = size.value() * model.format.epsilon > 2 ? u * 2 : 0;
  const Upper division = division_error(model, size.value()) + counts;
  const Upper step = Upper(growth((division + product + u).value())) * (u + 1);
  const std::uint64_t most_merges = 2 * static_cast<std::uint64_t>(std::bit_width(row.size - 1));
  const Upper merges =
      step * count_up(std::max<std::uint64_t>(std::min(row.depth, most_merges), 1));
  const Upper updates = step * root(depth);
  const Upper feedback = depth * u + updates + merges;
  if (!(feedback.value() < 1)) return {};

  const Upper tiny = model.underflow;
  const Upper deviation = row.radius + row.deviation;
  const Upper rms = root(row.mean * row.mean + Upper(row.deviation) * row.deviation) + row.radius;
  // An update toward the smaller part stays between the two means. Only other merges may stray.
  const Upper lost = (depth + 1) * tiny * 8;
  const Upper strays = growth((depth * u + merges * 2).value());
  const Upper farthest = row.farthest + lost + (row.mean + row.farthest + lost) * strays;
  const Upper largest = row.mean + farthest;
  const Upper shift =
      (depth * u * rms + updates * deviation + merges * larger_of(rms, farthest + deviation) + lost)
          .over(sum_down(1.0, -feedback.value()));

  // Welford's term reads the new mean, rounding and all. A part that is summed in two passes has
  // the square of its mean's error in its variance.
  const Upper most = deviation + shift;
  const Upper by_new_means = most * (largest * u + tiny * 4) * 1.4143;
  const Upper additions = count_up(std::min(2 * row.depth, row.size));
  const Upper relative = growth((additions * u + step + division + product * 2 + u).value());
  const Upper underflows = (depth + 8 + size * size * model.format.smallest_normal) * tiny;
  const Upper absolute = (by_new_means + underflows) * (relative + 1);
  const Upper variance = (most * most + shift * shift) * (relative + 1) + absolute;
  // A merge may square a difference, and multiply by both counts, before it divides.
  const Upper peak = larger_of(size * size * variance, largest * larger_of(largest, size)) * 2;
  const auto at_peak = error_of(model, Operation::divide, {1, std::max(peak.value(), 1.0)});
  if (!(peak.value() <= model.format.largest) || !at_peak || at_peak->relative > division.value())
    return {};
  const double least = std::max(sum_down(row.deviation, -(row.radius + shift).value()), 0.0);
  const double kept = std::max(sum_down(1.0, -relative.value()), 0.0);
  return {shift + row.radius,
          std::max(sum_down(-product_up(product_up(-least, least), kept), -absolute.value()), 0.0),
          variance};
}

}  // namespace errbound::detail
