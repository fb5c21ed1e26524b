#pragma once

// Large files may be mapped, so that they cost neither a copy nor memory of the program's own. A
// mapping changes with its file, which an Array must not do, so only the command line maps.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// A part of a file, to read. The pointer that owns it also unmaps it.
using Mapping = std::string_view;

/// A part of a file, copied or mapped.
class FileBytes {
 public:
  FileBytes(std::string copy = {}) : copy_(std::move(copy)) {}
  FileBytes(std::shared_ptr<const Mapping> mapping) : mapping_(std::move(mapping)) {}

  std::string_view view() const { return mapping_ ? *mapping_ : copy_; }
  /// Null for a copy.
  const std::shared_ptr<const Mapping>& mapping() const { return mapping_; }

 private:
  std::string copy_;
  std::shared_ptr<const Mapping> mapping_;
};

/// Both are null until the command line sets them.
struct FileMapper {
  /// Gives null for a part that is to be copied instead.
  std::shared_ptr<const Mapping> (*map)(const std::string& origin, int descriptor,
                                        std::uint64_t offset, std::uint64_t count);
  void (*require_unchanged)();
};
ERRBOUND_API inline FileMapper file_mapper{};

/// Turns mapping on. If a mapped file is then cut short, the program says so and exits. This is
/// in the library of the command line.
void map_large_files(std::string_view program, int exit_code);

/// Throws Error if a file that is still mapped has been written since.
inline void require_mapped_files_unchanged() {
  if (file_mapper.require_unchanged != nullptr) file_mapper.require_unchanged();
}

}  // namespace errbound::detail
