#pragma once

// The limits on what is read. docs/reference/files.md states each of them.

#include <cstddef>
#include <cstdint>

namespace errbound::detail {

/// The limit of numpy.
inline constexpr std::size_t most_dimensions = 64;
inline constexpr std::uint64_t most_elements_read = std::uint64_t{1} << 30;
inline constexpr std::uint64_t most_text_bytes = std::uint64_t{1} << 30;
/// A pipe cannot seek, so all of it is held in memory.
inline constexpr std::uint64_t most_piped_bytes = std::uint64_t{4} << 30;

/// All that version 1 can hold. Only structured arrays need more.
inline constexpr std::size_t longest_npy_header = 65535;
/// The limit of the safetensors library.
inline constexpr std::uint64_t longest_safetensors_header = 100'000'000;

/// Constant arrays pack a thousandfold, so the ratio is limited only where memory is at stake.
inline constexpr std::uint64_t most_elements_at_any_ratio = std::uint64_t{1} << 26;
inline constexpr std::uint64_t highest_packing_ratio = 100;

}  // namespace errbound::detail
