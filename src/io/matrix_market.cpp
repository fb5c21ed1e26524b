// NIST's exchange format. Debian's readers of it, in CHOLMOD and Eigen, return doubles, and an
// input must be rounded once from its digits.

#include <initializer_list>
#include <utility>

#include <fmt/format.h>

#include "io/binary_array.hpp"
#include "io/entries.hpp"
#include "io/field.hpp"
#include "io/limits.hpp"
#include "io/numeral.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

/// The text from its banner on, if that comes before any number.
std::optional<std::string_view> from_banner(std::string_view rest) {
  while (!rest.empty()) {
    const std::string_view from = rest;
    const std::string_view line = trimmed(take_line(rest));
    const std::size_t start = line.find_first_not_of("%\"");
    if (start == std::string_view::npos) continue;
    if (contains(line.substr(0, start), "%") && lower(line.substr(start, 12)) == "matrixmarket") {
      return from;
    }
    if (is_digit(line.front()) || line.front() == '-') break;
  }
  return std::nullopt;
}

class MarketParser {
 public:
  MarketParser(const Text& text, std::string_view from) : text_(text), rest_(from) {}

  Array parse() {
    read_banner();
    const std::size_t count = read_sizes();
    for (std::size_t done = 0; done < count; ++done) {
      const std::string_view line = next_line();
      if (line.empty()) {
        text_.refuse(line, "the file ends after " + std::to_string(done) + " of its " +
                               std::to_string(count) + " entries");
      }
      if (sparse_) {
        read_triple(line);
      } else {
        read_next_in_column(line);
      }
    }
    const std::string_view extra = next_line();
    if (!extra.empty()) {
      text_.refuse(extra, "this is one entry more than the " + std::to_string(count) +
                              " that the sizes give");
    }
    return entry_array(text_, {rows_, columns_}, std::move(entries_), meaning_, sparse_);
  }

 private:
  /// The next line that is neither blank nor a comment, or an empty view of the end.
  std::string_view next_line() {
    while (!rest_.empty()) {
      const std::string_view line = take_line(rest_);
      const std::string_view data = trimmed(line.substr(0, line.find('%')));
      if (!data.empty()) return data;
    }
    return rest_;
  }

  Fields fields_of(std::string_view line, std::size_t count, const std::string& what) const {
    Fields fields = words(line);
    if (fields.size() != count) text_.refuse_for(what, line);
    return fields;
  }

  std::string choice(std::string_view word, std::initializer_list<std::string_view> known) const {
    std::string chosen = lower(word);
    if (is_among(chosen, known)) return chosen;
    if (chosen == "complex") {
      text_.refuse(word, "complex matrices are not read; save the two parts as real ones");
    }
    text_.refuse(word, fmt::format("{} is not one of {}", quote(word), fmt::join(known, ", ")));
  }

  void read_banner() {
    const Fields banner = fields_of(trimmed(take_line(rest_)), 5,
                                    "a banner like %%MatrixMarket matrix coordinate real general");
    choice(banner[1], {"matrix"});
    sparse_ = choice(banner[2], {"coordinate", "array"}) == "coordinate";
    const std::string type =
        choice(banner[3], {"real", "double", "integer", "unsigned-integer", "pattern"});
    if (type.ends_with("integer")) meaning_ = Meaning::exact;
    if (type == "pattern") meaning_ = Meaning::one;
    if (type == "pattern" && !sparse_) text_.refuse(banner[3], "a pattern needs coordinates");
    const std::string symmetry =
        choice(banner[4], {"general", "symmetric", "skew-symmetric", "hermitian"});
    mirrored_ = symmetry != "general";
    skew_ = symmetry == "skew-symmetric";
  }

  std::size_t whole_in(std::string_view field, std::size_t least, std::size_t most,
                       const std::string& what) const {
    const std::optional<Numeral> numeral = parse_numeral(field);
    const std::int64_t value = numeral ? whole(*numeral).value_or(-1) : -1;
    if (std::cmp_less(value, least) || std::cmp_greater(value, most)) {
      text_.refuse(field, quote(field) + " is not " + what + " from " + std::to_string(least) +
                              " to " + std::to_string(most));
    }
    return static_cast<std::size_t>(value);
  }

  /// Returns the number of entries that follow.
  std::size_t read_sizes() {
    const std::string_view line = next_line();
    const Fields sizes = sparse_ ? fields_of(line, 3, "the numbers of rows, columns and entries")
                                 : fields_of(line, 2, "the numbers of rows and columns");
    rows_ = whole_in(sizes[0], 1, most_elements_read, "a number of rows");
    columns_ = whole_in(sizes[1], 1, most_elements_read, "a number of columns");
    if (mirrored_ && rows_ != columns_) text_.refuse(line, "a symmetric matrix must be square");
    if (sparse_) return whole_in(sizes[2], 0, most_elements_read, "a number of entries");
    require_readable(text_.origin() + ", header", {rows_, columns_});
    const std::size_t size = rows_ * columns_;
    row_ = top_of(0);
    return mirrored_ ? (skew_ ? size - rows_ : size + rows_) / 2 : size;
  }

  /// The first row that an array lists of this column.
  std::size_t top_of(std::size_t column) const { return mirrored_ ? column + (skew_ ? 1 : 0) : 0; }

  void read_next_in_column(std::string_view line) {
    add(row_, column_, fields_of(line, 1, "one value on each line").front());
    if (++row_ == rows_) row_ = top_of(++column_);
  }

  void read_triple(std::string_view line) {
    const Fields fields = meaning_ == Meaning::one
                              ? fields_of(line, 2, "a row and a column")
                              : fields_of(line, 3, "a row, a column and a value");
    const std::size_t row = whole_in(fields[0], 1, rows_, "a row") - 1;
    const std::size_t column = whole_in(fields[1], 1, columns_, "a column") - 1;
    // Writers that list the whole matrix would have its entries doubled.
    if (mirrored_ && row != column) {
      if (is_lower_.value_or(row > column) != (row > column)) {
        text_.refuse(line,
                     "a symmetric matrix lists one triangle, but this entry is in the other; "
                     "if all are listed, write general in the banner");
      }
      is_lower_ = row > column;
    }
    add(row, column, fields.back());
  }

  void add(std::size_t row, std::size_t column, std::string_view field) {
    const std::optional<Numeral> x = parse_numeral(field);
    if (!x) refuse_field(text_, field);
    if (meaning_ == Meaning::exact && !is_integer(field) && !whole(*x)) {
      text_.refuse(field, quote(field) + " is not an integer; write real in the banner");
    }
    if (skew_ && row == column && whole(*x) != 0) {
      text_.refuse(field, "the diagonal of a skew-symmetric matrix is zero");
    }
    entries_.push_back({.position = row * columns_ + column, .field = field});
    if (mirrored_ && row != column) {
      entries_.push_back({.position = column * columns_ + row, .field = field, .negated = skew_});
    }
  }

  const Text& text_;
  std::string_view rest_;
  bool sparse_ = false;
  bool mirrored_ = false;
  bool skew_ = false;
  Meaning meaning_ = Meaning::printed;
  std::size_t rows_ = 0;
  std::size_t columns_ = 0;
  // Where the next value of an array belongs.
  std::size_t row_ = 0;
  std::size_t column_ = 0;
  std::optional<bool> is_lower_;
  std::vector<Entry> entries_;
};

}  // namespace

std::optional<Array> parse_matrix_market(const Text& text) {
  const std::optional<std::string_view> from = from_banner(text.contents());
  if (!from) return std::nullopt;
  return MarketParser(text, *from).parse();
}

}  // namespace errbound::detail
