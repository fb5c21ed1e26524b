#include "io/saved/c_text.hpp"

#include <fmt/core.h>

#include <errbound/error.hpp>

#include "io/message.hpp"
#include "io/numeral.hpp"

namespace errbound::detail {

std::string c_identifier(std::string_view text) {
  std::string name;
  for (const char c : text) {
    if (is_letter(c) || is_digit(c)) {
      name += c;
    } else if (!name.empty() && name.back() != '_') {
      name += '_';
    }
  }
  if (name.ends_with('_')) name.pop_back();
  if (name.empty()) return "table";
  return is_letter(name.front()) ? name : "table_" + name;
}

std::string c_literal(std::string_view text) {
  std::string literal = "\"";
  for (const char c : text) {
    // A question mark may start a trigraph.
    if (c == '"' || c == '\\' || c == '?') literal += '\\';
    const auto byte = static_cast<unsigned char>(c);
    literal += byte >= ' ' && byte <= '~' ? std::string(1, c) : fmt::format("\\{:03o}", byte);
  }
  return literal + '"';
}

std::string c_prefix(std::string_view chosen, const std::filesystem::path& file) {
  if (chosen.empty()) return c_identifier(file.stem().string());
  if (c_identifier(chosen) != chosen) {
    throw Error("the name " + quote(chosen) +
                " must be letters and digits, a letter first, with single underscores among them");
  }
  return std::string(chosen);
}

}  // namespace errbound::detail
