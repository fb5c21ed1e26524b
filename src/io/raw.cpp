#include "io/readers.hpp"

namespace errbound::detail {

std::optional<StoredArray> read_raw(InputFile& file, std::string_view selector) {
  const std::string& origin = file.origin();
  const Fields parts = words(selector, ":");
  const std::optional<ElementType> type =
      parts.size() >= 2 ? find_element_type(parts[0]) : std::nullopt;
  // In "f32:bf16", the first is the name of an array.
  if (!type || find_element_type(parts[1])) return std::nullopt;
  BinaryLayout layout{.type = *type, .shape = {}, .is_stated = true};
  for (const std::string_view part : split_at("x,", parts[1])) {
    const std::optional<std::size_t> extent = number_in(part);
    if (!extent) throw Error(origin + ": " + quote(parts[1]) + " is not a shape such as 12 or 3x4");
    layout.shape.push_back(*extent);
  }
  for (std::size_t i = 2; i < parts.size(); ++i) {
    if (parts[i] == "column-major") {
      layout.column_major = true;
    } else if (parts[i] == "big-endian") {
      layout.byte_order = std::endian::big;
    } else {
      throw Error(origin + ": " + quote(parts[i]) + " is neither column-major nor big-endian");
    }
  }
  // Raw bytes may start like anything, so only a size that does not fit shows a header.
  if ((is_npy(file.start()) || is_archive(file.start())) &&
      byte_count(layout.shape, layout.type.size) != file.size()) {
    throw Error(origin + ": this file states its own shape; give one only for raw binary");
  }
  require_readable(origin, layout.shape);
  const std::uint64_t needed = *byte_count(layout.shape, layout.type.size);
  const bool pipe_has_more = !file.descriptor() && file.is_longer_than(needed);
  if (pipe_has_more || file.size() != needed) {
    throw Error(origin + ": the stated shape needs " +
                describe_bytes(layout.shape, layout.type.size) + ", but the file has " +
                (pipe_has_more ? "more" : std::to_string(file.size())));
  }
  return StoredArray{origin, layout, file.part(0, file.size())};
}

}  // namespace errbound::detail
