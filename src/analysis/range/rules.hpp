#pragma once

// The rules of Bounded, for errors over a box. Each takes its sets and its limits from src/rules,
// and needs the default floating-point environment.

#include <array>
#include <optional>

#include <errbound/number/ranged.hpp>

#include "analysis/range/value.hpp"
#include "number/setting.hpp"
#include "rules/boost_interval.hpp"
#include "rules/operations.hpp"

namespace errbound::detail::range {

/// How a result depends on one operand.
struct Dependence {
  BoostInterval slopes{0};  ///< Between any two of the operand's real and computed values.
  double error = 0;         ///< Of the operand, as it is read.
  double absorbed = 0;      ///< Its unshared error, unless the result passes that on as its own.
};

struct Step {
  Value value;
  /// Nothing where the operation is not smooth.
  std::optional<std::array<Dependence, 2>> dependences{};
};

/// The result is the operand times these slopes, and may still be rounded as the operand may.
inline Dependence passed_on(const Value& x, const BoostInterval& slopes = 1) {
  return {slopes, x.error.largest};
}
inline Dependence absorbed(const Value& x, const BoostInterval& slopes) {
  return {slopes, x.error.largest, x.unshared};
}

// In rounding.cpp.
Value flushed(double below, Value x);
/// `exact` has the real results on the computed operands. It is rounded, or errs by the limit.
Value rounded(const Model& model, const Value& exact, FunctionError limit = {});
/// The same, where no digit is lost but by underflow.
Value scaled(const Model& model, const Value& exact);
Value approximated(const Model& model, Operation operation, const Value& exact,
                   const Range& arguments);
Value converted(const Setting& setting, Format to, Format from, const Value& closed);
/// x, or its rounding to a narrower format. x has been read.
Value cut(const Context& context, Format to, const Value& x);
Value loosened(const Context& context, const Value& x, std::uint64_t roundings,
               std::uint64_t underflows, double scale);

// In sums.cpp.
/// x as an operation sees it.
Value read(const Context& context, const Value& x);
Value closed(const Context& context, const Value& x);
/// A sum of so many `terms` in a declared order.
Value closed(const Context& context, const Value& x, Order order, std::uint64_t terms,
             bool with_start);
Step gathered(const Context& context, const Value& a, const Value& b);
/// By one addition.
Step added(const Context& context, const Value& a, const Value& b);
/// The open sum of so many values that x stands for.
Value repeated(const Context& context, const Value& x, std::uint64_t times);
/// Its products may run on tensor cores.
Value as_dot(const Context& context, Value total, DotUnits units, std::uint64_t terms,
             const std::optional<Value>& start);
/// One value or the other, each with its own real value.
Value one_of(const Context& context, const Value& a, const Value& b);

// In products.cpp. Operands have been read.
Step multiplied(const Context& context, const Value& a, const Value& b, bool is_square = false);
Step product_on_cores(const Context& context, const Value& a, const Value& b);
Step divided(const Context& context, const Value& a, const Value& b);

// In functions.cpp. Operands have been read.
Step evaluated(const Context& context, Operation operation, const Value& x);
/// From `min` on.
Step evaluated(const Context& context, Binary operation, const Value& a, const Value& b);
/// `abs`, and the roundings to whole numbers.
Value evaluated(const Context& context, Unary operation, const Value& x);

// In families.cpp. Operands have been read, and RangeRules says what they are.
Value weight(const Context& context, const Value& x, const Value& largest, Stages stages,
             bool at_any_scale);
Value weighted_mean(const Context& context, const Value& of_largest, const Value& largest);
Value welford_mean(const Context& context, const Value& x, std::uint64_t size);
Value spread(const Context& context, const Value& x, const Value& centred, const Value& eps,
             const Row& row);

}  // namespace errbound::detail::range
