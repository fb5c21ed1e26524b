#pragma once

#include <bit>
#include <cstdint>

namespace errbound::detail {

/// The top bits of a product with this are a quick hash.
inline constexpr std::uint64_t golden_ratio = 0x9e37'79b9'7f4a'7c15;

/// Stirs a number into a hash, so that each bit of either affects all bits of the result.
constexpr std::uint64_t mixed(std::uint64_t hash, std::uint64_t more) {
  hash = (hash + golden_ratio) * golden_ratio + more;
  for (int round = 0; round < 2; ++round) hash = (hash ^ (hash >> 32)) * golden_ratio;
  return hash ^ (hash >> 29);
}

constexpr std::uint64_t hash_of(double x) { return std::bit_cast<std::uint64_t>(x); }

}  // namespace errbound::detail
