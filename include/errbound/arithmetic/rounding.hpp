#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound {

/// The direction in which operations round. Under `any`, each may pick its own.
enum class Rounding : std::uint8_t { nearest, zero, up, down, any };

inline constexpr std::array roundings{Rounding::nearest, Rounding::zero, Rounding::up,
                                      Rounding::down, Rounding::any};

constexpr std::string_view name(Rounding rounding) {
  constexpr std::array<std::string_view, roundings.size()> names{"nearest", "zero", "up", "down",
                                                                 "any"};
  return names[static_cast<std::size_t>(rounding)];
}

/// Throws Error, listing the known names, for any other text.
ERRBOUND_API Rounding parse_rounding(std::string_view text);

}  // namespace errbound
