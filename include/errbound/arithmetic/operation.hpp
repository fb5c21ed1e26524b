#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

/// The math functions of one argument, as X(name, if_standard). `if_standard(code)` is that code
/// if <cmath> has the function, and nothing otherwise. Each also has a row in
/// src/rules/functions.cpp, and one of limits in src/arithmetic/profile.cpp.
#define ERRBOUND_FUNCTIONS(X)     \
  X(sqrt, ERRBOUND_STANDARD)      \
  X(rsqrt, ERRBOUND_NOT_STANDARD) \
  X(exp, ERRBOUND_STANDARD)       \
  X(exp2, ERRBOUND_STANDARD)      \
  X(expm1, ERRBOUND_STANDARD)     \
  X(log, ERRBOUND_STANDARD)       \
  X(log2, ERRBOUND_STANDARD)      \
  X(log1p, ERRBOUND_STANDARD)     \
  X(sin, ERRBOUND_STANDARD)       \
  X(cos, ERRBOUND_STANDARD)       \
  X(tanh, ERRBOUND_STANDARD)      \
  X(erf, ERRBOUND_STANDARD)

/// Those that round to a whole number, and so are the same on every platform.
#define ERRBOUND_INTEGRAL_FUNCTIONS(X) \
  X(floor, ERRBOUND_STANDARD)          \
  X(ceil, ERRBOUND_STANDARD)           \
  X(trunc, ERRBOUND_STANDARD)          \
  X(round, ERRBOUND_STANDARD)

#define ERRBOUND_STANDARD(...) __VA_ARGS__
#define ERRBOUND_NOT_STANDARD(...)

namespace errbound {

/// The operations whose accuracy depends on the platform.
/// Addition, subtraction and multiplication are correctly rounded on all of them.
#define ERRBOUND_ROW(name, ...) name,
enum class Operation : std::uint8_t { divide, reciprocal, ERRBOUND_FUNCTIONS(ERRBOUND_ROW) pow };
#undef ERRBOUND_ROW

namespace detail {
#define ERRBOUND_ROW(name, ...) Operation::name,
inline constexpr std::array math_functions{ERRBOUND_FUNCTIONS(ERRBOUND_ROW)};
#undef ERRBOUND_ROW

#define ERRBOUND_ROW(name, ...) #name,
inline constexpr std::array<std::string_view, math_functions.size() + 3> operation_names{
    "divide", "reciprocal", ERRBOUND_FUNCTIONS(ERRBOUND_ROW) "pow"};
#undef ERRBOUND_ROW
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
