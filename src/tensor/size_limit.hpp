#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include <errbound/tensor/shapes.hpp>

namespace errbound::detail {

/// No tensor is larger, so that sums of offsets stay short of `outside`.
inline constexpr std::int64_t most_elements = std::int64_t{1} << 55;

inline bool is_too_large(const Shape& shape) {
  std::size_t room = most_elements;
  for (const std::size_t extent : shape) room /= std::max<std::size_t>(extent, 1);
  return room == 0;
}

}  // namespace errbound::detail
