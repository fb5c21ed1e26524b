#pragma once

#include <optional>
#include <string_view>

#include "io/binary_array.hpp"
#include "io/input_file.hpp"

namespace errbound::detail {

/// The layout that "f32:3x4" or "f64:3x4:column-major:big-endian" states. Nothing if the text does
/// not start with a type and a colon; throws Error if the rest is malformed.
std::optional<BinaryLayout> parse_raw_layout(const std::string& origin, std::string_view text);

/// Throws Error unless the layout fills the file exactly.
StoredArray read_raw(InputFile& file, const BinaryLayout& layout);

}  // namespace errbound::detail
