#pragma once

// The math functions from the host's library, for simulations. No proof rests on them.

#include <cmath>
#include <numbers>

#include "rules/double_double.hpp"

namespace errbound::detail {

/// `operation` is one of sqrt to erf.
inline double libm_function(Operation operation, double x) {
  // clang-format off
  switch (operation) {
    case Operation::sqrt: return std::sqrt(x);
    case Operation::rsqrt: return 1 / std::sqrt(x);
    case Operation::exp: return std::exp(x);
    case Operation::exp2: return std::exp2(x);
    case Operation::expm1: return std::expm1(x);
    case Operation::log: return std::log(x);
    case Operation::log2: return std::log2(x);
    case Operation::log1p: return std::log1p(x);
    case Operation::sin: return std::sin(x);
    case Operation::cos: return std::cos(x);
    case Operation::tanh: return std::tanh(x);
    case Operation::erf: return std::erf(x);
    default: return not_a_number;
  }
  // clang-format on
}

/// The derivative at x, where the function has this value.
inline double slope_of(Operation operation, double x, double value) {
  // clang-format off
  switch (operation) {
    case Operation::sqrt: return 0.5 / value;
    case Operation::rsqrt: return -0.5 * value / x;
    case Operation::exp: return value;
    case Operation::exp2: return std::numbers::ln2 * value;
    case Operation::expm1: return value + 1;
    case Operation::log: return 1 / x;
    case Operation::log2: return std::numbers::log2e / x;
    case Operation::log1p: return 1 / (1 + x);
    case Operation::sin: return std::cos(x);
    case Operation::cos: return -std::sin(x);
    case Operation::tanh: return 1 - value * value;
    case Operation::erf: return 2 * std::numbers::inv_sqrtpi * std::exp(-x * x);
    default: return not_a_number;
  }
  // clang-format on
}

inline DoubleDouble libm_function(Operation operation, DoubleDouble x) {
  const double value = libm_function(operation, x.high);
  const double rest = x.low == 0 ? 0 : slope_of(operation, x.high, value) * x.low;
  return exact_sum(value, std::isfinite(rest) ? rest : 0);
}

}  // namespace errbound::detail
