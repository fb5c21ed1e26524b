#pragma once

#include <filesystem>

#include <errbound/error.hpp>

#include "io/message.hpp"

namespace errbound::cli {

/// An analysis may take long, so a file that cannot be written is refused before it.
inline void require_directory_of(const std::filesystem::path& file) {
  std::error_code ignored;
  if (file.has_parent_path() && !std::filesystem::is_directory(file.parent_path(), ignored)) {
    throw Error("-o: there is no directory " + detail::quote(file.parent_path().string(), 400));
  }
}

}  // namespace errbound::cli
