#pragma once

// What a profile allows in one step, as the numbers that the vectors need. Sizes are in the units
// of the state, which is the real one times `scale`.

#include <cstddef>
#include <cstdint>
#include <optional>

#include "number/setting.hpp"

namespace errbound::detail::sweep {

/// Outweighs the rounding of seven of the host's operations, its own product among them.
inline constexpr double padding = 1 + 0x1p-50;

/// The values of a format, and how results reach them.
struct Lattice {
  Lattice(const Model& model, double scale);

  double epsilon;
  double least_gap;
  double least_normal;
  double share;        ///< Of a gap, by which a rounding may err.
  double flush_below;  ///< With room for the host's rounding of what is compared with it.
  double largest;      ///< Likewise.
  bool directed;
  bool may_truncate;

  double unit() const { return epsilon * share; }
  double tiny() const { return least_gap * share; }
};

struct Allowances {
  /// For sums of up to `terms` products, whose weights total `gain` in size. Nothing if the
  /// arithmetic is out of scope.
  static std::optional<Allowances> of(const Setting& setting, std::size_t terms,
                                      std::uint64_t depth, double gain);

  /// In f64 a centre is two doubles, and the scale keeps the host clear of its own subnormals.
  bool is_wide;
  double scale;
  Lattice operations;
  std::optional<Lattice> memory{};  ///< If it is narrower.

  double inner_depth = 0;  ///< The most additions that a term meets before the last.
  double growth = 0;       ///< By which all roundings of a step may enlarge a size.
  double sum_flush = 0;
  double floor = 0;  ///< All that underflow and flushing may do to a sum of products.
  /// Above this size, the floor is lost beside the roundings.
  double ordinary_size = 0;
  double largest_sum = 0;  ///< Beyond this, a step is out of scope.

  double host_error = 0;    ///< Of a centre, over the total size of its terms.
  double host_padding = 0;  ///< For a sum of offsets.
  double negligible = 0;    ///< Far below any gap, and far above the host's underflows.
};

}  // namespace errbound::detail::sweep
