#include "io/saved/checksum.hpp"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <utility>

#include <fmt/core.h>
#include <boost/crc.hpp>

#include <errbound/io/saved_tolerance.hpp>

#include "io/little_endian.hpp"

namespace errbound {
namespace {

/// The CRC-32 of zlib.
class Crc {
 public:
  void add_word(std::uint64_t word) {
    std::string bytes;
    detail::append_little_endian(bytes, word);
    crc_.process_bytes(bytes.data(), bytes.size());
  }

  /// The length comes first, so that no byte can move from one field to the next.
  void add_field(std::string_view bytes) {
    add_word(bytes.size());
    crc_.process_bytes(bytes.data(), bytes.size());
  }

  std::uint32_t value() const { return static_cast<std::uint32_t>(crc_.checksum()); }

 private:
  boost::crc_32_type crc_;
};

}  // namespace

InputDigest digest_input(std::string name, std::span<const double> values, Shape shape,
                         Format format) {
  constexpr std::uint64_t quiet_nan = 0x7ff8'0000'0000'0000;
  Crc crc;
  for (const double& value : values) {
    crc.add_word(detail::Bits(value).is_nan() ? quiet_nan : std::bit_cast<std::uint64_t>(value));
  }
  return {std::move(name), std::move(shape), format, crc.value()};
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
