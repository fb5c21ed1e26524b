#pragma once

// A kernel as the list of its operations, each after its operands.

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include <errbound/number/ranged.hpp>

#include "analysis/range/rules.hpp"

namespace errbound::detail::range {

using Id = std::uint32_t;

enum class Kind : std::uint8_t {
  // Their values are given.
  input,  ///< In place of operands it has the number of its box, and its element.
  constant,

  /// No run can compute it. Its `numbers` are its size and its error, or with a flag, its ends.
  estimate,

  // With one operand.
  unary,
  function,
  convert,  ///< From the format in `operation`. To the same one, it only completes a sum.
  cut,      ///< To the format in `operation`.
  loosen,
  within,  ///< The real value is known to lie between the two `numbers`.
  negation,
  finish_sum,
  repeat,
  welford_mean,

  // With two.
  binary,  ///< With a flag, it is the addition of an fma.
  add,     ///< As written, in any order.
  gather,  ///< To an open sum.
  product_on_cores,
  finish_dot,  ///< The total and the start.
  compare,     ///< With a flag, of a value with itself.
  conjunction,
  either,
  equivalent,
  one_of,
  iterated,
  proven_by,
  weight,
  weighted_mean,

  // With three.
  select,  ///< The values if true and if false, and the condition.
  spread,
};

/// What some operations have besides operands.
struct Parameters {
  std::array<double, 2> numbers{};
  std::array<std::uint64_t, 2> counts{};
  std::array<bool, 2> flags{};
  Order order{};
};

struct Node {
  Kind kind;
  std::uint8_t operation = 0;
  Format format = Format::f64;
  Grade grade = Grade::full;
  std::array<Id, 3> operands{};
  std::uint32_t parameters = 0;

  bool operator==(const Node&) const = default;

  bool is_leaf() const { return kind <= Kind::estimate; }
  std::span<const Id> used() const {
    return std::span(operands).first(is_leaf()             ? 0
                                     : kind < Kind::binary ? 1
                                     : kind < Kind::select ? 2
                                                           : 3);
  }
  /// Its operands stand for other elements than the one at hand, so no part of their box holds
  /// them.
  bool summarises() const {
    return kind == Kind::repeat || kind == Kind::one_of || kind == Kind::iterated;
  }
  Target target() const { return {format, false, Rounding::nearest, grade}; }
};

struct Graph {
  const Setting* setting;
  std::span<const Parameters> parameters{};
  std::vector<Node> nodes{};
  std::vector<Value> values{};  ///< One for each node.
  std::uint64_t work = 0;       ///< So far, in the time of one simple rule.
};

/// The value of a node, from those of its operands. `nesting` counts the choices that ask for it.
Step step_of(Graph& graph, Id id, std::size_t nesting = 0);

/// In choices.cpp.
Value selected(Graph& graph, Id id, std::size_t nesting);

}  // namespace errbound::detail::range
