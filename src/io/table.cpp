#include <algorithm>
#include <optional>
#include <utility>

#include <errbound/error.hpp>

#include "io/numeral.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

constexpr std::size_t npos = std::string_view::npos;
/// Everything that may stand between two values, for use before the separator is known.
constexpr std::string_view punctuation = " \t,;|\"'[]{}";

bool contains(std::string_view text, std::string_view part) { return text.find(part) != npos; }

bool is_integer(std::string_view field) {
  if (field.starts_with('-')) field.remove_prefix(1);
  return !field.empty() && std::all_of(field.begin(), field.end(), is_digit);
}

bool is_missing_value(std::string_view word) {
  const std::string small = lower(word);
  for (const std::string_view marker : {"na", "n/a", "<na>", "null", "none", "-", "?", "..."}) {
    if (small == marker) return true;
  }
  return word.size() > 3 && word.starts_with('#') && word[1] != ' ' &&
         (word == "#N/A" || word.ends_with('!') || word.ends_with('?'));
}

/// Whether a word is a number, or was probably meant as one: 1.5x, O.5, l2.5, $3, NA.
bool resembles_number(std::string_view word) {
  if (parse_numeral(word) || is_missing_value(word)) return true;
  const std::size_t digit = word.find_first_of("0123456789");
  if (digit == npos) return false;
  const std::string_view prefix = word.substr(0, digit);
  const auto letters = std::count_if(prefix.begin(), prefix.end(), is_letter);
  if (letters == 0) return prefix.size() <= 4;
  return letters == 1 && (contains(word, ".") || prefix == "O" || prefix == "l");
}

[[noreturn]] void refuse_field(const Text& text, std::string_view field) {
  if (field.empty()) text.refuse(field, "the field is empty; write nan for a missing value");
  if (contains(field, "...") || contains(field, "\u2026")) {
    text.refuse(field,
                quote(field) + " stands for elided values; print them all, or use numpy.save");
  }
  std::string ungrouped(field);
  std::erase_if(ungrouped, [](char c) { return contains(".,' _\u00a0\u202f\u2019", {&c, 1}); });
  std::string hint;
  if (is_integer(ungrouped)) hint = "; use one decimal mark and no thousands separators";
  if (field.starts_with("0x")) hint = "; a hexadecimal float needs an exponent, as in 0x1.8p0";
  text.refuse(field, quote(field) + " is not a number" + hint);
}

/// A single row or column is a list.
Array table_array(const std::shared_ptr<const Text>& text, Shape shape, Fields fields,
                  bool from_one_printer) {
  if (shape.size() == 2 && shape[1] == 1) from_one_printer = true;
  if (shape.size() == 2 && (shape[0] == 1 || shape[1] == 1)) shape = {fields.size()};
  return text_array(text, std::move(shape), std::move(fields), from_one_printer);
}

// Nested brackets, as numpy, torch, JSON and C write them.

/// Removes a leading "array(", "tensor(" or "np.float32(".
bool take_call(std::string_view& text) {
  const std::size_t open = text.substr(0, 16).find('(');
  if (open == npos) return false;
  const std::string_view name = text.substr(0, open);
  for (const std::string_view known : {"array", "np.array", "tensor", "torch.tensor", "np.float32",
                                       "np.float64", "np.int32", "np.int64"}) {
    if (name != known) continue;
    text.remove_prefix(open + 1);
    return true;
  }
  return false;
}

bool opens_bracket(std::string_view text) { return text.starts_with('[') || text.starts_with('{'); }

/// The part of a line where a bracketed print starts, past any label such as "x =".
std::optional<std::string_view> bracketed_print(std::string_view line) {
  line = trimmed(line);
  if (!line.empty() && is_letter(line.front())) {
    const std::size_t label_end = line.find_first_of("=:[{(");
    if (label_end != npos && (line[label_end] == '=' || line[label_end] == ':')) {
      line = trimmed(line.substr(label_end + 1));
    }
  }
  std::string_view inside = line;
  if (take_call(inside)) return line;
  if (!opens_bracket(line)) return std::nullopt;
  // A title may be in brackets too.
  inside.remove_prefix(std::min(inside.find_first_not_of("[{ \t"), inside.size()));
  const Fields first = words(inside.substr(0, 64), punctuation);
  if (first.empty() || resembles_number(first.front()) || take_call(inside)) return line;
  return std::nullopt;
}

class BracketParser {
 public:
  BracketParser(std::shared_ptr<const Text> text, std::string_view from)
      : text_(std::move(text)), rest_(from) {}

  /// Several prints, one after the other, are the rows of one array.
  Array parse() {
    std::size_t prints = 0;
    for (; !rest_.empty(); ++prints) {
      const bool call = take_call(rest_);
      if (!call && !opens_bracket(rest_)) {
        text_->refuse(rest_, quote(rest_.substr(0, rest_.find('\n'))) + " is outside the brackets");
      }
      read_item(0);
      if (call) skip_call_end();
      if (!take(',')) take(';');
      skip_blanks();
    }
    if (prints > 1 || shape_.empty()) shape_.insert(shape_.begin(), prints);
    return table_array(text_, std::move(shape_), std::move(fields_), prints == 1);
  }

 private:
  static constexpr std::size_t deepest = 64;

  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
      std::string_view after = rest_;
      if (!rest_.starts_with('#') || !take_line(after).empty()) return;
      rest_ = after;
    }
  }

  bool take(char c) {
    skip_blanks();
    if (!rest_.starts_with(c)) return false;
    rest_.remove_prefix(1);
    return true;
  }

  /// Passes over notes such as ", dtype=float32)" and ", device='cuda:0')".
  void skip_call_end() {
    if (take(')')) return;
    const bool notes = take(',');
    skip_blanks();
    const std::size_t name_end = rest_.find_first_not_of("abcdefghijklmnopqrstuvwxyz_");
    if (notes && name_end != npos && rest_[name_end] == '=') {
      int depth = 1;
      for (std::size_t i = name_end; i < rest_.size(); ++i) {
        if (rest_[i] == '(') ++depth;
        if (rest_[i] != ')' || --depth > 0) continue;
        rest_.remove_prefix(i + 1);
        return;
      }
    }
    text_->refuse(rest_, "expected a closing parenthesis");
  }

  void read_item(std::size_t depth) {
    skip_blanks();
    const bool list = opens_bracket(rest_);
    // The first number fixes the depth of them all.
    if (list && fields_.empty() && depth < deepest) shape_.push_back(0);
    if (list != (depth < shape_.size())) text_->refuse(rest_, "the brackets are nested unevenly");
    if (list) {
      read_list(depth);
    } else {
      read_number();
    }
  }

  void read_list(std::size_t depth) {
    const std::string_view start = rest_;
    const char close = start.front() == '[' ? ']' : '}';
    rest_.remove_prefix(1);
    std::size_t count = 0;
    std::size_t commas = 0;
    for (; !take(close); ++count) {
      if (rest_.empty()) text_->refuse(start, "this bracket is never closed");
      // In [0,5 1,5] the commas are not separators.
      if (commas != 0 && commas != count) {
        text_->refuse(rest_, "the list is separated partly by commas and partly by spaces");
      }
      read_item(depth + 1);
      if (take(',')) ++commas;
    }
    if (count == 0) text_->refuse(start, "the array is empty");
    if (shape_[depth] == 0) shape_[depth] = count;
    if (count != shape_[depth]) {
      text_->refuse(start, "this row has " + counted(count, "element") + ", but the first has " +
                               std::to_string(shape_[depth]));
    }
  }

  void read_number() {
    const bool call = take_call(rest_);
    std::string_view field = rest_.substr(0, rest_.find_first_of(" \t\n,[]{})"));
    if (contains(field, "(") && rest_.substr(field.size()).starts_with(')')) {
      field = rest_.substr(0, field.size() + 1);  // nan(ind)
    }
    if (field.empty() && !rest_.starts_with(',')) field = rest_.substr(0, 1);
    if (!parse_numeral(field)) refuse_field(*text_, field);
    fields_.push_back(field);
    rest_.remove_prefix(field.size());
    if (call) skip_call_end();
  }

  std::shared_ptr<const Text> text_;
  std::string_view rest_;
  Shape shape_;
  Fields fields_;
};

// Rows of separated fields.

/// The separator of the first row of data. A space stands for any run of blanks.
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
  if (tabs) return '\t';
  return contains(row, ",") || contains(later_rows, ",") ? ',' : ' ';
}

std::string_view unquoted(std::string_view field) {
  field = trimmed(field);
  const bool quoted = field.size() >= 2 && field.front() == field.back() &&
                      (field.front() == '"' || field.front() == '\'');
  return quoted ? trimmed(field.substr(1, field.size() - 2)) : field;
}

/// A line's fields, without the empty ones at either end.
struct Row {
  Row(std::string_view text, char separator) : line(text) {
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

  std::string_view line;
  Fields fields;
  std::size_t empty_before = 0;
  std::size_t empty_after = 0;
};

/// Whether fields 0, stride, 2 stride and so on are first, first + 1, first + 2 and so on.
bool counts_up(const Fields& fields, std::size_t first, std::size_t stride = 1) {
  for (std::size_t i = 0; i < fields.size(); i += stride) {
    if (fields[i] != std::to_string(first + i / stride)) return false;
  }
  return true;
}

/// Whether the field is like 1,234 for a comma, or 1.234 for a point.
bool may_be_thousands(std::string_view field, char mark) {
  if (field.starts_with('-') || field.starts_with('+')) field.remove_prefix(1);
  const std::size_t at = field.find(mark);
  return at >= 1 && at <= 3 && field.front() != '0' && field.size() == at + 4 &&
         is_integer(field.substr(at + 1));
}

/// A heading is skipped, so it must not be a row of data with a mistake in it.
void require_heading(const Text& text, const Row& row, std::size_t columns) {
  const Fields parts = words(row.line, punctuation);
  const auto is_number = [](std::string_view word) { return parse_numeral(word).has_value(); };
  const bool mostly_numbers =
      2 * std::count_if(parts.begin(), parts.end(), is_number) > std::ssize(parts);
  const auto is_value = [](std::string_view field) {
    return parse_numeral(field, Mark::point_or_comma).has_value();
  };
  const bool fits_table =
      row.fields.size() == columns && std::any_of(row.fields.begin(), row.fields.end(), is_value);
  if (mostly_numbers || fits_table) {
    text.refuse(row.line, quote(trimmed(row.line)) +
                              " mixes words and numbers; if it is a heading, start it with #");
  }
}

class RowParser {
 public:
  RowParser(std::shared_ptr<const Text> text, Fields headings, std::string_view from)
      : text_(std::move(text)), headings_(std::move(headings)), rest_(from) {}

  Array parse() {
    std::string_view later_rows = rest_;
    const std::string_view first_line = take_line(later_rows);
    separator_ = separator_of(first_line, later_rows);
    Row first(first_line, separator_);
    if (has_numbered_columns(first, later_rows)) {
      rest_ = later_rows;
      read_rows(Row(take_line(later_rows), separator_));
      drop_index();
    } else {
      read_rows(first);
      for (const std::string_view line : headings_) {
        require_heading(*text_, Row(line, separator_), columns_);
      }
      if (first.empty_before > 0 && fields_.size() == columns_ && separator_ != '\t' &&
          separator_ != '|') {
        refuse_field(*text_, first_line.substr(0, 0));
      }
      if (headings_.empty()) {
        refuse_numbered_columns(first);
      } else {
        apply_header(Row(headings_.back(), separator_), first);
      }
    }
    require_numbers();
    const Shape shape{fields_.size() / columns_, columns_};
    return table_array(text_, shape, std::move(fields_), false);
  }

 private:
  /// pandas writes ",0,1,2" above rows that start with 0, 1 and so on.
  bool has_numbered_columns(const Row& first, std::string_view later_rows) const {
    const Row second(take_line(later_rows), separator_);
    return first.empty_before == 1 && counts_up(first.fields, 0) && second.empty_before == 0 &&
           second.fields.size() == first.fields.size() + 1 && second.fields.front() == "0";
  }

  void read_rows(const Row& first) {
    columns_ = first.fields.size();
    while (!rest_.empty()) {
      const Row row(take_line(rest_), separator_);
      // In a single column, "" is how a missing value differs from a blank line.
      if (row.fields.empty() && (columns_ > 1 || !contains(row.line, "\"\""))) continue;
      if (row.fields.empty() || row.empty_before > first.empty_before) {
        refuse_field(*text_, row.line.substr(0, 0));
      }
      if (row.empty_before < first.empty_before) refuse_field(*text_, first.line.substr(0, 0));
      if (row.fields.size() != columns_) refuse_ragged(first, row);
      fields_.insert(fields_.end(), row.fields.begin(), row.fields.end());
    }
  }

  [[noreturn]] void refuse_ragged(const Row& first, const Row& row) const {
    for (const Row* each : {&first, &row}) {
      for (const std::string_view field : each->fields) {
        if (!parse_numeral(field, Mark::point_or_comma)) refuse_field(*text_, field);
      }
    }
    const Row& shorter = row.fields.size() < columns_ ? row : first;
    if (shorter.empty_after > 0) refuse_field(*text_, shorter.line.substr(shorter.line.size()));
    text_->refuse(row.line, "this row has " + counted(row.fields.size(), "field") +
                                ", but the first row has " + std::to_string(columns_));
  }

  /// Without its index, pandas writes a header that reads as data.
  void refuse_numbered_columns(const Row& first) const {
    if (separator_ != ' ' && columns_ > 1 && fields_.size() > columns_ &&
        counts_up(first.fields, 0) &&
        std::none_of(fields_.begin() + std::ssize(first.fields), fields_.end(), is_integer)) {
      text_->refuse(first.line, quote(first.line) + " may number the columns; start it with # " +
                                    "if it does, or write 0.0 if it is data");
    }
  }

  void apply_header(const Row& header, const Row& first) {
    const std::size_t names = header.fields.size();
    const bool unnamed = header.empty_before == first.empty_before + 1 && names + 1 == columns_;
    const bool named = names == columns_ && columns_ > 1 &&
                       (header.fields.front() == "Unnamed: 0" || header.fields.front() == "#");
    if (unnamed || named) return drop_index();
    if (names > columns_ && separator_ != ' ' && first.empty_before > header.empty_before) {
      refuse_field(*text_, first.line.substr(0, 0));
    }
    if (names > columns_ && first.empty_after > 0) {
      refuse_field(*text_, first.line.substr(first.line.size()));
    }
    if (names + 1 != columns_) return;
    if (fields_.size() > columns_ &&
        (counts_up(fields_, 0, columns_) || counts_up(fields_, 1, columns_))) {
      text_->refuse(first.line, "the first column has no name and seems to number the rows; " +
                                    std::string("remove it, or name it if it is data"));
    }
    if (names == 1 && header.empty_after == 0 && separator_ == ',' && !contains(first.line, ", ") &&
        std::all_of(fields_.begin(), fields_.end(), is_integer)) {
      text_->refuse(first.line, quote(first.line) + " under one name may be one number or two; " +
                                    "use decimal points, or name both columns");
    }
  }

  void drop_index() {
    Fields kept;
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (i % columns_ != 0) {
        kept.push_back(fields_[i]);
      } else if (!is_integer(fields_[i])) {
        text_->refuse(fields_[i], "the first column has no name, but " + quote(fields_[i]) +
                                      " is not a row number; name the column or remove it");
      }
    }
    fields_ = std::move(kept);
    --columns_;
  }

  void require_numbers() const {
    for (std::size_t i = 0; i < fields_.size(); ++i) {
      if (!parse_numeral(fields_[i], Mark::point_or_comma)) refuse_field(*text_, fields_[i]);
      if (i % columns_ != 0) refuse_split_number(fields_[i - 1], fields_[i]);
    }
    require_clear_mark(',');
    if (separator_ == ';' && std::any_of(fields_.begin(), fields_.end(), is_integer)) {
      require_clear_mark('.');
    }
  }

  /// A leading zero gives away 0,05 and 1,000 and 1 000.
  void refuse_split_number(std::string_view left, std::string_view right) const {
    if (right.size() < 2 || right[0] != '0' || !is_digit(right[1]) || !is_integer(left)) return;
    const std::string_view both(left.data(), right.data() + right.size());
    if (both.size() == left.size() + 1 + right.size() && (separator_ == ',' || separator_ == ' ')) {
      text_->refuse(left, quote(both) + " may be one number or two; use decimal points, and no " +
                              "thousands separators or leading zeros");
    }
  }

  /// A file has one decimal mark, and some field must show that it does not group thousands.
  void require_clear_mark(char mark) const {
    const auto has = [](char c) {
      return [c](std::string_view field) { return field.find(c) != npos; };
    };
    const auto example = std::find_if(fields_.begin(), fields_.end(), has(mark));
    if (example == fields_.end()) return;
    const auto other = std::find_if(fields_.begin(), fields_.end(), has(mark == ',' ? '.' : ','));
    if (other != fields_.end()) {
      const auto [earlier, later] = std::minmax(example, other);
      text_->refuse(*later, quote(*later) + " and the earlier " + quote(*earlier) +
                                " differ; use one decimal mark and no thousands separators");
    }
    if (std::all_of(example, fields_.end(), [&](std::string_view field) {
          return !has(mark)(field) || may_be_thousands(field, mark);
        })) {
      text_->refuse(*example, quote(*example) + " may have a decimal mark or a thousands " +
                                  "separator; add a zero to the one, or remove the other");
    }
  }

  std::shared_ptr<const Text> text_;
  Fields headings_;
  std::string_view rest_;
  char separator_ = ' ';
  std::size_t columns_ = 0;
  Fields fields_;
};

}  // namespace

Array parse_table(const std::shared_ptr<const Text>& text) {
  const std::string_view contents = text->contents();
  const auto from = [&](std::string_view part) {
    return contents.substr(static_cast<std::size_t>(part.data() - contents.data()));
  };
  Fields headings;
  for (std::string_view rest = contents; !rest.empty();) {
    const std::string_view line = take_line(rest);
    if (const std::optional<std::string_view> print = bracketed_print(line)) {
      for (const std::string_view heading : headings) require_heading(*text, Row(heading, ' '), 0);
      return BracketParser(text, from(*print)).parse();
    }
    const std::size_t start = line.find_first_not_of(punctuation);
    if (start == npos) {
      // pandas writes a NaN in a single column as "", which must not vanish.
      if (trimmed(line) == "\"\"" && !headings.empty()) refuse_field(*text, line.substr(0, 0));
      continue;
    }
    if (resembles_number(line.substr(start, line.find_first_of(punctuation, start) - start))) {
      return RowParser(text, std::move(headings), from(line)).parse();
    }
    headings.push_back(line);
  }
  if (headings.empty()) throw Error(text->origin() + ": the file holds no numbers");
  text->refuse(headings.back(),
               "no line starts with a number; the last is " + quote(trimmed(headings.back())));
}

}  // namespace errbound::detail
