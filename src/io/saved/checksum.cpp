#include "io/saved/checksum.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <concepts>
#include <cstdint>
#include <utility>

#include <fmt/core.h>

#include <errbound/io/saved_tolerance.hpp>

#include "io/little_endian.hpp"

namespace errbound {
namespace {

/// What a byte adds to the remainder, if 0 to 7 more follow it in its word.
constexpr auto crc_tables = [] {
  constexpr std::uint32_t polynomial = 0xedb8'8320;
  std::array<std::array<std::uint32_t, 256>, 8> tables{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    std::uint32_t remainder = byte;
    for (auto& table : tables) {
      for (int bit = 0; bit < 8; ++bit) remainder = (remainder >> 1) ^ (remainder % 2 * polynomial);
      table[byte] = remainder;
    }
  }
  return tables;
}();

/// The CRC-32 of zlib, a word at a time. Boost's takes a byte at a time, which would be most of the
/// time that a large table takes to check.
class Crc {
 public:
  void add_word(std::uint64_t word) {
    word ^= remainder_;
    std::uint32_t next = 0;
#pragma GCC unroll 8
    for (std::size_t i = 0; i < 8; ++i) next ^= crc_tables[7 - i][(word >> (8 * i)) & 0xff];
    remainder_ = next;
  }

  /// The length comes first, so that no byte can move from one field to the next.
  void add_field(std::string_view bytes) {
    add_word(bytes.size());
    for (; bytes.size() >= 8; bytes.remove_prefix(8)) add_word(detail::word_at(bytes.data()));
    for (const char byte : bytes) {
      remainder_ = (remainder_ >> 8) ^ crc_tables[0][(remainder_ ^ byte) & 0xff];
    }
  }

  std::uint32_t value() const { return ~remainder_; }

 private:
  std::uint32_t remainder_ = ~std::uint32_t{0};
};

template <std::floating_point F>
std::uint32_t crc_of_values(std::span<const F> values) {
  constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
  Crc crc;
  for (const double value : values) {
    crc.add_word(detail::Bits(value).is_nan() ? quiet_nan : std::bit_cast<std::uint64_t>(value));
  }
  return crc.value();
}

}  // namespace

InputDigest digest_input(std::string name, std::span<const double> values, Shape shape,
                         Format format) {
  return {std::move(name), std::move(shape), format, crc_of_values(values)};
}

InputDigest detail::digest_input(std::string name, std::span<const float> values, Shape shape,
                                 Format format) {
  const DefaultEnvironment environment;
  return {std::move(name), std::move(shape), format, crc_of_values(values)};
}

std::string detail::table_checksum(const Metadata& metadata, std::vector<SummedTensor> tensors) {
  Crc crc;
  for (const auto& [key, value] : metadata) {
    if (key == checksum_key) continue;
    crc.add_field(key);
    crc.add_field(value);
  }
  std::sort(tensors.begin(), tensors.end(),
            [](const SummedTensor& a, const SummedTensor& b) { return a.name < b.name; });
  for (const SummedTensor& tensor : tensors) {
    std::string extents;
    for (const std::uint64_t extent : tensor.shape) append_little_endian(extents, extent);
    crc.add_field(tensor.name);
    crc.add_field(tensor.dtype);
    crc.add_field(extents);
    crc.add_field(tensor.bytes);
  }
  return fmt::format("{}{:08x}", checksum_scheme, crc.value());
}

}  // namespace errbound
