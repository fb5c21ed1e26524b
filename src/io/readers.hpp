#pragma once

#include <filesystem>
#include <memory>
#include <string>
#include <string_view>

#include <errbound/io/array.hpp>
#include <errbound/io/heat_world.hpp>

#include "io/text.hpp"

namespace errbound::detail {

/// All the bytes of a file or pipe that holds text or a .npy array.
std::string read_bytes(const std::filesystem::path& path);

bool is_npy(std::string_view bytes);
Array parse_npy(const std::string& origin, std::string_view bytes);

bool is_heat_world(const Text& text);
HeatWorld parse_heat_world(const std::shared_ptr<const Text>& text);

/// Rows of separated fields, or nested brackets, below any headings.
Array parse_table(const std::shared_ptr<const Text>& text);

}  // namespace errbound::detail
