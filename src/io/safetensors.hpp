#pragma once

#include <bit>
#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>
#include <type_traits>
#include <vector>

#include "io/archive.hpp"
#include "io/safetensors_header.hpp"

namespace errbound::detail {

bool is_safetensors(std::string_view start);

/// Reads the header at once, and each tensor when it is asked for.
class SafetensorsReader final : public Archive {
 public:
  /// Throws Error unless the tensors fit their shapes and fill the file, without gap or overlap.
  explicit SafetensorsReader(InputFile& file);

  const Metadata& metadata() const { return header_.metadata; }
  /// In the order of their data.
  const std::vector<TensorEntry>& tensors() const { return header_.tensors; }

  std::vector<std::string> names() const override;
  StoredArray load(std::string_view name) const override;

 private:
  InputFile* file_;
  std::uint64_t data_offset_;
  SafetensorsHeader header_;
};

struct TensorView {
  std::string name;
  std::string_view type;  ///< The name of an ElementType, such as "f64" or "u8".
  Shape shape;
  std::string_view bytes;  ///< Row-major and little-endian.
};

template <class T>
concept TensorElement = std::is_arithmetic_v<T> && std::endian::native == std::endian::little;

template <TensorElement T>
std::string_view tensor_bytes(std::span<const T> values) {
  return {reinterpret_cast<const char*>(values.data()), values.size_bytes()};
}

/// Writes atomically. The widest types come first, so that every tensor is aligned.
void write_safetensors(const std::filesystem::path& path, const std::vector<TensorView>& tensors,
                       const Metadata& metadata = {});

}  // namespace errbound::detail
