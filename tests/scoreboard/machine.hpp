#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string_view>

#include <errbound/arithmetic/format.hpp>

#include "scoreboard/bug.hpp"

namespace errbound::scoreboard {

/// The right ways to write a loop.
enum class Style : std::uint8_t { lanes, serial, fused, blocked, pairwise, online, merged };

inline std::string_view name(Style style) {
  constexpr std::array names{"loop, 8 lanes",  "loop, serial", "loop, fused",       "loop, blocked",
                             "loop, pairwise", "loop, online", "loop, merged parts"};
  return names.at(static_cast<std::size_t>(style));
}

inline constexpr std::size_t lane_count = 8;
inline constexpr std::size_t block_length = 64;

template <std::floating_point F>
struct Strided {
  const F* first;
  std::size_t stride = 1;

  F operator[](std::size_t i) const { return first[i * stride]; }
};

/// The operations that the plain loops share: in F, in one style, and with at most one bug.
template <std::floating_point F>
class Machine {
 public:
  /// `storage` is the format in which values pass between steps, if that is narrower than F.
  Machine(Style style, Bug bug, std::optional<Format> storage = {});

  Style style() const { return style_; }
  bool has(Bug bug) const { return bug_ == bug; }
  /// The same, without any bug that loses or doubles terms.
  Machine keeping_all_terms() const;

  F dot(Strided<F> a, Strided<F> b, std::size_t size);
  F sum(const F* terms, std::size_t size);
  /// One addition to an accumulator.
  F add(F total, F term) const;
  F operand(F x) const;
  F stored(F x) const;
  F exp(F x) const;
  F rsqrt(F x) const;
  F divide(F x, F y) const;
  F coefficient(F x) const { return has(Bug::wrong_coefficient) ? x * F(1.001) : x; }
  /// The divisor of a mean.
  F population(std::size_t size) const;
  std::size_t steps(std::size_t wanted) const;

 private:
  /// The terms from `first` up to `last`.
  struct Stretch {
    std::size_t first = 0;
    std::size_t last = 0;
  };

  struct Terms {
    Strided<F> a;
    Strided<F> b;
    Stretch lost;
  };

  Stretch lost_terms(std::size_t size);
  F add_term(F total, const Terms& terms, std::size_t i) const;
  F serial(const Terms& terms, Stretch stretch, F total = 0) const;
  F in_lanes(const Terms& terms, std::size_t size) const;
  F in_blocks(const Terms& terms, std::size_t size) const;
  F in_pairs(const Terms& terms, Stretch stretch) const;

  Style style_;
  Bug bug_;
  std::optional<Format> storage_;
  std::optional<Format> operands_;
  std::optional<Format> accumulator_;
  bool lost_an_update_ = false;
};

}  // namespace errbound::scoreboard
