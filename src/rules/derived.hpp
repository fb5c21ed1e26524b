#pragma once

// The formulas that a platform may use in place of a function (OpenCL C, 7.4; Vulkan's precision of
// SPIR-V instructions). Each step is bounded by its own rule, so that the whole is too.

#include <concepts>
#include <optional>

#include <errbound/arithmetic/operation.hpp>

namespace errbound::detail {

/// Up to this size, some functions may return their argument as it is.
inline constexpr double small_argument = 0x1p-10;

constexpr bool may_return_argument(Operation operation) {
  return operation == Operation::sinh || operation == Operation::tanh ||
         operation == Operation::atanh;
}

template <class With, class Values>
concept FormulaRules = requires(const With& with, const Values& x) {
  { with.constant(1.0) } -> std::same_as<Values>;
  { with.irrational(1.0) } -> std::same_as<Values>;
  { with.of(Operation::exp, x) } -> std::same_as<Values>;
  { with.sum(x, -x) } -> std::same_as<Values>;
  { with.product(x, with.square(x)) } -> std::same_as<Values>;
  { with.quotient(x, x) } -> std::same_as<Values>;
};

/// For cbrt, it takes and gives sizes.
template <class Values, FormulaRules<Values> With>
std::optional<Values> derived_formula(const With& with, Operation operation, const Values& x) {
  using enum Operation;
  const auto halved = [&](const Values& y) { return with.product(with.constant(0.5), y); };
  const Values one = with.constant(1);
  constexpr double log2_10 = 3.321928094887362348;
  constexpr double log10_2 = 0.301029995663981195;
  switch (operation) {
    case expm1:
      return with.sum(with.of(exp, x), -one);
    case log1p:
      return with.of(log, with.sum(one, x));
    case exp10:
      return with.of(exp2, with.product(x, with.irrational(log2_10)));
    case log10:
      return with.product(with.of(log2, x), with.irrational(log10_2));
    case tan:
      return with.quotient(with.of(sin, x), with.of(cos, x));
    case sinh:
      return halved(with.sum(with.of(exp, x), -with.of(exp, -x)));
    case cosh:
      return halved(with.sum(with.of(exp, x), with.of(exp, -x)));
    case tanh: {
      const Values rising = with.of(exp, x);
      const Values falling = with.of(exp, -x);
      return with.quotient(with.sum(rising, -falling), with.sum(rising, falling));
    }
    case asinh:
    case acosh: {
      const Values square = with.sum(with.square(x), operation == asinh ? one : -one);
      return with.of(log, with.sum(x, with.of(sqrt, square)));
    }
    case atanh:
      return halved(with.of(log, with.quotient(with.sum(one, x), with.sum(one, -x))));
    case cbrt:
      return with.of(exp2, with.quotient(with.of(log2, x), with.constant(3)));
    default:
      return std::nullopt;
  }
}

}  // namespace errbound::detail
