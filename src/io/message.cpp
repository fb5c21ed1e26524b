#include "io/message.hpp"

#include <algorithm>

#include "io/encoding.hpp"

namespace errbound::detail {
namespace {

/// The length of the printable UTF-8 character at the start of the text, or 0.
std::size_t character_length(std::string_view text) {
  const unsigned lead = byte_of(text.front());
  if (lead < 0x80) return lead >= 0x20 && lead != 0x7f ? 1 : 0;
  const std::size_t length = 2U + (lead >= 0xe0 ? 1U : 0U) + (lead >= 0xf0 ? 1U : 0U);
  if (lead < 0xc2 || lead > 0xf4 || text.size() < length) return 0;
  const unsigned second = byte_of(text[1]);
  const bool overlong = (lead == 0xe0 && second < 0xa0) || (lead == 0xf0 && second < 0x90);
  const bool no_character = (lead == 0xed && second >= 0xa0) || (lead == 0xf4 && second >= 0x90);
  const std::string_view tail = text.substr(1, length - 1);
  if (overlong || no_character || !std::all_of(tail.begin(), tail.end(), is_continuation)) return 0;
  return length;
}

}  // namespace

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    result += length == 0 ? "?" : text.substr(0, length);
    text.remove_prefix(std::max<std::size_t>(length, 1));
  }
  return result;
}

std::string quote(std::string_view text, std::size_t limit) {
  return '"' + printable(text.substr(0, limit)) + (text.size() > limit ? "...\"" : "\"");
}

std::string counted(std::size_t count, const std::string& noun) {
  return std::to_string(count) + ' ' + noun + (count == 1 ? "" : "s");
}

}  // namespace errbound::detail
