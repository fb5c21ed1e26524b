#pragma once

#include <filesystem>
#include <functional>
#include <map>
#include <string>

#include "io/readers.hpp"

namespace errbound::detail {

using Metadata = std::map<std::string, std::string, std::less<>>;

struct RawTensor {
  std::string dtype;  ///< As safetensors spells it, such as "BF16".
  Shape shape;
  FileBytes bytes;  ///< Row-major and little-endian.
};

/// All that a file holds.
struct Safetensors {
  Metadata metadata;
  std::map<std::string, RawTensor> tensors;
};

/// Throws Error unless the tensors fit their shapes and fill the file, without gap or overlap.
Safetensors read_safetensors(InputFile& file);

/// Writes atomically. The widest types come first, so that every tensor is aligned. Bytes of text
/// that are not UTF-8 become U+FFFD.
void write_safetensors(const std::filesystem::path& path, const Safetensors& contents);

}  // namespace errbound::detail
