#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include <errbound/verify/prose.hpp>

namespace errbound {

/// The extents of a row-major array. A single number has none.
using Shape = std::vector<std::size_t>;

ERRBOUND_LEAN inline std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return count;
}

namespace detail {

/// "one number", "12 elements" or "3 by 4 elements".
ERRBOUND_LEAN inline void write_shape(Prose text, const Shape& shape) {
  if (element_count(shape) == 1) {
    text << "one number";
    return;
  }
  for (std::size_t i = 0; i < shape.size(); ++i) text << (i == 0 ? "" : " by ") << shape[i];
  text << " elements";
}

inline std::string describe(const Shape& shape) { return written(write_shape, shape); }

/// Drops the extents of 1, so that a row, a column and a vector are alike.
ERRBOUND_LEAN inline Shape squeezed(Shape shape) {
  std::erase(shape, std::size_t{1});
  return shape;
}

}  // namespace detail
}  // namespace errbound
