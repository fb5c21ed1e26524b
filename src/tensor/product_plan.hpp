#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "tensor/chains.hpp"
#include "tensor/operations.hpp"

namespace errbound::detail::tuned {

/// What all the threads of a matrix product share.
struct ProductPlan {
  Products products;
  Factors factors;
  std::optional<Looseness> looseness;
  std::uint64_t depth = 0;
  Accumulators accumulators{};
  std::size_t height = 1;  ///< Of a tile.
  std::size_t width = 1;   ///< Of a panel.
  /// Whether each column of the right factors has a pattern: 1, -1, or 0 until it is known.
  std::shared_ptr<std::vector<std::atomic<std::int8_t>>> patterns{};
};

}  // namespace errbound::detail::tuned
