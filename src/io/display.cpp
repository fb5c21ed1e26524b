// Arrays as libtorch, Julia, MATLAB and Octave show them: rows between headings that give the
// shape, the page, the columns and a scale.

#include <algorithm>
#include <utility>

#include "io/ambiguity.hpp"
#include "io/field.hpp"
#include "io/numeral.hpp"
#include "io/pages.hpp"
#include "io/readers.hpp"

namespace errbound::detail {
namespace {

// Each function for a kind of line takes a trimmed one, and gives nothing if it is of another kind.

struct PageHeading {
  PageIndex index;
  std::string_view rest;  ///< A row or a scale may share the line.
};

struct ColumnsHeading {
  std::size_t first;
  std::size_t last;
  std::string_view rest;
};

/// "3,4" or "3, 4".
std::optional<Shape> counts_in(std::string_view list) {
  Shape counts;
  for (const std::string_view word : words(list, ", ")) {
    const std::optional<std::size_t> count = number_in(word);
    if (!count) return std::nullopt;
    counts.push_back(*count);
  }
  return counts;
}

/// libtorch ends "Columns 1 to 8" with neither a space nor a new line, so a scale or a wide number
/// runs into it: "Columns 1 to 100.01 *". Gives how much of `tail` is the last column's number.
std::size_t length_of_last_column(std::string_view tail, std::size_t first) {
  const Fields parts = words(tail);
  if (parts.empty()) return 0;
  const std::string_view word = parts.front();
  if (parts.size() == 2 && parts.back() == "*") {
    // A power of ten starts at the 0 before its point, or else at its only 1.
    const std::size_t point = word.find("0.");
    return point != std::string_view::npos ? point : word.rfind('1', word.find('e'));
  }
  // The number of values on the line tells the last column, if the first of them has run into it.
  const std::string last = std::to_string(first + parts.size() - 1);
  const bool has_run_in = word.starts_with(last) && !is_integer(word);
  return has_run_in ? last.size() : word.size();
}

/// What follows "ans =".
std::optional<std::string_view> after_name(std::string_view line) {
  if (line.empty() || !is_letter(line.front())) return std::nullopt;
  const std::size_t equals = line.find('=');
  if (equals == std::string_view::npos) return std::nullopt;
  const std::string_view name = trimmed(line.substr(0, equals));
  const auto is_in_name = [](char c) { return is_letter(c) || is_digit(c) || c == '_'; };
  if (!std::all_of(name.begin(), name.end(), is_in_name)) return std::nullopt;
  return trimmed(line.substr(equals + 1));
}

/// "(1,2,.,.) =", "[:, :, 1, 2] =" or "ans(:,:,1,2) =".
std::optional<PageHeading> page_heading(std::string_view line) {
  const std::size_t close = std::min(line.find(") ="), line.find("] ="));
  if (close == std::string_view::npos) return std::nullopt;
  const std::size_t open = line.find_last_of("([", close);
  if (open == std::string_view::npos) return std::nullopt;
  std::string_view inside = line.substr(open + 1, close - open - 1);
  const bool leads = inside.ends_with(",.,.");
  if (leads) {
    inside.remove_suffix(4);
  } else if (!take_prefix(inside, ":,:,") && !take_prefix(inside, ":, :,")) {
    return std::nullopt;
  }
  const std::optional<Shape> subscripts = counts_in(inside);
  if (!subscripts || subscripts->empty() ||
      std::count(subscripts->begin(), subscripts->end(), 0) > 0) {
    return std::nullopt;
  }
  return PageHeading{{*subscripts, leads}, trimmed(line.substr(close + 3))};
}

/// "Columns 1 to 8", "Columns 1 through 8", "Columns 9 and 10:" or "Column 9".
std::optional<ColumnsHeading> columns_heading(std::string_view line) {
  const bool several = take_prefix(line, "Columns ");
  if (!several && !take_prefix(line, "Column ")) return std::nullopt;
  const std::optional<std::size_t> first = take_number(line);
  if (!first) return std::nullopt;
  std::optional<std::size_t> last = first;
  if (several && take_prefix(line, " to ")) {
    const std::size_t length = std::min(length_of_last_column(line, *first), line.size());
    last = number_in(line.substr(0, length));
    if (!last) return std::nullopt;
    return ColumnsHeading{*first, *last, trimmed(line.substr(length))};
  }
  if (several && (take_prefix(line, " through ") || take_prefix(line, " and "))) {
    last = take_number(line);
  }
  if (!last || !(line.empty() || line == ":")) return std::nullopt;
  return ColumnsHeading{*first, *last, line.substr(line.size())};
}

/// The factor of "0.01 *" or "Common scale factor is 1000".
std::optional<std::string_view> scale_factor(std::string_view line) {
  if (take_prefix(line, "Common scale factor is")) return trimmed(line);
  if (!line.ends_with('*')) return std::nullopt;
  const std::string_view factor = trimmed(line.substr(0, line.size() - 1));
  return parse_numeral(factor) ? std::optional(factor) : std::nullopt;
}

/// "3×4 Matrix{Float32}:", "3-element Vector{Float32}:" or "3×4 single matrix".
std::optional<Shape> shape_heading(std::string_view line) {
  if (!line.ends_with(':') && !line.ends_with(" matrix") && !line.ends_with(" vector") &&
      !line.ends_with(" array")) {
    return std::nullopt;
  }
  if (line.starts_with("0-dimensional ")) return Shape{};
  Shape shape;
  do {
    const std::optional<std::size_t> extent = take_number(line);
    if (!extent) return std::nullopt;
    shape.push_back(*extent);
  } while (take_prefix(line, "\u00d7") || take_prefix(line, "x"));
  if (!line.starts_with(shape.size() == 1 ? "-element " : " ")) return std::nullopt;
  return shape;
}

/// "[ CPUFloatType{3,4} ]".
std::optional<Shape> shape_footer(std::string_view line) {
  const std::size_t open = line.find('{');
  if (!line.starts_with("[ ") || !line.ends_with("} ]") || open == std::string_view::npos ||
      !contains(line.substr(0, open), "Type")) {
    return std::nullopt;
  }
  return counts_in(line.substr(open + 1, line.size() - open - 4));
}

/// The next line that is not blank, a comment or a prompt, or an empty view.
std::string_view take_shown_line(std::string_view& rest) {
  std::string_view line = take_filled_line(rest);
  while (is_prompt(line)) line = take_filled_line(rest);
  return line;
}

/// Whether some line is the last of a libtorch print.
bool has_footer(std::string_view contents) {
  const std::size_t close = contents.rfind("} ]");
  if (close == std::string_view::npos) return false;
  std::string_view rest = contents.substr(contents.rfind('\n', close) + 1);
  return shape_footer(take_shown_line(rest)).has_value();
}

bool is_display_heading(std::string_view line) {
  const std::optional<std::string_view> value = after_name(line);
  return (value && value->empty()) || page_heading(line) || columns_heading(line) ||
         scale_factor(line) || shape_heading(value.value_or(line));
}

bool starts_row(std::string_view line) {
  const Fields first = words(line.substr(0, 400), punctuation);
  return !first.empty() && (resembles_number(first.front()) || line.starts_with("\u22c5"));
}

/// A display has a heading of its own above rows that only blanks separate.
bool has_display_heading(std::string_view rest) {
  bool has_heading = false;
  while (!rest.empty()) {
    const std::string_view line = take_shown_line(rest);
    if (is_display_heading(line)) {
      has_heading = true;
    } else if (bracketed_print(line)) {
      return false;
    } else if (starts_row(line)) {
      return has_heading && line.find_first_of(",;|\"") == std::string_view::npos;
    }
  }
  return has_heading;
}

/// "ans = 1.5", and nothing else.
bool is_named_number(std::string_view rest) {
  return parse_numeral(after_name(take_shown_line(rest)).value_or("")) &&
         take_shown_line(rest).empty();
}

class DisplayParser {
 public:
  /// `labelled` allows "x: " before the first row, where the text shows that this is no title.
  DisplayParser(const Text& text, bool labelled) : text_(text), pages_(text), labelled_(labelled) {}

  Array parse() {
    std::string_view rest = text_.contents();
    for (std::string_view line; !(line = take_shown_line(rest)).empty();) {
      if (ended_) text_.refuse(line, quote(line) + " follows the end of the array");
      read_line(line);
    }
    Array array = pages_.array(stated_);
    if (!stated_ && array.shape().size() == 1) require_no_hidden_cell(text_);
    return array;
  }

 private:
  void read_line(std::string_view line) {
    if (const auto page = page_heading(line)) {
      pages_.start_page(line, page->index);
      started_ = true;
      return read_values(page->rest);
    }
    if (const std::optional<Shape> shape = shape_footer(line)) {
      ended_ = true;
      return state_shape(line, *shape);
    }
    const std::optional<std::string_view> value = after_name(line);
    const std::optional<Shape> shape = shape_heading(value.value_or(line));
    if (shape || (value && value->empty())) {
      if (started_) text_.refuse(line, "this starts a second array; give each a file of its own");
      if (shape) state_shape(line, *shape);
      return;
    }
    const std::string_view unlabelled = trimmed(line.substr(line.find_last_of(":=") + 1));
    if (labelled_ && !started_ && starts_values(unlabelled)) return read_block(unlabelled);
    if (started_ || starts_values(line)) return read_block(line);
    titles_.push_back(line);
  }

  static bool starts_values(std::string_view line) {
    return starts_row(line) || scale_factor(line) || columns_heading(line);
  }

  void state_shape(std::string_view line, const Shape& shape) {
    // libtorch shows only the real parts.
    if (contains(line, "Complex")) text_.refuse(line, "complex arrays are not read");
    if (stated_ && stated_->shape != shape) text_.refuse(line, "this is a second shape");
    stated_ = {shape, line};
  }

  void read_block(std::string_view line) {
    started_ = true;
    if (const auto columns = columns_heading(line)) {
      pages_.start_columns(line, columns->first, columns->last);
      line = columns->rest;
    }
    read_values(line);
  }

  void read_values(std::string_view line) {
    if (line.empty()) return;
    if (const auto factor = scale_factor(line)) return pages_.set_scale(line, *factor);
    const Fields row = words(line);
    // A stated shape shows a lost row by itself.
    require_headings(text_, std::exchange(titles_, {}), ' ', labelled_ || stated_ ? 0 : row.size());
    pages_.add_row(line, row);
  }

  const Text& text_;
  Pages pages_;
  bool labelled_;
  Fields titles_;
  std::optional<StatedShape> stated_;
  bool started_ = false;
  bool ended_ = false;
};

}  // namespace

std::optional<Array> parse_display(const Text& text) {
  const bool labelled = has_footer(text.contents()) || is_named_number(text.contents());
  if (!labelled && !has_display_heading(text.contents())) return std::nullopt;
  return DisplayParser(text, labelled).parse();
}

}  // namespace errbound::detail
