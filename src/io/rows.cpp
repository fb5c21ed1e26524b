#include <algorithm>
#include <optional>
#include <utility>

#include "io/ambiguity.hpp"
#include "io/field.hpp"
#include "io/numeral.hpp"
#include "io/readers.hpp"
#include "io/row.hpp"

namespace errbound::detail {
namespace {

bool names_row_numbers(std::string_view name) {
  return is_among(lower(name), {"i", "id", "idx", "index", "no", "no.", "nr", "row"});
}

class RowParser {
 public:
  RowParser(const Text& text, Fields headings, std::string_view from)
      : text_(text), headings_(std::move(headings)), rest_(from) {}

  Array parse() {
    std::string_view later_rows = rest_;
    const std::string_view first_line = take_line(later_rows);
    separator_ = separator_of(first_line, later_rows);
    TextRow first(first_line, separator_);
    if (has_numbered_columns(first, later_rows)) {
      rest_ = later_rows;
      read_rows(TextRow(take_line(later_rows), separator_));
      drop_index();
    } else {
      read_rows(first);
      require_headings(text_, headings_, separator_, columns_);
      if (first.empty_before > 0 && fields_.size() == columns_ && separator_ != '\t' &&
          separator_ != '|') {
        refuse_field(text_, first_line.substr(0, 0));
      }
      if (headings_.empty()) {
        refuse_numbered_columns(first);
      } else {
        refuse_starred_row(first_line);
        apply_header(TextRow(headings_.back(), separator_), first);
      }
    }
    if (separator_ == ';' && columns_ == 1 && contains(fields_.front(), ",")) {
      text_.refuse(first_line,
                   quote(first_line) +
                       " may be one number or two; remove the semicolons, and use decimal points");
    }
    require_numbers(text_, fields_, separator_, columns_);
    if (columns_ == 1) require_no_hidden_cell(text_);
    if (!has_names_) require_no_size_line(text_, first_line, fields_, columns_);
    const bool in_doubt = separator_ == ',' && !has_names_ &&
                          !text_.contents().starts_with("sep=,") &&
                          may_have_decimal_commas(fields_, columns_);
    const Shape shape{fields_.size() / columns_, columns_};
    const Array array = table_array(text_, shape, std::move(fields_), false);
    return in_doubt ? only_as_result(text_, first_line, array) : array;
  }

 private:
  /// pandas writes ",0,1,2" above rows that start with 0, 1 and so on.
  bool has_numbered_columns(const TextRow& first, std::string_view later_rows) const {
    const TextRow second(take_line(later_rows), separator_);
    return first.empty_before == 1 && counts_up(first.fields, 0) && second.empty_before == 0 &&
           second.fields.size() == first.fields.size() + 1 && second.fields.front() == "0";
  }

  void read_rows(const TextRow& first) {
    columns_ = first.fields.size();
    std::optional<std::string_view> empty_row;
    while (!rest_.empty()) {
      const TextRow row(take_line(rest_), separator_);
      if (row.fields.empty()) {
        if (!empty_row && is_empty_row(row.line)) empty_row = row.line;
        // Spreadsheets leave empty rows at the end, but not as "".
        if (trimmed(row.line) == "\"\"" && columns_ == 1)
          refuse_field(text_, row.line.substr(0, 0));
        continue;
      }
      if (empty_row) refuse_empty_row(text_, *empty_row);
      if (row.empty_before > first.empty_before) refuse_field(text_, row.line.substr(0, 0));
      if (row.empty_before < first.empty_before) refuse_field(text_, first.line.substr(0, 0));
      if (row.fields.size() != columns_) refuse_ragged(first, row);
      fields_.insert(fields_.end(), row.fields.begin(), row.fields.end());
    }
  }

  [[noreturn]] void refuse_ragged(const TextRow& first, const TextRow& row) const {
    for (const TextRow* each : {&first, &row}) {
      for (const std::string_view field : each->fields) {
        if (!parse_numeral(field, Mark::point_or_comma)) refuse_field(text_, field);
      }
    }
    const TextRow& shorter = row.fields.size() < columns_ ? row : first;
    if (shorter.empty_after > 0) refuse_field(text_, shorter.line.substr(shorter.line.size()));
    const bool may_be_decimal = separator_ == ',' && columns_ + row.fields.size() == 3;
    text_.refuse(row.line, "this row has " + count_text(row.fields.size(), "field") +
                               ", but the first row has " + std::to_string(columns_) +
                               (may_be_decimal ? "; if the commas are decimal, use points" : ""));
  }

  /// Without its index, pandas writes a header that reads as data.
  void refuse_numbered_columns(const TextRow& first) const {
    if (separator_ != ' ' && columns_ > 1 && fields_.size() > columns_ &&
        counts_up(first.fields, 0) &&
        std::none_of(fields_.begin() + std::ssize(first.fields), fields_.end(), is_integer)) {
      text_.refuse(first.line, quote(first.line) + " may number the columns; start it with # " +
                                   "if it does, or write 0.0 if it is data");
    }
  }

  /// Fortran fills a field with stars if the number does not fit, so they keep the rows' width.
  void refuse_starred_row(std::string_view first_line) const {
    const std::string_view line = headings_.back();
    if (line.size() == first_line.size() && line.find_first_not_of("* ,") == std::string::npos) {
      text_.refuse(line,
                   "these stars may be numbers too wide for their fields; if they are a "
                   "heading, start it with #");
    }
  }

  void apply_header(const TextRow& header, const TextRow& first) {
    const std::size_t names = header.fields.size();
    const bool unnamed = header.empty_before == first.empty_before + 1 && names + 1 == columns_;
    const bool named = names == columns_ && columns_ > 1 &&
                       (header.fields.front() == "Unnamed: 0" || header.fields.front() == "#");
    if (unnamed || named) return drop_index();
    // Words that only spaces separate may as well be a title.
    has_names_ = names == columns_ && columns_ > 1 && separator_ != ' ';
    const bool is_numbered = columns_ > 1 && fields_.size() > columns_ &&
                             (counts_up(fields_, 0, columns_) || counts_up(fields_, 1, columns_));
    if (is_numbered && names == columns_ && names_row_numbers(header.fields.front())) {
      text_.refuse(header.line,
                   "the column " + quote(header.fields.front()) +
                       " seems to number the rows; remove it, or rename it if it is data");
    }
    if (names > columns_ && separator_ != ' ' && first.empty_before > header.empty_before) {
      refuse_field(text_, first.line.substr(0, 0));
    }
    if (names > columns_ && first.empty_after > 0) {
      refuse_field(text_, first.line.substr(first.line.size()));
    }
    if (2 * names == columns_ && header.empty_after == 0 && separator_ == ',' &&
        !contains(first.line, ", ") && std::all_of(fields_.begin(), fields_.end(), is_integer)) {
      text_.refuse(first.line, quote(first.line) + " under " + count_text(names, "name") +
                                   " may have decimal commas; use points, or name every column");
    }
    if (is_numbered && names + 1 == columns_) {
      text_.refuse(first.line,
                   "the first column has no name and seems to number the rows; "
                   "remove it, or name it if it is data");
    }
  }

  void drop_index() {
    Fields kept;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (i % columns_ != 0) {
        kept.push_back(fields_[i]);
      } else if (!is_integer(fields_[i])) {
        text_.refuse(fields_[i], "the first column has no name, but " + quote(fields_[i]) +
                                     " is not a row number; name the column or remove it");
      }
    }
    fields_ = std::move(kept);
    --columns_;
    has_names_ = true;
  }

  const Text& text_;
  Fields headings_;
  std::string_view rest_;
  char separator_ = ' ';
  std::size_t columns_ = 0;
  bool has_names_ = false;
  Fields fields_;
};

}  // namespace

Array parse_rows(const Text& text, Fields headings, std::string_view from) {
  return RowParser(text, std::move(headings), from).parse();
}

}  // namespace errbound::detail
