#pragma once

// One step of a proof. A state has a plane for each part of a ball: every execution's value is
// within [centre + low - down, centre + low + up], and so is whatever it becomes if it is rounded
// later. If both offsets are zero, the centre is a value of the operations' format.

#include <cstddef>
#include <span>

#include "rules/operations.hpp"
#include "tensor/sweep/allowances.hpp"
#include "tensor/sweep/layout.hpp"

namespace errbound::detail::sweep {

namespace plane {
inline constexpr std::ptrdiff_t centre = 0;
inline constexpr std::ptrdiff_t up = 1;
inline constexpr std::ptrdiff_t down = 2;
inline constexpr std::ptrdiff_t low = 3;  ///< Only in f64.
}  // namespace plane

/// What a step met.
struct Seen {
  bool may_leave_scope = false;  ///< As by an overflow. Then the new state means nothing.
  std::size_t most_terms = 0;    ///< In one sum, and not exactly zero.
};

/// A weight of a stencil that is not zero.
struct Tap {
  std::ptrdiff_t offset = 0;
  double weight = 0;
  bool is_power_of_two = false;
};

/// A positive constant that a device computes, as a ball.
struct Factor {
  double centre = 0;
  double low = 0;
  double up = 0;
  double down = 0;
};

/// The same for each kind of cell.
struct Factors {
  void set(std::size_t kind, const Factor& factor) {
    centre[kind] = factor.centre;
    low[kind] = factor.low;
    up[kind] = factor.up;
    down[kind] = factor.down;
  }

  ByKind<double> centre{};
  ByKind<double> low{};
  ByKind<double> up{};
  ByKind<double> down{};
};

/// The kind of a free cell is kind::computed plus the number of its neighbours that conduct.
inline constexpr std::size_t heat_kinds = kind::count - kind::computed;

struct HeatFactors {
  std::ptrdiff_t width = 0;
  Factor inner;
  Factor outer;
  bool outer_is_power_of_two = false;  ///< In every execution.
  /// By which a device multiplies, before it rounds.
  Factors reciprocals{};
  /// With the same centres: a quotient over its dividend, if the device divides approximately.
  Factors quotients{};
  /// One factor for both ways to divide, if a rounding of at least half a unit is added to it.
  Factors either_way{};
  double excess = 1;  ///< No factor is more than this times its centre.
  FunctionError quotient_error{};
  /// The limit holds for dividends of these sizes, and for zero.
  double least_dividend = 0;
  double largest_dividend = 0;
};

Seen bound_stencil_step(const Allowances& allowed, std::span<const Tap> taps,
                        const Slice<double>& slice);
Seen bound_heat_step(const Allowances& allowed, const HeatFactors& factors,
                     const Slice<double>& slice);
/// Takes the cells that a step has written through the narrower memory.
Seen bound_store(const Allowances& allowed, const Slice<double>& slice);

}  // namespace errbound::detail::sweep
