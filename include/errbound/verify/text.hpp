#pragma once

#include <cstddef>
#include <string>

#include <errbound/verify/prose.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound::detail {

/// "[7" or "[2, 1": the first `axes` coordinates of a flat row-major index.
ERRBOUND_LEAN inline void write_coordinates(Prose text, const Shape& shape, std::size_t axes,
                                            std::size_t index) {
  for (std::size_t axis = 0; axis < axes; ++axis) {
    std::size_t place = index;
    for (std::size_t later = axis + 1; later < shape.size(); ++later) place /= shape[later];
    text << (axis == 0 ? "[" : ", ") << place % shape[axis];
  }
}

/// "dot", "x[7]" or "state[2, 1]", for a flat row-major index.
ERRBOUND_LEAN inline void write_element(Prose text, const std::string& output, const Shape& shape,
                                        std::size_t index) {
  write_coordinates(text << output, shape, shape.size(), index);
  if (!shape.empty()) text << "]";
}

inline std::string element_text(const std::string& output, const Shape& shape, std::size_t index) {
  return written(write_element, output, shape, index);
}

inline std::string number_text(const double& value, int digits = 0) {
  std::string text;
  Prose(text) << Figure{value, digits};
  return text;
}

inline std::string count_text(std::size_t count, const std::string& noun) {
  std::string text;
  Prose(text) << Counted{count, noun.c_str()};
  return text;
}

}  // namespace errbound::detail
