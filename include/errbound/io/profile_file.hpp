#pragma once

#include <filesystem>

#include <errbound/arithmetic/profile.hpp>
#include <errbound/attributes.hpp>

namespace errbound {

/// Reads a JSON file that describes a device by how it differs from a built-in profile.
/// docs/reference/profiles.md has the keys. Throws Error, naming the place, for anything else in
/// it.
ERRBOUND_API Profile read_profile(const std::filesystem::path& path);

}  // namespace errbound
