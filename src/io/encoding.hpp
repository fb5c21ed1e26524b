#pragma once

#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

namespace errbound::detail {

inline unsigned byte_of(char c) { return static_cast<unsigned char>(c); }
inline bool is_continuation(char c) { return (byte_of(c) & 0xc0U) == 0x80; }

/// Where the high byte of each UTF-16 unit lies, or nothing for other encodings.
std::optional<std::size_t> utf16_high_byte(std::string_view bytes);

/// UTF-8 or UTF-16 as UTF-8, with '\n' for every line end and ASCII for the Unicode minus and
/// spaces.
std::string decoded(std::string_view bytes);

}  // namespace errbound::detail
