#pragma once

// The rules of balls for functions, reciprocals and whole numbers. Each takes a complete ball, and
// gives nothing where the rules for sets must serve. docs/balls.md has the proofs in full.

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
inline std::optional<FunctionError> limit_on(const Model& model, Operation operation,
                                             const Ball& x) {
  const Accuracy& accuracy = model.functions[operation];
  if (accuracy.kind == Accuracy::Kind::correctly_rounded) return FunctionError{};
  if (accuracy.may_be_derived || !model.limits_hold(operation)) return std::nullopt;
  const double reach = reach_of(x);
  return function_error(model, accuracy, {std::max(x.mass - reach, 0.0), x.mass + reach});
}

/// The real results lie within `spread` of the centre.
///
/// Claim: a device adds one rounding or its limit, at the largest of them. Either is enlarged by
/// the share that covers flushing.
inline std::optional<Ball> approximate(DoubleDouble centre, double spread, FunctionError limit,
                                       bool wide) {
  const double top = (std::fabs(centre.high) + spread) * padding;
  const double error = std::max(binade_of(top) * units(wide).operation,
                                (limit.relative * top + limit.absolute) * (1 + 0x1p-13));
  if (!is_ordinary(top, wide) || !is_ordinary(top + error, wide)) return std::nullopt;
  return inexact_ball(centre, (spread + error) * padding);
}

/// `Host` has more digits than the format. It needs the default modes.
template <std::floating_point Host>
std::optional<Ball> function_of(const Model& model, Operation operation, const Ball& x) {
  const std::optional<FunctionError> limit = limit_on(model, operation, x);
  if (!limit) return std::nullopt;
  const Host centre = Host{x.high} + x.low;
  const Host reach =
      x.is_exact() ? 0 : (x.radius + Host{x.mass} * 4 * std::numeric_limits<Host>::epsilon()) * padding;
  const auto image = host_image(model, operation, centre - reach, centre + reach);
  if (!image) return std::nullopt;
  const Host value = x.is_exact() ? image->first : on_host(operation, centre);
  const auto high = static_cast<double>(value);
  const auto spread = static_cast<double>(std::max(image->hi - value, value - image->lo));
  return approximate({high, static_cast<double>(value - high)}, spread, *limit,
                     !std::same_as<Host, double>);
}

/// Within the larger of the limits of a reciprocal and of a division, which must have only one.
///
/// Claim: |1 / y - 1 / c| = |y - c| / |y c|. The centre errs by under 2^-50 of itself, and in two
/// parts by under 2^-70, which the enlargement of a rounding covers.
inline std::optional<Ball> reciprocal_of(const Model& model, const Ball& x, bool wide) {
  const double least = x.mass - reach_of(x);
  const auto own = limit_on(model, Operation::reciprocal, x);
  const auto of_quotient = limit_on(model, Operation::divide, x);
  if (!own || !of_quotient || !(2 * least > x.mass) || !has_exponent_in(least, -450, 450)) {
    return std::nullopt;
  }
  DoubleDouble centre{1 / x.high};
  if (wide) {
    const double product = pinned(centre.high * x.high);
    const double missing = (1 - product) - product_residual(centre.high, x.high, product);
    centre = two_sum(centre.high, (missing - centre.high * x.low) * centre.high);
  }
  return approximate(centre, x.radius / (least * x.mass) * padding,
                     {std::max(own->relative, of_quotient->relative), own->absolute}, wide);
}

}  // namespace errbound::detail::ball
