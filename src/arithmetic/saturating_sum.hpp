#pragma once

#include <algorithm>
#include <cstdint>

namespace errbound::detail {

/// A count of terms stops at the largest integer, which stands for any number of them.
constexpr std::uint64_t saturating_sum(std::uint64_t a, std::uint64_t b) {
  return a + std::min(b, ~a);
}

}  // namespace errbound::detail
