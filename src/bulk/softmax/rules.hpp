#pragma once

// What the arithmetic allows, in the terms of the vector code.

#include <optional>
#include <vector>

#include "bulk/softmax/softmax.hpp"
#include "rules/softmax.hpp"

namespace errbound::bulk::softmax {

/// Weights and quotients are held times this, so that the host's arithmetic never underflows.
inline constexpr double scale = 0x1p400;

/// One format's roundings, of values that are held times some power of two.
struct Grid {
  Grid(const detail::Model& model, double held_times);

  double epsilon;
  double smallest_normal;
  double smallest_subnormal;
  double flush_below;
  /// The most gaps by which a rounding raises a positive value, and a negative one.
  double rise;
  double negative_rise;
};

/// One of the profile's limits for exp, in units of the result.
struct ExpLimit {
  double from;
  double to;
  double base;
  double per_unit;
};

struct Rules {
  const detail::Model& model;
  const detail::Model& leaving;  ///< Conversions from the format of the operations,
  const detail::Model& stored;   ///< and to that of the output.
  Format storage;
  Grid arguments;
  Grid weights;
  Grid outputs;
  double load_flush;   ///< Smaller inputs may become zero as they are loaded,
  double input_flush;  ///< or count as zero in any operation.
  /// The most additions that a term passes through, plus one; 0 if nothing is rescaled.
  std::uint64_t most_rescales;
  std::vector<ExpLimit> exp_limits{};
  bool exp_counts_from_rounded = false;
  std::optional<double> exp_error{};  ///< The relative one, if it is the same for all arguments.
  detail::Set<double> exp_of_zero{};

  bool is_f64() const { return model.format.format == Format::f64; }
};

/// Nothing if the path does not cover this arithmetic. Throws Error if no row can have the order.
std::optional<Rules> rules_of(const detail::Setting& setting, Format output,
                              const Problem& problem);

}  // namespace errbound::bulk::softmax
