#include "io/text.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <mutex>
#include <optional>
#include <utility>

#include <errbound/error.hpp>

#include "io/elements.hpp"
#include "io/numeral.hpp"
#include "io/printed_intervals.hpp"

namespace errbound::detail {
namespace {

using namespace std::string_view_literals;
using Replacement = std::pair<std::string_view, std::string_view>;

constexpr char dos_end_of_file = '\x1a';

unsigned byte_of(char c) { return static_cast<unsigned char>(c); }
bool is_continuation(char c) { return (byte_of(c) & 0xc0U) == 0x80; }
bool is_control(char c) { return byte_of(c) < 0x20 && (c < '\t' || c > '\r'); }

/// Where the high byte of each UTF-16 unit lies, or nothing for other encodings.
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

std::string decoded(std::string_view bytes) {
  const std::optional<std::size_t> high = utf16_high_byte(bytes);
  return high ? normalized(utf16_to_utf8(bytes, *high)) : normalized(bytes);
}

/// A # also starts a spreadsheet's error value, and may be the name of a column of row numbers.
bool starts_comment(std::string_view text) {
  for (const std::string_view other :
       {"#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!", "#,", "#;"}) {
    if (text.starts_with(other)) return false;
  }
  return true;
}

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

/// Keeps the digits, so that each use rounds them once.
class TextElements final : public Elements {
 public:
  TextElements(std::shared_ptr<const Text> text, Fields fields, std::size_t columns)
      : text_(std::move(text)), fields_(std::move(fields)), columns_(columns) {}

  std::optional<Format> format() const override { return std::nullopt; }
  Nearest nearest(std::size_t index) const override { return detail::nearest(numeral(index)); }
  std::optional<std::int64_t> whole(std::size_t index) const override {
    return detail::whole(numeral(index));
  }

  Array::Result result() const override {
    const std::lock_guard lock(mutex_);
    if (intervals_.empty()) {
      std::vector<Printed> intervals = printed_intervals(fields_, columns_);
      for (std::size_t i = 0; i < intervals.size(); ++i) {
        if (std::isinf(intervals[i].value) && numeral(i).kind != Numeral::Kind::infinite) {
          throw Error(describe(i) + " is too large for f64");
        }
      }
      intervals_ = std::move(intervals);
    }
    return std::span<const Printed>(intervals_);
  }

  std::string describe(std::size_t index) const override {
    return text_->place(fields_[index]) + quote(fields_[index]);
  }

 private:
  Numeral numeral(std::size_t index) const {
    return parse_numeral(fields_[index], Mark::point_or_comma).value();
  }

  std::shared_ptr<const Text> text_;
  Fields fields_;
  std::size_t columns_;
  // Only results need intervals, and they cost more than reading does.
  mutable std::mutex mutex_;
  mutable std::vector<Printed> intervals_;
};

}  // namespace

Text::Text(std::string origin, std::string_view bytes)
    : origin_(std::move(origin)), contents_(decoded(bytes)) {
  if (utf16_high_byte(bytes) && bytes.size() % 2 != 0) {
    refuse(contents().substr(contents_.size()), "the UTF-16 text ends inside a character");
  }
}

Text::Text(std::string_view value)
    : origin_(printable(value)), contents_(normalized(value)), is_file_(false) {}

std::string Text::place(std::string_view part) const {
  if (!is_file_) return "";
  const std::string_view before(contents_.data(), part.data());
  const std::string_view in_line = before.substr(before.rfind('\n') + 1);
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  const auto column =
      1 + std::ssize(in_line) - std::count_if(in_line.begin(), in_line.end(), is_continuation);
  return origin_ + ", line " + std::to_string(line) + ", column " + std::to_string(column) + ": ";
}

void Text::refuse(std::string_view part, const std::string& cause) const {
  throw Error(place(part) + cause);
}

void require_text(const std::string& origin, std::string_view start) {
  if (start.starts_with("PK\3\4") || start.starts_with("PK\5\6")) {
    throw Error(origin + ": this is a zip archive (.npz, .pt or .xlsx); save one array with " +
                "numpy.save, or as CSV");
  }
  if (start.starts_with("\x1f\x8b")) throw Error(origin + ": this is a gzip file; unpack it first");
  if (start.starts_with("\xff\xfe\0\0"sv) || start.starts_with("\0\0\xfe\xff"sv)) {
    throw Error(origin + ": this is UTF-32 text; save it as UTF-8");
  }
  const Text text(origin, start.substr(0, start.size() / 2 * 2));
  const std::string_view contents = text.contents();
  const auto* control = std::find_if(contents.begin(), contents.end(), is_control);
  if (control != contents.end()) {
    text.refuse({control, 1}, "a control character (code " + std::to_string(byte_of(*control)) +
                                  ") shows binary data; only .npy files and plain text are read");
  }
}

Array text_array(std::shared_ptr<const Text> text, Shape shape, Fields fields,
                 bool from_one_printer) {
  const std::size_t columns = from_one_printer || shape.empty() ? 1 : shape.back();
  std::string origin = text->origin();
  return {std::move(origin), std::move(shape),
          std::make_shared<TextElements>(std::move(text), std::move(fields), columns)};
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (starts_word && starts_comment(line.substr(at))) return line.substr(0, at);
  }
  return line;
}

Fields words(std::string_view text, std::string_view separators) {
  Fields found;
  for (std::size_t start = text.find_first_not_of(separators); start != std::string_view::npos;) {
    const std::size_t end = text.find_first_of(separators, start);
    found.push_back(text.substr(start, end - start));
    start = text.find_first_not_of(separators, end);
  }
  return found;
}

std::string printable(std::string_view text) {
  std::string result;
  while (!text.empty()) {
    const std::size_t length = character_length(text);
    result += length == 0 ? "?"sv : text.substr(0, length);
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
