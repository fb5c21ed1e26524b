#pragma once

// Just enough of NumPy's .npy format for the stand-alone CUDA programs, which cannot link errbound:
// version 1, row-major, little-endian. It needs only the standard library.

#include <bit>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <fstream>
#include <sstream>
#include <stdexcept>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

namespace examples::npy {

static_assert(std::endian::native == std::endian::little);

template <class T>
concept Element =
    std::same_as<T, float> || std::same_as<T, std::int32_t> || std::same_as<T, std::uint8_t>;

using Shape = std::vector<std::size_t>;

template <Element T>
struct Array {
  std::vector<T> values;
  Shape shape;
};

inline constexpr std::string_view magic("\x93NUMPY\x01\x00", 8);
/// The magic string, then two bytes that give the header's length.
inline constexpr std::size_t header_start = magic.size() + 2;

/// The header, up to its first extent.
template <Element T>
std::string header_opening() {
  const std::string type = std::same_as<T, float> ? "<f4" : sizeof(T) == 4 ? "<i4" : "|u1";
  return "{'descr': '" + type + "', 'fortran_order': False, 'shape': (";
}

inline bool fills(std::size_t count, const Shape& shape) {
  for (const std::size_t extent : shape) {
    if (extent == 0 || count % extent != 0) return false;
    count /= extent;
  }
  return count == 1;
}

/// The contents of a file. No extents stand for a single number.
template <Element T>
std::string encode(const std::vector<T>& values, const Shape& shape) {
  if (!fills(values.size(), shape)) throw std::runtime_error("the values do not fill their shape");
  std::string header = header_opening<T>();
  for (const std::size_t extent : shape) header += std::to_string(extent) + ",";
  header += "), }";
  header.append(63 - (header_start + header.size()) % 64, ' ');
  header += '\n';
  std::string bytes(magic);
  bytes += static_cast<char>(header.size() % 256);
  bytes += static_cast<char>(header.size() / 256);
  bytes += header;
  return bytes.append(reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T));
}

template <Element T>
std::string encode(const std::vector<T>& values) {
  return encode(values, {values.size()});
}

template <Element T>
std::string encode(T value) {
  return encode(std::vector{value}, {});
}

inline void write_file(const std::string& path, const std::string& bytes) {
  std::ofstream file(path, std::ios::binary);
  file << bytes;
  file.close();
  if (!file) throw std::runtime_error(path + ": cannot write");
}

inline std::string read_file(const std::string& path) {
  const std::ifstream file(path, std::ios::binary);
  if (!file) throw std::runtime_error(path + ": cannot read");
  std::ostringstream bytes;
  bytes << file.rdbuf();
  return std::move(bytes).str();
}

/// Throws unless the file holds elements of type T, at least one, in `rank` dimensions.
template <Element T>
Array<T> read(const std::string& path, std::size_t rank) {
  const std::string bytes = read_file(path);
  const std::string opening = header_opening<T>();
  const auto require = [&path](bool holds, const std::string& otherwise) {
    if (!holds) throw std::runtime_error(path + ": " + otherwise);
  };
  require(bytes.size() > header_start && bytes.starts_with(magic), "not a version 1 .npy file");
  require(bytes.compare(header_start, opening.size(), opening) == 0,
          "the header must start with " + opening);
  const auto byte = [&](std::size_t i) -> std::size_t {
    return static_cast<std::uint8_t>(bytes[i]);
  };
  const std::size_t header_size = byte(magic.size()) + 256 * byte(magic.size() + 1);
  const std::size_t data_start = header_start + header_size;
  require(header_size > opening.size() && data_start <= bytes.size(), "the header is cut short");

  Array<T> array;
  std::istringstream extents(bytes.substr(header_start, header_size).substr(opening.size()));
  for (std::size_t extent = 0; extents >> extent; extents.ignore()) array.shape.push_back(extent);
  require(array.shape.size() == rank, "expected " + std::to_string(rank) + " dimensions");
  const std::size_t size = bytes.size() - data_start;
  require(size % sizeof(T) == 0 && fills(size / sizeof(T), array.shape),
          "the data are empty, or do not match the shape");
  array.values.resize(size / sizeof(T));
  std::memcpy(array.values.data(), bytes.data() + data_start, size);
  return array;
}

template <Element T>
T read_number(const std::string& path) {
  return read<T>(path, 0).values[0];
}

}  // namespace examples::npy
