#pragma once

#include <filesystem>

#include <errbound/attributes.hpp>
#include <errbound/io/array.hpp>

namespace errbound {

/// The inputs of the heat kernel that a world file holds.
struct HeatWorld {
  Array flags;  ///< Height by width: 0 free, 1 fixed, 2 insulator.
  Array state;  ///< Height by width.
  Array alpha;  ///< One number.
};

ERRBOUND_API HeatWorld read_heat_world(const std::filesystem::path& path);

}  // namespace errbound
