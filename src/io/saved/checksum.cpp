#include "io/saved/layout.hpp"

#include <endian.h>
#include <zlib.h>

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

std::uint32_t extended(std::uint32_t crc, const void* bytes, std::size_t size) {
  // zlib starts afresh at a null pointer, which an empty view may hold.
  if (size == 0) return crc;
  return static_cast<std::uint32_t>(crc32_z(crc, static_cast<const Bytef*>(bytes), size));
}

template <std::floating_point F>
std::uint32_t crc_of_values(std::span<const F> values) {
  constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
  std::uint32_t crc = 0;
  std::array<std::uint64_t, 4096> words{};
  while (!values.empty()) {
    const std::size_t count = std::min(values.size(), words.size());
    for (std::size_t i = 0; i < count; ++i) {
      const double value = values[i];
      words[i] =
          htole64(detail::Bits(value).is_nan() ? quiet_nan : std::bit_cast<std::uint64_t>(value));
    }
    crc = extended(crc, words.data(), count * sizeof(std::uint64_t));
    values = values.subspan(count);
  }
  return crc;
}

}  // namespace

std::uint32_t detail::input_checksum(
    std::variant<std::span<const float>, std::span<const double>> values) {
  const DefaultEnvironment environment;
  return std::visit([](auto all) { return crc_of_values(all); }, values);
}

InputDigest digest_input(std::string name, std::span<const double> values, Shape shape,
                         Format format) {
  return {std::move(name), std::move(shape), format, crc_of_values(values)};
}

std::string detail::table_checksum(const Safetensors& table) {
  std::uint32_t crc = 0;
  // The length comes first, so that no byte can move from one field to the next.
  const auto add_field = [&crc](std::string_view bytes) {
    const std::uint64_t length = htole64(bytes.size());
    crc = extended(extended(crc, &length, sizeof length), bytes.data(), bytes.size());
  };
  for (const auto& [key, value] : table.metadata) {
    if (key == table_key::checksum) continue;
    add_field(key);
    add_field(value);
  }
  for (const auto& [name, tensor] : table.tensors) {
    std::string extents;
    for (const std::uint64_t extent : tensor.shape) append_little_endian(extents, extent);
    add_field(name);
    add_field(tensor.dtype);
    add_field(extents);
    add_field(tensor.bytes.view());
  }
  return fmt::format("{}{:08x}", checksum_scheme, crc);
}

}  // namespace errbound
