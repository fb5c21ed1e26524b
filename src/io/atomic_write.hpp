#pragma once

#include <filesystem>
#include <functional>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// Adds bytes to the end of the file that is being written.
using AppendBytes = std::function<void(std::string_view)>;

/// Replaces the file in one step, so that a full disk, a kill or an exception from `write` leaves
/// the old one whole. A link is followed, and the old file's permissions stay. A pipe or a device
/// cannot be replaced, so it is written directly. Throws Error, naming the path and the cause.
ERRBOUND_API void write_atomically(const std::filesystem::path& path,
                                   const std::function<void(const AppendBytes&)>& write);

ERRBOUND_API void write_atomically(const std::filesystem::path& path, std::string_view bytes);

}  // namespace errbound::detail
