#pragma once

#include <errbound/arithmetic/profile.hpp>

namespace errbound::detail {

/// The error of one rounding of x: at most max(unit |x|, tiny).
struct RoundingError {
  double unit = 0;
  double tiny = 0;
};

/// What a profile allows in one format, as the terms of the rules. Each rule has its own copy, so
/// that a test can weaken one rule alone.
struct Model {
  FormatInfo format{};
  bool directed = false;
  bool assumes_finite = false;
  RoundingError operation;
  RoundingError addition;     ///< In a sum of three terms or more.
  RoundingError compensated;  ///< In Kahan's loop, flushing included.
  double flush_below = 0;     ///< Smaller operands and results may become zero.
  double sum_flush = 0;       ///< What flushing one partial sum loses.
  FormatProfile functions;
};

/// Throws Error if a limit is negative or not a number.
Model make_model(const Profile& profile, Format format);

}  // namespace errbound::detail
