#pragma once

// The number type of `worst_case`. Its operations are recorded, and the library bounds the record.

#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/number/values.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound::detail {

struct ERRBOUND_API Recorded {
  std::uint32_t node = 0;
  std::uint32_t recording = 0;
  Format held = Format::f64;  ///< As in Enclosure.
};

/// The ranges of an input's elements.
struct Box {
  Shape shape;
  std::vector<Ends> ranges;  ///< One for each element, or one for all.
  std::string name{};
  std::optional<Format> format{};  ///< By default, that in which the analysis stores its inputs.
};

/// Of a norm.
struct Row {
  std::uint64_t size;
  bool subtracts_mean;
  bool covers_welford;
};

/// What only this type has. docs/proofs/ranges.md has the claims in full.
struct ERRBOUND_API RangeRules {
  using S = State<Recorded>;

  /// The box must be one of the running analysis.
  static S input(Target target, const Box& box, std::size_t element);
  /// Whether a tensor of this size is to be one value, which stands for each of its elements.
  static bool summarises(std::size_t size, bool has_ranges);
  /// Any element of a box.
  static S any_input(Target target, const Box& box);
  /// Any value of the format between the ends.
  static S any_between(Target target, Format format, Ends ends);

  /// Either value, with its own real one, and at any input of the box.
  static S one_of(Target target, const S& a, const S& b);
  /// What becomes of `after` if the operations from `before` to it are repeated so many more times.
  static S iterated(Target target, const S& before, const S& after, std::uint64_t times);
  /// x, whose real value is known to lie between the ends.
  static S within(Target target, const S& x, Ends ends);
  /// A run computes `formula`. `proof` has the same real value, and bounds every other way to it.
  static S proven_by(Target target, const S& formula, const S& proof);

  /// exp(x - largest), by any algorithm of the family.
  static S weight(Target target, const S& x, const S& largest, Stages stages, bool at_any_scale);
  /// A weighted mean of values up to `largest` in size, from the same mean of that size.
  static S weighted_mean(Target target, const S& of_largest, const S& largest);
  /// Of a row whose elements x stands for.
  static S welford_mean(Target target, const S& x, std::uint64_t size);
  /// The variance of such a row, plus eps.
  static S spread(Target target, const S& x, const S& centred, const S& eps, Row row);

  /// For an operation that a theorem bounds: the most that the real value and its error reach.
  struct Sizes {
    double real;
    double error;
  };
  static Sizes sizes_of(Target target, const S& x);
  /// An infinite error counts as an overflow.
  static S estimate(Target target, Sizes sizes);
};

}  // namespace errbound::detail
