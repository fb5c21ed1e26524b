#pragma once

// The rules of src/number for a whole row, in vectors.

#include <cstddef>
#include <functional>
#include <optional>
#include <span>

#include "bulk/softmax/row.hpp"

namespace errbound::bulk::softmax {

/// The terms of `rescaled` in base e. The relative error is the growth of an exponent.
struct Stages {
  double fixed = 0;        ///< In the exponent,
  double each = 0;         ///< for each stage,
  double per_unit = 0;     ///< and for each unit of the distance.
  double absolute = 0;     ///< For each stage, times `scale`.
  bool reach_top = false;  ///< Even the maximum may be rescaled.
};

struct Denominator {
  detail::Terms<double> terms;
  detail::DoubleDouble reference;
  /// The largest relative error of an exponential. From 1 on, the terms are no bound.
  double exp_error = 0;
};

/// The weights' sum. With stages, it sorts the row.
Denominator denominator_of(const Rules& rules, Row& row, std::optional<Stages>& stages);

/// The limit of a division, for weights that are no nearer to zero than `from`.
struct DivisionError : detail::FunctionError {
  double from = 0;
};

/// The terms of `divided`, for a positive denominator.
struct Division {
  detail::DoubleDouble per_reference;
  detail::DoubleDouble per_lo;
  detail::DoubleDouble per_hi;
  detail::Set<double> reciprocal;
  /// For ever smaller weights; none if it is correctly rounded. The first is not above 1.
  std::span<const DivisionError> errors;
  /// The terms hold for weights that are no nearer to zero than this, and for masks if it is
  /// finite.
  double least_weight = detail::infinity;
};

/// Sets the ends of a bound from the weight's, where the terms of a Division do not hold.
using ByRules = std::function<void(const detail::Set<double>& weight, Bound& bound)>;

void write_bounds(const Rules& rules, const Row& row, const std::optional<Stages>& stages,
                  const Division& division, const ByRules& by_rules, std::span<Bound> bounds);

}  // namespace errbound::bulk::softmax
