#pragma once

// Large files may be mapped, so that they cost neither a copy nor memory of the program's own. A
// mapping changes with its file, which an Array must not do, so only the command line maps.

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// A part of a file, to read. The pointer that owns it also unmaps it.
using Mapping = std::string_view;

/// Both are null until the command line sets them.
struct FileMapper {
  /// Gives null for a part that is to be copied instead.
  std::shared_ptr<const Mapping> (*map)(const std::string& origin, int descriptor,
                                        std::uint64_t offset, std::uint64_t count);
  void (*require_unchanged)();
};
ERRBOUND_API inline FileMapper file_mapper{};

/// Throws Error if a file that is still mapped has been written since.
inline void require_mapped_files_unchanged() {
  if (file_mapper.require_unchanged != nullptr) file_mapper.require_unchanged();
}

}  // namespace errbound::detail
