// Tells text from other files, and decodes it.

#include "io/text.hpp"

#include <iconv.h>

#include <algorithm>
#include <array>
#include <utility>

#include <errbound/error.hpp>

#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

using Replacement = std::pair<std::string_view, std::string_view>;

using namespace std::string_view_literals;

/// How other files start, and what to do about them.
constexpr auto foreign_files = std::to_array<std::pair<std::string_view, std::string_view>>({
    {"PK\3\4", "this is a zip archive, and not text"},
    {"\x1f\x8b", "this is a gzip file; unpack it first"},
    {"\x89HDF\r\n", "this is an HDF5 file; save the array with numpy.save"},
    {"MATLAB 5.0 MAT", "this is a MATLAB file; save the array as text or raw binary"},
    {"\x80\2\x8a\n", "torch.save writes pickled objects, which are not read; use safetensors"},
    {"\x80\2cnumpy", "pickled objects are not read; use numpy.save"},
    {"\x80\3cnumpy", "pickled objects are not read; use numpy.save"},
    {"\x80\4\x95", "pickled objects are not read; use numpy.save"},
    {"\x80\5\x95", "pickled objects are not read; use numpy.save"},
    {"\xff\xfe\0\0"sv, "this is UTF-32 text; save it as UTF-8"},
    {"\0\0\xfe\xff"sv, "this is UTF-32 text; save it as UTF-8"},
});

constexpr char dos_end_of_file = '\x1a';

bool is_control(char c) { return byte_of(c) < 0x20 && (c < '\t' || c > '\r'); }

bool is_utf16(std::string_view bytes) {
  return bytes.starts_with("\xff\xfe") || bytes.starts_with("\xfe\xff");
}

std::string utf16_to_utf8(std::string_view bytes, const std::string& origin) {
  std::string text(bytes.size() / 2 * 3, '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", "UTF-16");
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread > 0) {
    throw Error(origin + ", byte " + std::to_string(bytes.size() - unread + 1) +
                ": the UTF-16 text is damaged or cut short");
  }
  text.resize(text.size() - room);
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

std::string decoded(std::string_view bytes, const std::string& origin) {
  return is_utf16(bytes) ? normalized(utf16_to_utf8(bytes, origin)) : normalized(bytes);
}

void require_text(const std::string& origin, std::string_view start) {
  for (const auto& [magic, cause] : foreign_files) {
    if (start.starts_with(magic)) throw Error(origin + ": " + std::string(cause));
  }
  if (is_utf16(start)) return;
  const Text text(origin, start);
  const std::string_view contents = text.contents();
  const auto* control = std::find_if(contents.begin(), contents.end(), is_control);
  if (control != contents.end()) {
    text.refuse({control, 1},
                "a control character (code " + std::to_string(byte_of(*control)) +
                    ") shows binary data; if it is a raw array, add its type and " +
                    "shape to the name, as in :f32:3x4, and if it is text, save it as UTF-8");
  }
}

}  // namespace errbound::detail
