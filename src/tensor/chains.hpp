#pragma once

// What the band needs to know of a declared order, and when it looks for resonance.

#include <bit>
#include <cstddef>
#include <cstdint>
#include <span>

#include <errbound/arithmetic/order.hpp>

#include "rules/resonance.hpp"

namespace errbound::detail::tuned {

/// Strided accumulators, a tree in each group of them, and then the groups and a tail in any order.
struct Accumulators {
  std::size_t groups = 1;
  std::size_t width = 1;
  std::size_t tail = 0;

  std::size_t count() const { return groups * width; }
  /// The terms of a chain that errs as their joining does; 0 for one accumulator. A tree's level
  /// and a term of the tail meet the largest gap, which counts double.
  double joined() const {
    return count() == 1 ? 0
                        : static_cast<double>(groups + 2 * (std::bit_width(width - 1) + tail + 1));
  }
};

/// With under two terms to an accumulator, only their depth counts.
inline Accumulators accumulators_of(Order order, std::uint64_t terms, bool on_cores) {
  const bool is_grid = order.kind() == Order::Kind::grid;
  if ((!is_grid && order.kind() != Order::Kind::lanes) || on_cores) return {};
  const Accumulators own{order.count(), is_grid ? order.width() : 1,
                         is_grid ? 0 : terms % order.count()};
  return own.groups <= terms / 2 / own.width ? own : Accumulators{};
}

/// A search costs more than all the rest, so in a large tensor a sample of the rows stands for
/// those that follow, until one resonates.
class ResonanceSearch {
 public:
  /// Of a longer row, the middle ones are searched.
  static constexpr std::size_t most_terms = std::size_t{1} << 18;

  ResonanceSearch(std::size_t length, std::size_t size)
      : period_(size <= 16 * most_terms ? 1
                                        : std::clamp<std::size_t>(period_terms / length, 1, 16)) {}

  bool is_due(std::size_t row) const { return row % period_ == 0 || has_found_; }

  Resonance in(const Model& model, std::span<const double> terms, double growth = 1) {
    const Resonance found = resonance_of(model, terms, growth);
    has_found_ = found.is_beyond_chance;
    return found;
  }

  /// A thread's share of rows must be a multiple of this, so that results do not depend on threads.
  std::size_t period() const { return period_; }

 private:
  static constexpr std::size_t period_terms = std::size_t{1} << 20;

  std::size_t period_;
  bool has_found_ = false;
};

}  // namespace errbound::detail::tuned
