#include <algorithm>
#include <array>
#include <bit>
#include <cstring>
#include <utility>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/error.hpp>

#include "io/binary_elements.hpp"
#include "io/npy_header.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

void require_size(const std::string& origin, const Shape& shape, std::size_t element_bytes,
                  std::size_t data_bytes) {
  if (std::find(shape.begin(), shape.end(), 0) != shape.end()) {
    throw Error(origin + ", header: the array is empty");
  }
  // Dividing cannot overflow, whatever the header claims.
  std::size_t room = data_bytes / element_bytes;
  for (const std::size_t extent : shape) room /= extent;
  if (room == 0) {
    std::string extents;
    for (const std::size_t extent : shape) extents += std::to_string(extent) + " x ";
    throw Error(origin + ", header: the file is truncated: the shape needs " + extents +
                counted(element_bytes, "byte") + ", but only " + std::to_string(data_bytes) +
                " follow");
  }
  const std::size_t extra = data_bytes - element_count(shape) * element_bytes;
  if (extra > 0) {
    throw Error(origin + ", after the data: " + counted(extra, "byte") +
                " more than the header describes; a file must hold one array");
  }
}

/// Where the element with this row-major index lies in Fortran order.
std::size_t fortran_position(const Shape& shape, std::size_t index) {
  std::size_t position = 0;
  for (std::size_t axis = shape.size(); axis-- > 0;) {
    position = position * shape[axis] + index % shape[axis];
    index /= shape[axis];
  }
  return position;
}

template <class T>
concept NpyElement = BinaryNumber<T> || std::same_as<T, Float16>;

template <NpyElement Stored>
Stored element_at(std::string_view data, std::size_t position, std::endian byte_order) {
  if constexpr (std::same_as<Stored, bool>) {
    return data[position] != 0;
  } else {
    std::array<char, sizeof(Stored)> bytes{};
    std::memcpy(bytes.data(), data.data() + position * bytes.size(), bytes.size());
    if (byte_order != std::endian::native) std::reverse(bytes.begin(), bytes.end());
    return std::bit_cast<Stored>(bytes);
  }
}

template <NpyElement Stored, BinaryNumber Kept>
Array load(const std::string& origin, const NpyHeader& header, std::string_view data) {
  require_size(origin, header.shape, sizeof(Stored), data.size());
  std::vector<Kept> values(element_count(header.shape));
  if (std::same_as<Stored, Kept> && !header.fortran_order &&
      header.byte_order == std::endian::native) {
    std::memcpy(values.data(), data.data(), data.size());
  } else {
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::size_t position = header.fortran_order ? fortran_position(header.shape, i) : i;
      values[i] = Kept{element_at<Stored>(data, position, header.byte_order)};
    }
  }
  FileType type;
  if constexpr (StorageType<Stored>) {
    type.format = format_of<Stored>;
  } else if constexpr (!std::same_as<Stored, bool>) {
    type.integer_bits = 8 * sizeof(Stored);
  }
  return {origin, header.shape,
          std::make_shared<BinaryElements<Kept>>(origin, header.shape, std::move(values), type)};
}

std::string why_unsupported(std::string_view type) {
  if (type.starts_with('O')) return "pickled objects are not read; save an array of numbers";
  if (type.starts_with('c')) return "complex numbers are not supported; save each part by itself";
  if (type.starts_with('V')) return "raw bytes are not read; save bf16 or fp8 data as float32";
  return "the type " + quote(type) +
         " is not supported, only float16, float32, float64, integers and bool";
}

}  // namespace

bool is_npy(std::string_view bytes) { return bytes.starts_with(npy_magic); }

Array parse_npy(const std::string& origin, std::string_view bytes) {
  const NpyHeader header = take_npy_header(origin, bytes);
  const std::string_view type = header.type;
  if (type == "f2") return load<Float16, float>(origin, header, bytes);
  if (type == "f4") return load<float, float>(origin, header, bytes);
  if (type == "f8") return load<double, double>(origin, header, bytes);
  if (type == "i1") return load<std::int8_t, std::int64_t>(origin, header, bytes);
  if (type == "i2") return load<std::int16_t, std::int64_t>(origin, header, bytes);
  if (type == "i4") return load<std::int32_t, std::int64_t>(origin, header, bytes);
  if (type == "i8") return load<std::int64_t, std::int64_t>(origin, header, bytes);
  if (type == "b1") return load<bool, std::int64_t>(origin, header, bytes);
  if (type == "u1") return load<std::uint8_t, std::int64_t>(origin, header, bytes);
  if (type == "u2") return load<std::uint16_t, std::int64_t>(origin, header, bytes);
  if (type == "u4") return load<std::uint32_t, std::int64_t>(origin, header, bytes);
  if (type == "u8") return load<std::uint64_t, std::uint64_t>(origin, header, bytes);
  throw Error(origin + ", header: " + why_unsupported(type));
}

}  // namespace errbound::detail
