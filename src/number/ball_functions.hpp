#pragma once

// The rules of balls for functions, reciprocals and whole numbers. Each takes a complete ball, and
// fails where the rules for sets must serve. docs/proofs/balls.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <optional>

#include <errbound/number/ball_arithmetic.hpp>

#include "rules/host_image.hpp"
#include "rules/operations.hpp"

namespace errbound::detail::ball {

/// At least the distance from the high part to any value, with room for rounding the ends.
inline double reach_of(const Ball& x) {
  return x.is_exact() ? 0 : (x.radius + x.mass * 0x1p-50) * padding;
}

/// The limit of an operation on x.
ERRBOUND_INLINE std::optional<FunctionError> limit_on(const Model& model, Operation operation,
                                                      const Ball& x) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.may_be_derived) return std::nullopt;
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return FunctionError{};
  if (!model.limits_hold(operation)) return std::nullopt;
  const double reach = reach_of(x);
  return function_error(model, accuracy, {std::max(x.mass - reach, 0.0), x.mass + reach});
}

/// The real results lie within `spread` of the centre.
///
/// Claim: a device adds its limit, at the largest of them, and may round that once more.
ERRBOUND_INLINE bool approximate(DoubleDouble centre, double spread, FunctionError limit, bool wide,
                                 Ball& result) {
  const double size = (std::fabs(centre.high) + spread) * padding;
  const double carried = (spread + limit.relative * size + limit.absolute) * padding;
  const double top = (std::fabs(centre.high) + carried) * padding;
  if (!is_ordinary(size, wide) || !is_ordinary(top, wide)) return false;
  result = inexact_ball(centre, carried + binade_of(top) * units(wide).operation);
  return true;
}

/// `Host` has more digits than the format. It needs the default modes.
template <std::floating_point Host>
bool try_to_call(const Model& model, Operation operation, const Ball& x, Ball& result) {
  const std::optional<FunctionError> limit = limit_on(model, operation, x);
  if (!limit) return false;
  const Host centre = Host{x.high} + x.low;
  const Host reach =
      x.is_exact() ? 0
                   : (x.radius + Host{x.mass} * 4 * std::numeric_limits<Host>::epsilon()) * padding;
  const auto image = host_image(model, operation, centre - reach, centre + reach);
  if (!image) return false;
  const Host value = x.is_exact() ? image->first : on_host(operation, centre);
  const auto high = static_cast<double>(value);
  const auto spread = static_cast<double>(std::max(image->hi - value, value - image->lo));
  return approximate({high, static_cast<double>(value - high)}, spread, *limit,
                     !std::same_as<Host, double>, result);
}

/// Within the larger of the limits of a reciprocal and of a division, which must have only one.
///
/// Claim: |1 / y - 1 / c| = |y - c| / |y c|. The centre errs by under 2^-50 of itself, and in two
/// parts by under 2^-70, which the enlargement of a rounding covers.
inline bool try_to_invert(const Model& model, const Ball& x, bool wide, Ball& result) {
  const double least = x.mass - reach_of(x);
  const auto own = limit_on(model, Operation::reciprocal, x);
  const auto of_quotient = limit_on(model, Operation::divide, x);
  if (!own || !of_quotient || !(2 * least > x.mass) || !has_exponent_in(least, -450, 450)) {
    return false;
  }
  DoubleDouble centre{1 / x.high};
  if (wide) {
    const double product = pinned(centre.high * x.high);
    const double missing = (1 - product) - product_residual(centre.high, x.high, product);
    centre = two_sum(centre.high, (missing - centre.high * x.low) * centre.high);
  }
  return approximate(centre, x.radius / (least * x.mass) * padding,
                     {std::max(own->relative, of_quotient->relative), own->absolute}, wide, result);
}

}  // namespace errbound::detail::ball
