#pragma once

// Text from users, made safe for generated C and C++.

#include <filesystem>
#include <string>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// A string literal of printable ASCII that stands for these bytes. It is as safe in a `//`
/// comment.
ERRBOUND_API std::string c_literal(std::string_view text);

/// Letters and digits, with an underscore for each run of other characters. None stands at an end
/// or beside another, where it could make a reserved name.
ERRBOUND_API std::string c_identifier(std::string_view text);

/// What the names in a generated header start with: `chosen`, or else the file's stem with other
/// characters replaced. Throws Error if `chosen` is no identifier.
ERRBOUND_API std::string c_prefix(std::string_view chosen, const std::filesystem::path& file);

}  // namespace errbound::detail
