#include "io/text.hpp"

#include <algorithm>
#include <utility>

#include <errbound/error.hpp>

#include "io/field.hpp"
#include "io/numeral.hpp"

namespace errbound::detail {
namespace {

bool is_continuation(char c) { return (byte_of(c) & 0xc0U) == 0x80; }

/// A # also starts a spreadsheet's error value, and may be the name of a column of row numbers.
bool starts_comment(std::string_view text) {
  for (const std::string_view other :
       {"#N/A", "#DIV/0!", "#NUM!", "#VALUE!", "#REF!", "#NAME?", "#NULL!", "#,", "#;"}) {
    if (text.starts_with(other)) return false;
  }
  return true;
}

/// Whether the # at `at` starts a cell of ### in a row of numbers.
bool starts_hidden_cell(std::string_view line, std::size_t at) {
  if (!line.substr(at).starts_with("###") || is_hashes(trimmed(line))) return false;
  const Fields cells = words(line.substr(at), punctuation);
  return std::all_of(cells.begin(), cells.end(),
                     [](std::string_view cell) { return is_hashes(cell) || parse_numeral(cell); });
}

}  // namespace

Text::Text(std::string origin, std::string_view bytes)
    : origin_(std::move(origin)),
      contents_(std::make_shared<std::string>(decoded(bytes, origin_))) {}

Text::Text(std::string_view value)
    : origin_(printable(value)),
      contents_(std::make_shared<std::string>(decoded(value))),
      is_file_(false) {}

std::string Text::place(std::string_view part) const {
  if (!is_file_) return "";
  const std::string_view before(contents_->data(), part.data());
  const std::string_view in_line = before.substr(before.rfind('\n') + 1);
  const auto line = 1 + std::count(before.begin(), before.end(), '\n');
  const auto column =
      1 + std::ssize(in_line) - std::count_if(in_line.begin(), in_line.end(), is_continuation);
  return origin_ + ", line " + std::to_string(line) + ", column " + std::to_string(column) + ": ";
}

void Text::refuse(std::string_view part, const std::string& cause) const {
  throw Error(place(part) + cause);
}

void Text::refuse_for(const std::string& expected, std::string_view part) const {
  refuse(part, "expected " + expected + ", but " +
                   (part.empty() ? "the file ends" : "found " + quote(part)));
}

std::string_view trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.find_first_not_of(blanks), text.size()));
  return text.substr(0, text.find_last_not_of(blanks) + 1);
}

std::string_view take_line(std::string_view& rest) {
  const std::string_view line = rest.substr(0, rest.find('\n'));
  rest.remove_prefix(std::min(line.size() + 1, rest.size()));
  if (line.starts_with("```")) return line.substr(0, 0);
  for (std::size_t at = line.find('#'); at != std::string_view::npos; at = line.find('#', at + 1)) {
    const bool starts_word = at == 0 || line[at - 1] == ' ' || line[at - 1] == '\t';
    if (starts_word && starts_comment(line.substr(at))) {
      return starts_hidden_cell(line, at) ? line : line.substr(0, at);
    }
  }
  return line;
}

std::string_view take_filled_line(std::string_view& rest) {
  while (!rest.empty()) {
    const std::string_view line = trimmed(take_line(rest));
    if (!line.empty()) return line;
  }
  return rest;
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

}  // namespace errbound::detail
