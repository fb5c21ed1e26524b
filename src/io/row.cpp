#include "io/row.hpp"

#include "io/field.hpp"

namespace errbound::detail {
namespace {

/// Whether some row has only spaces between two of its words.
bool separates_by_spaces(std::string_view rows) {
  if (!contains(rows, " ")) return false;
  while (!rows.empty()) {
    for (const std::string_view field : words(take_line(rows), "\t")) {
      if (contains(trimmed(field), " ")) return true;
    }
  }
  return false;
}

}  // namespace

char separator_of(std::string_view row, std::string_view later_rows) {
  if (contains(row, ";")) return ';';
  if (contains(row, "|")) return '|';
  const Fields parts = words(row);
  bool tabs = false;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (parts[i - 1].ends_with(',') || parts[i].starts_with(',')) return ',';
    if (!contains({parts[i - 1].data(), parts[i].data()}, "\t")) return ' ';
    tabs = true;
  }
  if (tabs) return separates_by_spaces(later_rows) ? ' ' : '\t';
  return contains(row, ",") || contains(later_rows, ",") ? ',' : ' ';
}

TextRow::TextRow(std::string_view text, char separator) : line(text) {
  const bool spaces = separator == ' ';
  bool in_quotes = false;
  std::size_t start = 0;
  for (std::size_t i = 0; i <= line.size(); ++i) {
    if (i < line.size()) {
      if (line[i] == '"') in_quotes = !in_quotes;
      if (in_quotes || (line[i] != separator && !(spaces && line[i] == '\t'))) continue;
    }
    const std::string_view raw = line.substr(start, i - start);
    start = i + 1;
    if (spaces && raw.empty()) continue;
    if (fields.empty() && unquoted(raw).empty()) {
      ++empty_before;
    } else {
      fields.push_back(unquoted(raw));
    }
  }
  for (; !fields.empty() && fields.back().empty(); ++empty_after) fields.pop_back();
}

}  // namespace errbound::detail
