#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/verify/shape.hpp>

namespace errbound::detail {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct TensorEntry {
  std::string name;
  std::string dtype;  ///< As safetensors spells it, such as "BF16".
  Shape shape;
  std::uint64_t begin = 0;  ///< Bytes from the end of the header.
  std::uint64_t end = 0;
};

struct SafetensorsHeader {
  std::vector<TensorEntry> tensors;
  Metadata metadata;
};

/// Checks the form of the JSON, and not what its numbers claim.
SafetensorsHeader parse_safetensors_header(const std::string& origin, const std::string& json);

/// Bytes that are not UTF-8 become U+FFFD.
std::string safetensors_header_json(const SafetensorsHeader& header);

}  // namespace errbound::detail
