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
  Rounding rounding = Rounding::nearest;  ///< Of the profile.
  bool directed = false;                  ///< A result may be either of its two neighbours.
  bool may_truncate = false;              ///< It may be the nearer one, or the one toward zero.
  bool functions_limited = true;  ///< Most libraries state limits only for rounding to nearest.
  Overflow overflow = Overflow::infinite;
  bool assumes_finite = false;
  bool rewrites_powers = false;
  RoundingError operation;
  RoundingError addition;     ///< In a sum of three terms or more.
  RoundingError compensated;  ///< In Kahan's loop, flushing included.
  double flush_below = 0;     ///< Smaller operands and results may become zero.
  double sum_flush = 0;       ///< What flushing one partial sum loses.
  double underflow = 0;       ///< What one operation, or a division by 1 or more, may lose near 0.
  FormatProfile functions;

  /// Whether the profile's limit for the operation holds under this rounding.
  bool limits_hold(Operation of) const {
    return functions_limited || of == Operation::divide || of == Operation::reciprocal ||
           of == Operation::sqrt;
  }

  /// Of one operation or conversion. Truncation may cost the whole gap.
  RoundingError rounding_error() const {
    return may_truncate ? RoundingError{format.epsilon, format.smallest_subnormal} : operation;
  }

  bool may_derive_pow() const {
    return rewrites_powers || functions[Operation::pow].may_be_derived;
  }

  /// An overflow may stop at the largest number.
  bool may_saturate() const { return directed || may_truncate || overflow != Overflow::infinite; }
};

/// Throws Error if a limit is negative or not a number.
Model make_model(const Profile& profile, Format format);

/// The same for conversions to and from the format.
Model make_conversion_model(const Profile& profile, Format format);

/// For f32 additions that round to odd. That gives one of a result's two neighbours, and an
/// infinity only from 2^128 on, so it is one of the choices of directed rounding.
Model make_odd_model(const Profile& profile);

/// Throws Error if a figure is out of range.
void require_valid(const Profile& profile, const TensorCore& core);

}  // namespace errbound::detail
