#pragma once

// A straight-line kernel as data, so that both the engines and the simulator can run it.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/arithmetic/format.hpp>
#include <errbound/arithmetic/operation.hpp>
#include <errbound/arithmetic/order.hpp>

namespace property {

using errbound::Format;
using errbound::Operation;
using errbound::Order;

// clang-format off
enum class Step : std::uint8_t {
  input, literal,
  negate, abs, floor, ceil, trunc, rint, round, stored,
  cast,  ///< Converts to another format, and back.
  function,
  add, subtract, multiply, divide, min, max, pow,
  pair,    ///< Another function of two arguments.
  detour,  ///< Converts two operands to another format, multiplies there, and converts back.
  fma,
  select,  ///< Compares the first two operands, to choose between the last two.
  sum,
  dot,     ///< The second half of the operands holds the second factors.
};
// clang-format on

enum class Comparison : std::uint8_t { less, less_equal, equal, unequal, greater_equal, greater };

template <std::copyable T>
auto compare(Comparison comparison, const T& a, const T& b) {
  if (comparison == Comparison::less) return a < b;
  if (comparison == Comparison::less_equal) return a <= b;
  if (comparison == Comparison::equal) return a == b;
  if (comparison == Comparison::unequal) return a != b;
  return comparison == Comparison::greater ? a > b : a >= b;
}

/// The first three stand for the operation of that name.
enum class Pair : std::uint8_t { atan2, hypot, fmod, remainder, copysign };

struct Node {
  Step step = Step::input;
  std::vector<std::size_t> operands{};  ///< Earlier nodes.
  double value = 0;
  Operation function = Operation::sqrt;
  Comparison comparison = Comparison::less;
  Format via = Format::f64;
  Order order{};
  std::optional<std::size_t> start{};  ///< Of a dot.
  std::size_t repeats = 0;             ///< Unless 0, the one term is `repeated` so many times.
  Pair pair = Pair::atan2;
};

/// The last node is the result.
struct Program {
  Format compute = Format::f32;
  Format storage = Format::f32;
  Format output = Format::f32;
  Order order{};
  std::vector<Node> nodes;
  std::optional<Format> operand{};  ///< What the factors of products may be cut to.
};

inline bool is_narrow(Format format) { return !holds(format, Format::f32); }

/// One line for each node, with numbers in hexadecimal.
std::string describe(const Program& program);

}  // namespace property
