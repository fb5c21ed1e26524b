#pragma once

#include <array>
#include <charconv>
#include <cstddef>
#include <string>

#include <errbound/verify/bits.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound::detail {

/// A number to `digits` significant digits or, by default, to as many as tell it from all others.
inline std::string number_text(const double& value, int digits = 0) {
  const Bits bits(value);
  if (bits.is_nan()) return "nan";
  if (!bits.is_finite()) return bits.rank() < 0 ? "-inf" : "inf";
  std::array<char, 32> text{};
  char* const end = text.data() + text.size();
  const auto written =
      digits == 0 ? std::to_chars(text.data(), end, value)
                  : std::to_chars(text.data(), end, value, std::chars_format::general, digits);
  return {text.data(), written.ptr};
}

/// "dot", "x[7]" or "state[2, 1]", for a flat row-major index.
inline std::string element_text(const std::string& output, const Shape& shape, std::size_t index) {
  if (shape.empty()) return output;
  std::string place = "]";
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    place.insert(0, (axis == 0 ? "[" : ", ") + std::to_string(index % shape[axis]));
    index /= shape[axis];
  }
  return output + place;
}

inline std::string count_text(std::size_t count, const std::string& noun) {
  return std::to_string(count) + " " + noun + (count == 1 ? "" : "s");
}

}  // namespace errbound::detail
