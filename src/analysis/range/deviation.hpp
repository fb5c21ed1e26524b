#pragma once

// Error bounds that hold for every input in a range. `Bounded` cannot give them: on a range, its
// set encloses the values, and not their distance from the true ones. docs/tables.md has the
// proofs.

#include <cstdint>
#include <limits>
#include <optional>
#include <span>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/number/session.hpp>

#include "number/setting.hpp"

namespace errbound::detail {

/// Finite, with lo <= hi.
struct InputRange {
  double lo = 0;
  double hi = 0;
};

/// What holds for a true value t and its computed value c, for every input in the ranges and in
/// every allowed execution. As in `Bounded`, c also stands for what a later rounding makes of it.
struct Deviation {
  double least = 0;  ///< least <= |t| <= most
  double most = 0;
  int sign = 0;         ///< 1 if t >= 0, -1 if t <= 0, and 0 if it may be either.
  double largest = 0;   ///< |c - t| <= largest. It is infinite if there is no bound.
  double relative = 0;  ///< |c - t| <= relative |t| + absolute
  double absolute = 0;
  std::optional<Format> exact_in{};  ///< c is a value of this format, and cannot be kept wider.
  double flushed_below = 0;          ///< The bounds already allow for a flush below this size.
  /// |c| <= ceiling. It can say more than `most` and `largest`, since a flush never enlarges.
  double ceiling = std::numeric_limits<double>::infinity();

  bool is_bounded() const { return largest < std::numeric_limits<double>::infinity(); }
  /// At least |c|.
  double reach() const;
};

/// One value or the other.
Deviation either_deviation(const Deviation& a, const Deviation& b);

struct AlikeTerms {
  Deviation each;
  std::uint64_t count = 1;
};

/// The operations of one arithmetic. They need the default floating-point environment.
class DeviationRules {
 public:
  DeviationRules(const Arithmetic& arithmetic, Formats declared);

  /// Any value of the storage format in the range, whose ends are first rounded outward.
  Deviation input(InputRange range) const;
  Deviation product(const Deviation& a, const Deviation& b) const;
  /// In the declared order. Throws Error if no sum of that size has it.
  Deviation sum(std::span<const AlikeTerms> terms) const;
  /// It may run on tensor cores.
  Deviation dot(const Deviation& a, const Deviation& b, std::uint64_t terms) const;
  /// Written to memory in the storage format, and loaded again.
  Deviation stored(const Deviation& x) const;
  Deviation output(const Deviation& x) const;

 private:
  Deviation moved(const Deviation& x, Format from, Format to) const;
  Deviation loaded(const Deviation& x) const;
  Deviation factor(const Deviation& x, Format format) const;
  Deviation multiplied(const Deviation& a, const Deviation& b) const;
  double charge(double mass, std::uint64_t count) const;
  double charge_in_blocks(double mass, std::uint64_t count, double lifted) const;

  Context context_;
  Model model_ = context_.model;
  Format output_;
};

}  // namespace errbound::detail
