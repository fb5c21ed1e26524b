#pragma once

// What a kernel does in each step, and the ways to take a grid through it.

#include <array>
#include <cstddef>
#include <functional>
#include <optional>
#include <vector>

#include "rules/operations.hpp"
#include "tensor/sweep/allowances.hpp"
#include "tensor/sweep/layout.hpp"
#include "tensor/sweep/stretch.hpp"

namespace errbound::detail::sweep {

/// A positive constant that a device may have to compute, as a ball.
struct Factor {
  double centre = 0;
  double low = 0;
  double up = 0;
  double down = 0;
};

/// A weight that is not zero.
struct Tap {
  std::ptrdiff_t offset = 0;
  Factor size;
  bool is_negative = false;
};

/// One for each number of hidden neighbours.
template <class Value>
using ByKind = std::array<Value, 5>;

/// The division of a sum by the total of its weights, and a clamp to [0, 1].
struct Mean {
  /// By which a device multiplies, before it rounds.
  ByKind<Factor> reciprocals{};
  /// With the same centres: a quotient over its dividend, if the device divides approximately.
  ByKind<Factor> quotients{};
  /// One factor for both ways to divide, if a rounding of at least half a unit is added to it.
  ByKind<Factor> either_way{};
  double excess = 1;  ///< No factor is more than this times its centre.
  FunctionError error{};
  double least_dividend = 0;  ///< The limit holds from this size on, and for zero.
};

/// The constants of one simulated run, which are values of the operations' format.
struct RunConstants {
  std::vector<Tap> taps;
  ByKind<double> reciprocals{};
};

/// A computed cell becomes a weighted sum of its neighbours. Only a mean may have weights with
/// offsets, and none of them is negative.
struct Scheme {
  Layout layout;
  Allowances allowed;
  std::vector<Tap> taps;
  std::optional<Mean> mean{};
  /// Holds every value that a step computes.
  Set<double> results{-infinity, infinity};

  // For the band.
  std::function<RunConstants(std::size_t run)> constants_of{};
  /// In each step, of the errors that no run carries out. It is relative, and in epsilons squared.
  double variance = 0;
  double gain = 1;  ///< By which a step may enlarge a cell's error.
};

/// As in sample_chains.hpp, 1/24 of a squared gap. On average that is half a squared epsilon.
inline constexpr double variance_of_addition = 1.0 / 48;

/// A proof's state has a plane for each part of a ball: every execution's value is within
/// [centre + low - down, centre + low + up], and so is whatever it becomes if it is rounded later.
/// If both offsets are zero, the centre is a value of the operations' format.
namespace plane {
inline constexpr std::size_t centre = 0;
inline constexpr std::size_t up = 1;
inline constexpr std::size_t down = 2;
inline constexpr std::size_t low = 3;  ///< Only in f64.
}  // namespace plane

/// What a step of a proof met.
struct Seen {
  bool may_leave_scope = false;  ///< As by an overflow. Then the new state means nothing.
  std::size_t most_terms = 0;    ///< In one sum, and not exactly zero.
};

Seen bound_step(const Scheme& scheme, const Slice<double>& slice);

/// Gives proven bounds their typical band.
void add_band(const Setting& setting, const Stretch& stretch, const Scheme& scheme, Output& output);

struct Swept {
  Gathered gathered;
  std::size_t most_terms = 0;  ///< See Seen.
};

/// Nothing if a value is not finite, or may overflow.
std::optional<Swept> swept(const Job& job, const Stretch& stretch, const Scheme& scheme);

}  // namespace errbound::detail::sweep
