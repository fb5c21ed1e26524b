#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "io/binary_array.hpp"
#include "io/input_file.hpp"

namespace errbound::detail {

bool is_npy(std::string_view start);

struct NpyContents {
  BinaryLayout layout;
  std::size_t data_offset = 0;
};

/// What the start of a .npy file says. Throws Error unless that fills `file_size` exactly.
NpyContents npy_contents(const std::string& origin, std::string_view start,
                         std::uint64_t file_size);

StoredArray read_npy(InputFile& file);

}  // namespace errbound::detail
