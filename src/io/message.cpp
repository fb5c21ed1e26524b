#include "io/message.hpp"

#include <boost/locale/utf.hpp>

namespace errbound::detail {
namespace {

namespace utf = boost::locale::utf;

/// Each character that is hidden, and each byte that is not UTF-8, becomes '?'.
std::string without(bool (*is_hidden)(utf::code_point), std::string_view text) {
  std::string result;
  for (const char* first = text.begin(); first != text.end();) {
    const char* end = first;
    const utf::code_point character = utf::utf_traits<char>::decode(end, text.end());
    const bool is_valid = character != utf::illegal && character != utf::incomplete;
    result += is_valid && !is_hidden(character) ? std::string_view(first, end) : "?";
    first = is_valid ? end : first + 1;
  }
  return result;
}

bool is_ascii_control(utf::code_point c) { return c < 0x20 || c == 0x7f; }

/// Also the C1 controls; line separators, embeddings and overrides; and isolates.
bool is_any_control(utf::code_point c) {
  return c < 0x20 || (c >= 0x7f && c <= 0x9f) || (c >= 0x2028 && c <= 0x202e) ||
         (c >= 0x2066 && c <= 0x2069);
}

}  // namespace

std::string printable(std::string_view text) { return without(is_ascii_control, text); }

std::string inert(std::string_view text) { return without(is_any_control, text); }

std::string quote(std::string_view text, std::size_t limit) {
  return '"' + printable(text.substr(0, limit)) + (text.size() > limit ? "...\"" : "\"");
}

}  // namespace errbound::detail
