#pragma once

// Judges the indices that argmax, top-k or a sort give, by the values that they choose.

#include <span>
#include <vector>

#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// A result and its bounds, for `check`.
struct Ranking {
  Output output;
  std::vector<double> chosen;
};

/// Each row of the indices names some of a row of the candidates, from the largest down. NaN is the
/// largest. An index that is repeated or out of range chooses NaN, which no bound allows.
Ranking ranking(const Output& candidates, std::span<const double> indices, const Shape& shape);

}  // namespace errbound::detail
