#pragma once

// The band's work on each element, in vectors. It is statistical.

#include <span>
#include <vector>

#include "bulk/softmax/row.hpp"

namespace errbound::bulk::softmax {

/// The variance of a rounding in gaps, over the grids of the runs.
inline constexpr double rounding_variance = 0.09;

/// Weights times `scale`, and the variances of their own errors. Those are relative to the weight,
/// or to the smallest normal number if that is larger.
struct TypicalWeights {
  std::vector<double> values;
  std::vector<double> variances;
};

/// `values` is filled up with masks.
void weigh(const Rules& rules, double top, std::span<const double> values, TypicalWeights& weights);

struct Additions {
  double total = 0;
  std::size_t terms = 0;  ///< Those that are not zero.
  /// As in a Chain: the largest running total of the terms' roundings, in gaps of the total.
  double drift = 0;
};

/// The terms are held times `scale`, and filled up with zeros.
Additions add_up(const Rules& rules, std::span<const double> terms);

/// Equal values.
struct Group {
  double weight = 0;  ///< Of each, times `scale`.
  double count = 0;
};

/// What all the quotients of a row share. The errors are relative.
struct Shared {
  double total = 0;  ///< Not scaled.
  double tops = 0;   ///< The values that equal the maximum.
  Group commonest;
  double variance = 0;
  double bias = 0;
  detail::FunctionError division;
};

/// Returns the total, over the elements, of the shared variance's part in theirs.
double write_bands(const Rules& rules, const TypicalWeights& weights, const Shared& shared,
                   std::span<Band> bands);

}  // namespace errbound::bulk::softmax
