#pragma once

#include <string>
#include <variant>

#include "cli/stored_numbers.hpp"
#include "io/saved/layout.hpp"

namespace errbound::cli {

/// Of an array's values in this format, under this shape. A mapped array is not copied.
inline InputDigest digest_of(const std::string& name, const Array& array, const Shape& shape,
                             Format format) {
  using detail::digest_input;
  using errbound::digest_input;
  return std::visit([&](auto values) { return digest_input(name, values, shape, format); },
                    StoredNumbers(array, format).values());
}

}  // namespace errbound::cli
