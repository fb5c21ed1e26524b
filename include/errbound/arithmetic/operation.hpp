#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

namespace errbound {

/// The operations whose accuracy depends on the platform.
/// Addition, subtraction and multiplication are correctly rounded on all of them.
enum class Operation : std::uint8_t {
  divide,
  reciprocal,
  sqrt,
  rsqrt,
  exp,
  exp2,
  expm1,
  log,
  log2,
  log1p,
  sin,
  cos,
  tanh,
  erf,
  pow,
};

namespace detail {
inline constexpr std::array<std::string_view, 15> operation_names{
    "divide", "reciprocal", "sqrt", "rsqrt", "exp",  "exp2", "expm1", "log",
    "log2",   "log1p",      "sin",  "cos",   "tanh", "erf",  "pow"};
}  // namespace detail

/// Every operation, in the order of the enumeration.
inline constexpr auto operations = [] {
  std::array<Operation, detail::operation_names.size()> all{};
  for (std::size_t i = 0; i < all.size(); ++i) all[i] = static_cast<Operation>(i);
  return all;
}();

constexpr std::string_view name(Operation operation) {
  return detail::operation_names[static_cast<std::size_t>(operation)];
}

}  // namespace errbound
