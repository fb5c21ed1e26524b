// Skips the headings of a text, and tells rows from brackets.

#include <utility>

#include <errbound/error.hpp>

#include "io/ambiguity.hpp"
#include "io/field.hpp"
#include "io/readers.hpp"

namespace errbound::detail {

Array table_array(const Text& text, Shape shape, Fields fields, bool from_one_printer) {
  if (shape.size() == 2 && shape[1] == 1) from_one_printer = true;
  if (shape.size() == 2 && (shape[0] == 1 || shape[1] == 1)) shape = {fields.size()};
  return text_array(text, std::move(shape), std::move(fields), from_one_printer);
}

Array parse_table(const Text& text) {
  const std::string_view contents = text.contents();
  const auto from = [&](std::string_view part) {
    return contents.substr(static_cast<std::size_t>(part.data() - contents.data()));
  };
  require_plain_octave_save(text);
  Fields headings;
  std::optional<std::string_view> empty_row;  // Between the last heading and the data.
  for (std::string_view rest = contents; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (is_prompt(trimmed(line))) continue;
    if (const std::optional<std::string_view> print = bracketed_print(line)) {
      require_headings(text, headings, ' ', 0);
      return parse_brackets(text, from(*print));
    }
    if (line.starts_with("sep=")) continue;  // A note for Excel.
    const std::size_t start = line.find_first_not_of(punctuation);
    if (start == std::string_view::npos) {
      if (!empty_row && is_empty_row(line)) empty_row = line;
      continue;
    }
    if (resembles_number(line.substr(start, line.find_first_of(punctuation, start) - start))) {
      if (empty_row) refuse_empty_row(text, *empty_row);
      return parse_rows(text, std::move(headings), from(line));
    }
    headings.push_back(line);
    empty_row.reset();
  }
  if (headings.empty()) throw Error(text.origin() + ": the file holds no numbers");
  text.refuse(headings.back(),
              "no line starts with a number; the last is " + quote(trimmed(headings.back())));
}

}  // namespace errbound::detail
