#include "io/encoding.hpp"

#include <algorithm>
#include <array>
#include <utility>

#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

constexpr char dos_end_of_file = '\x1a';

std::string utf16_to_utf8(std::string_view bytes, std::size_t high) {
  std::string text;
  const auto put = [&](unsigned byte) { text += static_cast<char>(byte); };
  for (std::size_t i = 0; i + 1 < bytes.size(); i += 2) {
    unsigned unit = byte_of(bytes[i + high]) << 8U | byte_of(bytes[i + 1 - high]);
    if (unit >= 0xd800 && unit < 0xe000) unit = 0xfffd;  // No number needs a surrogate pair.
    if (unit < 0x80) {
      put(unit);
      continue;
    }
    if (unit >= 0x800) put(0xe0U | unit >> 12U);
    put((unit < 0x800 ? 0xc0U : 0x80U) | (unit >> 6U & 0x3fU));
    put(0x80U | (unit & 0x3fU));
  }
  return text;
}

/// Whether a typographic space between these two would be a thousands separator.
bool groups_digits(std::string_view before, std::string_view after) {
  return !before.empty() && is_digit(before.back()) &&
         std::min(after.find_first_not_of("0123456789"), after.size()) == 3;
}

std::string normalized(std::string_view utf8) {
  static constexpr std::array<Replacement, 12> replacements{{{"\r\n", "\n"},
                                                             {"\r", "\n"},
                                                             {"\f", "\n"},
                                                             {"\v", "\n"},
                                                             {"\u2212", "-"},
                                                             {"\u2013", "-"},
                                                             {"\ufeff", ""},
                                                             {"\u200b", ""},
                                                             {"\u00a0", " "},
                                                             {"\u2009", " "},
                                                             {"\u202f", " "},
                                                             {"\u3000", " "}}};
  std::string text;
  text.reserve(utf8.size());
  while (!utf8.empty()) {
    const auto* match = replacements.end();
    if (byte_of(utf8.front()) >= 0x80 || (utf8.front() > '\n' && utf8.front() < ' ')) {
      match = std::find_if(replacements.begin(), replacements.end(),
                           [&](const Replacement& r) { return utf8.starts_with(r.first); });
    }
    if (match == replacements.end() ||
        (match->second == " " && groups_digits(text, utf8.substr(match->first.size())))) {
      text += utf8.front();
      utf8.remove_prefix(1);
    } else {
      text += match->second;
      utf8.remove_prefix(match->first.size());
    }
  }
  if (text.ends_with(dos_end_of_file)) text.pop_back();
  return text;
}

}  // namespace

std::optional<std::size_t> utf16_high_byte(std::string_view bytes) {
  if (bytes.starts_with("\xff\xfe")) return 1;
  if (bytes.starts_with("\xfe\xff")) return 0;
  // Without a byte order mark, ASCII shows as zeros in every other byte.
  for (const std::size_t high : {0U, 1U}) {
    if (bytes.size() >= 4 && bytes[high] == 0 && bytes[high + 2] == 0 && bytes[1 - high] != 0 &&
        bytes[3 - high] != 0) {
      return high;
    }
  }
  return std::nullopt;
}

std::string decoded(std::string_view bytes) {
  const std::optional<std::size_t> high = utf16_high_byte(bytes);
  return high ? normalized(utf16_to_utf8(bytes, *high)) : normalized(bytes);
}

}  // namespace errbound::detail
