#pragma once

#include <cstdint>

#include <errbound/arithmetic/operation.hpp>

namespace errbound::detail {

/// Whether a value may be NaN, and the reasons why it may not be finite.
using Flags = std::uint32_t;

namespace flag {

inline constexpr Flags nan = 1U << 0;
inline constexpr Flags input_not_finite = 1U << 1;
inline constexpr Flags overflow = 1U << 2;
inline constexpr Flags division_by_zero = 1U << 3;
inline constexpr Flags domain = 1U << 4;
inline constexpr Flags finite_assumed = 1U << 5;
inline constexpr Flags unwritten = 1U << 6;
inline constexpr Flags directed_function = 1U << 7;
inline constexpr Flags sum_too_long = 1U << 8;

/// Two of the remaining bits, which no other operation has both of.
constexpr Flags no_limit(Operation operation) {
  const auto index = static_cast<unsigned>(operation);
  return 1U << (9 + index % 11) | 1U << (20 + index % 12);
}
static_assert(operations.size() <= std::size_t{11} * 12);

}  // namespace flag
}  // namespace errbound::detail
