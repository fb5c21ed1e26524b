#pragma once

#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/io/saved_tolerance.hpp>

#include "io/safetensors_header.hpp"

namespace errbound::detail {

inline constexpr std::string_view checksum_key = "checksum";
inline constexpr std::string_view checksum_scheme = "crc32:";

struct SummedTensor {
  std::string_view name;
  std::string_view dtype;  ///< As safetensors spells it.
  Shape shape;
  std::string_view bytes;
};

/// Covers every tensor and all other metadata, but not their order in the file, so that a table
/// stays valid when another program stores it again.
std::string table_checksum(const Metadata& metadata, std::vector<SummedTensor> tensors);

/// As the public one, of the same values in doubles.
ERRBOUND_API InputDigest digest_input(std::string name, std::span<const float> values, Shape shape,
                                      Format format);

}  // namespace errbound::detail
