#pragma once

// Error bounds that hold for every input in a range. `Bounded` cannot give them: on a range, its
// set encloses the values, and not their distance from the true ones. docs/tables.md has the
// proofs.

#include <cstdint>
#include <limits>
#include <optional>
#include <vector>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/number/session.hpp>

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

/// The built-in kernels that have a proof. `dot` is also each element of a matrix product, and
/// `stencil` is for a grid of any size.
enum class RangeForm : std::uint8_t { sum, scan, dot, stencil };

struct RangeKernel {
  RangeForm form;
  std::uint64_t size;  ///< The terms, or the steps of a stencil.
  InputRange x;
  InputRange y{};                 ///< The other factors of a dot product.
  std::vector<double> weights{};  ///< Of a stencil: finite values of the storage format.
};

/// It holds for every element of the result, as it is stored, and for any batch.
ERRBOUND_API Deviation deviation_in_range(const Arithmetic& arithmetic, Formats declared,
                                          const RangeKernel& kernel);

}  // namespace errbound::detail
