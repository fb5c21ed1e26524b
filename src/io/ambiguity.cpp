#include "io/ambiguity.hpp"

#include <algorithm>

#include "io/field.hpp"
#include "io/numeral.hpp"
#include "io/row.hpp"

namespace errbound::detail {
namespace {

bool is_value(std::string_view field) {
  return parse_numeral(field, Mark::point_or_comma).has_value();
}

bool is_word(std::string_view line) { return words(line, punctuation).size() == 1; }

/// A leading zero gives away 0,05 and 1,000 and 1 000.
bool may_be_one_number(std::string_view left, std::string_view right) {
  return right.size() >= 2 && right[0] == '0' && is_digit(right[1]) && is_integer(left) &&
         left.data() + left.size() + 1 == right.data();
}

[[noreturn]] void refuse_split(const Text& text, std::string_view left, std::string_view right) {
  text.refuse(left, quote({left.data(), right.data() + right.size()}) +
                        " may be one number or two; use decimal points, and no thousands " +
                        "separators or leading zeros");
}

/// Whether the field is like 1,234 for a comma, or 1.234 for a point.
bool may_be_thousands(std::string_view field, char mark) {
  if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
  const std::size_t at = field.find(mark);
  return at >= 1 && at <= 3 && field.front() != '0' && field.size() == at + 4 &&
         is_integer(field.substr(at + 1));
}

/// A file has one decimal mark, and some field must show that it does not group thousands.
void require_clear_mark(const Text& text, const Fields& fields, char mark) {
  const auto has = [](char c) {
    return [c](std::string_view field) { return contains(field, {&c, 1}); };
  };
  const auto example = std::find_if(fields.begin(), fields.end(), has(mark));
  if (example == fields.end()) return;
  const auto other = std::find_if(fields.begin(), fields.end(), has(mark == ',' ? '.' : ','));
  if (other != fields.end()) {
    const auto [earlier, later] = std::minmax(example, other);
    text.refuse(*later, quote(*later) + " and the earlier " + quote(*earlier) +
                            " differ; use one decimal mark and no thousands separators");
  }
  if (std::all_of(example, fields.end(), [&](std::string_view field) {
        return !has(mark)(field) || may_be_thousands(field, mark);
      })) {
    text.refuse(*example, quote(*example) + " may have a decimal mark or a thousands " +
                              "separator; add a zero to the one, or remove the other");
  }
}

}  // namespace

void require_headings(const Text& text, const Fields& headings, char separator,
                      std::size_t columns) {
  for (const std::string_view& line : headings) {
    require_no_scale(text, line);
    const TextRow row(line, separator);
    const Fields parts = words(line, punctuation);
    const auto numbers =
        static_cast<std::size_t>(std::count_if(parts.begin(), parts.end(), is_value));
    const bool fits_table =
        row.fields.size() == columns && std::any_of(row.fields.begin(), row.fields.end(), is_value);
    // Just above the data, "about 5" or "row: 1 2" may be its first row.
    const bool labelled_row = &line == &headings.back() && numbers == columns && columns > 0;
    if (2 * numbers > parts.size() || fits_table || labelled_row) {
      text.refuse(line, quote(trimmed(line)) +
                            " mixes words and numbers; if it is a heading, start it with #");
    }
  }
  if (columns == 1 && headings.size() > 1 && is_word(headings.back()) &&
      is_word(headings[headings.size() - 2])) {
    text.refuse(headings.back(),
                quote(trimmed(headings.back())) +
                    " is not a number; if it is a second heading, start it with #");
  }
}

void require_no_size_line(const Text& text, std::string_view first_line, const Fields& fields,
                          std::size_t columns) {
  const auto second_row = fields.begin() + static_cast<std::ptrdiff_t>(columns);
  const std::size_t later_rows = fields.size() / columns - 1;
  // Among integers, a first row of integers is nothing special.
  if (later_rows < 2 || !std::all_of(fields.begin(), second_row, is_integer) ||
      std::all_of(second_row, fields.end(), is_integer)) {
    return;
  }
  const std::string count = std::to_string(later_rows);
  if (fields[0] == count && (columns == 1 || (columns == 2 && fields[1] == "2"))) {
    text.refuse(first_line, quote(trimmed(first_line)) + " may be the size of what follows; " +
                                "start it with # if it is, or write " + count + ".0 if it is data");
  }
  bool has_subscripts = columns == 3 && fields[2] == count;
  for (std::size_t i = columns; has_subscripts && i < fields.size(); i += columns) {
    has_subscripts = is_integer(fields[i]) && is_integer(fields[i + 1]);
  }
  if (has_subscripts) {
    text.refuse(first_line, quote(trimmed(first_line)) + " may be the sizes of a sparse matrix; " +
                                "add Matrix Market's banner, or write " + count +
                                ".0 if it is data");
  }
}

void require_numbers(const Text& text, const Fields& fields, char separator, std::size_t columns) {
  const bool may_split = separator == ',' || separator == ' ';
  for (std::size_t i = 0; i < fields.size(); ++i) {
    if (!is_value(fields[i])) refuse_field(text, fields[i]);
    if (may_split && i % columns != 0 && may_be_one_number(fields[i - 1], fields[i])) {
      refuse_split(text, fields[i - 1], fields[i]);
    }
  }
  if (separator == ',' && columns == 2 && std::all_of(fields.begin(), fields.end(), is_integer)) {
    // No integer prints as -0, but the whole part of -0,5 does.
    for (std::size_t i = 0; i < fields.size(); i += 2) {
      if (fields[i] == "-0") refuse_split(text, fields[i], fields[i + 1]);
    }
  }
  require_clear_mark(text, fields, ',');
  if (separator == ';' && std::any_of(fields.begin(), fields.end(), is_integer)) {
    require_clear_mark(text, fields, '.');
  }
}

}  // namespace errbound::detail
