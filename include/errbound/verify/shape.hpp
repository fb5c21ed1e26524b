#pragma once

#include <cstddef>
#include <string>
#include <vector>

namespace errbound {

/// The extents of a row-major array. A single number has none.
using Shape = std::vector<std::size_t>;

inline std::size_t element_count(const Shape& shape) {
  std::size_t count = 1;
  for (const std::size_t extent : shape) count *= extent;
  return count;
}

namespace detail {

/// "one number", "12 elements" or "3 by 4 elements".
inline std::string describe(const Shape& shape) {
  if (element_count(shape) == 1) return "one number";
  std::string text;
  for (const std::size_t extent : shape) {
    text += (text.empty() ? "" : " by ") + std::to_string(extent);
  }
  return text + " elements";
}

/// Drops the extents of 1, so that a row, a column and a vector are alike.
inline Shape squeezed(Shape shape) {
  std::erase(shape, std::size_t{1});
  return shape;
}

}  // namespace detail
}  // namespace errbound
