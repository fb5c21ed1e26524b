#pragma once

// The limits of the vectorised exponential. exp-inl.hpp has the argument.

#include <span>

#include <errbound/number/values.hpp>

namespace errbound::bulk::softmax {

inline constexpr double lowest_exp_argument = -801;
inline constexpr double highest_exp_argument = 40;

/// The relative error is below this, in the version for f64 targets and in that for f32 ones.
constexpr double exp_error_limit(bool for_f64) { return for_f64 ? 0x1p-60 : 0x1p-48; }

/// The version for f64 targets has a tighter limit for arguments of less than this size.
inline constexpr double small_exp_argument = 0x1p-4;
inline constexpr double small_exp_error_limit = 0x1p-70;

/// Replaces each x by exp(x) times `scale`. Its low part is at most half a gap of its high one.
void exponentiate(std::span<detail::DoubleDouble> values, bool for_f64);

}  // namespace errbound::bulk::softmax
