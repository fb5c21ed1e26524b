#include <algorithm>
#include <utility>

#include "io/field.hpp"
#include "io/limits.hpp"
#include "io/numeral.hpp"
#include "io/pages.hpp"
#include "io/readers.hpp"
#include "io/row.hpp"

namespace errbound::detail {
namespace {

constexpr std::size_t npos = std::string_view::npos;

/// Removes a leading "array(", "tensor(" or "np.float32(".
bool take_call(std::string_view& text) {
  const std::size_t open = text.substr(0, 16).find('(');
  const bool is_call =
      open != npos &&
      is_among(text.substr(0, open),
               {"array", "Array", "np.array", "tensor", "torch.tensor", "tf.Tensor", "np.float16",
                "np.float32", "np.float64", "np.int32", "np.int64", "single", "double", "Float16"});
  if (is_call) text.remove_prefix(open + 1);
  return is_call;
}

/// Removes the element type of Julia's "Float32[".
void take_type(std::string_view& text) {
  const std::size_t open = text.substr(0, 9).find('[');
  if (open == npos) return;
  const std::string_view name = text.substr(0, text.find_last_not_of("[0123456789", open) + 1);
  if (is_among(name, {"Float", "BFloat", "Int", "UInt", "Bool", "Any"})) text.remove_prefix(open);
}

bool opens_bracket(std::string_view text) { return text.starts_with('[') || text.starts_with('{'); }

/// What stands between the brackets of [1 2; 3 4], as MATLAB and Julia write it.
Array parse_semicolons(const Text& text, std::string_view inside) {
  // One semicolon ends a row, and n of them step along dimension n. Those at the end only add
  // extents of 1.
  inside = inside.substr(0, inside.find_last_not_of("; \t\n") + 1);
  std::size_t dimensions = 2;
  while (dimensions <= most_dimensions && contains(inside, std::string(dimensions + 1, ';'))) {
    ++dimensions;
  }
  Pages pages(text);
  Shape subscripts(dimensions - 2, 1);
  pages.start_page(inside, {subscripts});
  while (!inside.empty()) {
    const std::string_view line = trimmed(inside.substr(0, inside.find(';')));
    const TextRow row(line, contains(line, ",") ? ',' : ' ');
    pages.add_row(line, row.empty_before > 0 ? Fields{} : row.fields);
    inside.remove_prefix(std::min(inside.find(';'), inside.size()));
    const std::size_t run = std::min(inside.find_first_not_of(';'), inside.size());
    if (run == 2) text.refuse(inside, "two semicolons join columns; write each row in one piece");
    inside.remove_prefix(run);
    if (run > 2) {
      std::fill_n(subscripts.begin(), run - 3, 1);
      ++subscripts[run - 3];
      pages.start_page(inside, {subscripts});
    }
  }
  return pages.array();
}

class BracketParser {
 public:
  BracketParser(const Text& text, std::string_view from) : text_(text), rest_(from) {}

  /// Several prints, one after the other, are the rows of one array.
  Array parse() {
    std::size_t prints = 0;
    for (; !rest_.empty(); ++prints) {
      take_type(rest_);
      const bool call = take_call(rest_);
      if (prints == 0 && has_semicolons()) return read_semicolons(call);
      if (!call && !opens_bracket(rest_)) refuse_rest();
      read_item(0);
      if (call) skip_call_end();
      if (!take(',')) take(';');
      skip_blanks();
    }
    if (prints > 1 || shape_.empty()) shape_.insert(shape_.begin(), prints);
    return table_array(text_, std::move(shape_), std::move(fields_), prints == 1);
  }

 private:
  void skip_blanks() {
    while (true) {
      rest_.remove_prefix(std::min(rest_.find_first_not_of(blanks), rest_.size()));
      std::string_view after = rest_;
      if (rest_.substr(0, 1).find_first_of("#`") == npos || !take_line(after).empty()) return;
      rest_ = after;
    }
  }

  bool take(char c) {
    skip_blanks();
    return take_prefix(rest_, {&c, 1});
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
    text_.refuse(rest_, "expected a closing parenthesis");
  }

  bool has_semicolons() const {
    const std::size_t stop = rest_.find_first_of("[];#", 1);
    return rest_.starts_with('[') && stop != npos && rest_[stop] == ';';
  }

  Array read_semicolons(bool call) {
    const std::size_t close = rest_.find(']');
    if (close == npos) text_.refuse(rest_, "this bracket is never closed");
    Array array = parse_semicolons(text_, rest_.substr(1, close - 1));
    rest_.remove_prefix(close + 1);
    if (call) skip_call_end();
    take(';');
    skip_blanks();
    if (!rest_.empty()) refuse_rest();
    return array;
  }

  [[noreturn]] void refuse_rest() const {
    text_.refuse(rest_, quote(rest_.substr(0, rest_.find('\n'))) + " is outside the brackets");
  }

  void read_item(std::size_t depth) {
    skip_blanks();
    const bool list = opens_bracket(rest_);
    // The first number fixes the depth of them all.
    if (list && fields_.empty() && depth < most_dimensions) shape_.push_back(0);
    if (list != (depth < shape_.size())) text_.refuse(rest_, "the brackets are nested unevenly");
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
      if (rest_.empty()) text_.refuse(start, "this bracket is never closed");
      // In [0,5 1,5] the commas are not separators.
      if (commas != 0 && commas != count) {
        text_.refuse(rest_, "the list is separated partly by commas and partly by spaces");
      }
      read_item(depth + 1);
      if (take(',')) ++commas;
    }
    if (count == 0) text_.refuse(start, "the array is empty");
    if (shape_[depth] == 0) shape_[depth] = count;
    if (count != shape_[depth]) {
      text_.refuse(start, "this row has " + count_text(count, "element") + ", but the first has " +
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
    rest_.remove_prefix(field.size());
    field = unquoted(field);  // JSON has no other way to write NaN.
    if (!parse_numeral(field)) refuse_field(text_, field);
    fields_.push_back(field);
    if (call) skip_call_end();
  }

  const Text& text_;
  std::string_view rest_;
  Shape shape_;
  Fields fields_;
};

}  // namespace

std::optional<std::string_view> bracketed_print(std::string_view line) {
  line = trimmed(line);
  if (!line.empty() && is_letter(line.front())) {
    // The brackets of a C declaration, as in "float x[3] = {", belong to the label.
    const std::size_t label_end = line.find_first_of(line.find('{') == npos ? "=:[(" : "=:{(");
    if (label_end != npos && (line[label_end] == '=' || line[label_end] == ':')) {
      line = trimmed(line.substr(label_end + 1));
    }
  }
  take_type(line);
  std::string_view inside = line;
  if (take_call(inside)) return line;
  if (!opens_bracket(line)) return std::nullopt;
  // A title may be in brackets too.
  inside.remove_prefix(std::min(inside.find_first_not_of("[{ \t"), inside.size()));
  const Fields first = words(inside.substr(0, 64), punctuation);
  if (first.empty() || resembles_number(first.front()) || take_call(inside)) return line;
  return std::nullopt;
}

Array parse_brackets(const Text& text, std::string_view from) {
  return BracketParser(text, from).parse();
}

}  // namespace errbound::detail
