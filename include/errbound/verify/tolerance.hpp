#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/arithmetic/format.hpp>
#include <errbound/verify/band.hpp>
#include <errbound/verify/bits.hpp>
#include <errbound/verify/environment.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound {

/// The proven bound of one element: every allowed execution gives a value in [lo, hi], or NaN if
/// `may_be_nan`. An infinite end admits that infinity. If only NaN is possible, lo > hi.
struct Bound {
  double reference = 0;  ///< The real-number result, rounded to a double.
  double lo = 0;
  double hi = 0;
  bool may_be_nan = false;
};

/// How far something that the bounds leave out may move each element, such as digits that the
/// inputs lost. It is an estimate. A rejection that it explains is `inconclusive`.
struct Leeway {
  std::vector<double> reaches{};  ///< As many as the output has bounds, or none.
  std::string note{};             ///< What it stands for, and how to settle the matter.
};

/// The bounds of one output of a kernel.
struct Output {
  std::string name;
  Shape shape;
  Format format = Format::f32;
  /// One for each element in row-major order, or a single one that all the elements share.
  std::vector<Bound> bounds;
  /// Why some bounds are infinite or admit NaN.
  std::vector<std::string> notes;
  /// Statistical, unlike the bounds.
  TypicalBand typical{};
  Leeway leeway{};

  std::size_t size() const { return element_count(shape); }
  const Bound& operator[](std::size_t index) const {
    return bounds[bounds.size() == 1 ? 0 : index];
  }
};

/// The longest sum that may be added in any order.
struct UnorderedSum {
  std::uint64_t terms = 0;
  /// For each output, the tolerance of 90% of its elements if every such sum were a balanced tree.
  /// It is empty unless the proven bound is too wide to be of use.
  std::vector<double> tolerances_as_tree{};
};

/// What `analyze` finds out about a kernel on given inputs.
struct Tolerance {  // NOLINT(bugprone-exception-escape): moving vectors does not throw
  std::vector<Output> outputs;
  /// The arithmetic assumed, in words.
  std::string arithmetic;
  /// Allowed executions could take different branches, and the bounds cover only some of the paths.
  bool undecided_branch = false;
  /// What the reader of a `fail` should know about the arithmetic.
  std::vector<std::string> caveats;
  /// What else it takes to have the long sums bounded as trees.
  std::vector<std::string> advice;
  UnorderedSum unordered_sum{};
  /// If tuned operations gave it, the terms that scalars would have taken. It is not saved.
  std::uint64_t tuned_terms = 0;
};

namespace detail {

/// A kernel's returned value has no name of its own.
inline bool is_unnamed(const Output& output) { return std::string_view(output.name) == "result"; }

/// Whether only one result is possible.
inline bool is_exact(const Bound& bound) {
  const auto lo = Bits(bound.lo).rank();
  const auto hi = Bits(bound.hi).rank();
  return bound.may_be_nan ? lo > hi : lo == hi;
}

inline Bits leeway_of(const Output& output, std::size_t index) {
  const std::vector<double>& reaches = output.leeway.reaches;
  return reaches.empty() ? Bits(0.0) : Bits(reaches[reaches.size() == 1 ? 0 : index]);
}

/// The distance from the reference to the farther end of the bound.
ERRBOUND_LEAN inline Bits reach_of(const Bound& bound) {
  const Bits lo(bound.lo);
  const Bits hi(bound.hi);
  if (lo.rank() >= hi.rank()) return Bits(0.0);
  if (!lo.is_finite() || !hi.is_finite()) return Bits::infinity();
  if (!Bits(bound.reference).is_finite()) return Bits(bound.hi - bound.lo);
  const Bits up(bound.hi - bound.reference);
  const Bits down(bound.reference - bound.lo);
  return Bits::from_rank(std::max(up.rank(), down.rank()));
}

}  // namespace detail

/// The distance from the reference to the farther end of the bound; 0 for an exact element.
inline double half_width(const Bound& bound) {
  const detail::DefaultEnvironment environment;
  volatile double width = detail::reach_of(bound).value();  // Computed before the scope ends.
  return width;
}

}  // namespace errbound
