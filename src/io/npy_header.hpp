#pragma once

#include <bit>
#include <string>
#include <string_view>

#include <errbound/verify/shape.hpp>

namespace errbound::detail {

inline constexpr std::string_view npy_magic = "\x93NUMPY";

struct NpyHeader {
  std::string_view type;  ///< Without its byte order, such as "f4".
  std::endian byte_order = std::endian::native;
  bool fortran_order = false;
  Shape shape;
};

/// Removes everything before the data from `bytes`, and returns what it says.
NpyHeader take_npy_header(const std::string& origin, std::string_view& bytes);

}  // namespace errbound::detail
