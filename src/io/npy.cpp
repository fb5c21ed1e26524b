#include "io/npy.hpp"

#include <algorithm>
#include <utility>

#include <errbound/error.hpp>

#include "io/message.hpp"
#include "io/npy_header.hpp"

namespace errbound::detail {
namespace {

void require_npy_size(const std::string& origin, const BinaryLayout& layout,
                      std::uint64_t data_bytes) {
  const std::optional<std::uint64_t> needed = byte_count(layout.shape, layout.type.size);
  if (!needed || *needed > data_bytes) {
    throw Error(origin + ", header: the file is truncated: the shape needs " +
                describe_bytes(layout.shape, layout.type.size) + ", but only " +
                std::to_string(data_bytes) + " follow");
  }
  require_readable(origin + ", header", layout.shape);
  if (data_bytes > *needed) {
    throw Error(origin + ", after the data: " + counted(data_bytes - *needed, "byte") +
                " more than the header describes; a file must hold one array");
  }
}

std::string why_unsupported(std::string_view type) {
  if (type.starts_with('O')) return "pickled objects are not read; save an array of numbers";
  if (type.starts_with('c')) return "complex numbers are not supported; save each part by itself";
  return "the type " + quote(type) +
         " is not supported, only floats of up to 64 bits, integers, bool, and 1 or 2 raw bytes";
}

}  // namespace

bool is_npy(std::string_view start) { return start.starts_with(npy_magic); }

NpyContents npy_contents(const std::string& origin, std::string_view start,
                         std::uint64_t file_size) {
  std::string_view data = start;
  NpyHeader header = take_npy_header(origin, data);
  const std::optional<ElementType> type = find_element_type(header.type, &ElementType::npy_name);
  if (!type) throw Error(origin + ", header: " + why_unsupported(header.type));
  NpyContents contents{{*type, std::move(header.shape), header.byte_order, header.fortran_order},
                       start.size() - data.size()};
  require_npy_size(origin, contents.layout,
                   file_size - std::min<std::uint64_t>(file_size, contents.data_offset));
  return contents;
}

StoredArray read_npy(InputFile& file) {
  const std::uint64_t size = file.size();
  NpyContents contents = npy_contents(file.origin(), file.start(), size);
  return {file.origin(), std::move(contents.layout),
          file.part(contents.data_offset, size - contents.data_offset)};
}

}  // namespace errbound::detail
