#pragma once

#include <cstddef>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/io/array.hpp>

#include "io/message.hpp"
#include "io/scan.hpp"

namespace errbound::detail {

/// Views into a Text. Each one's address tells its line and column, even when it is empty.
using Fields = std::vector<std::string_view>;

/// Decoded text that can name the place of any of its parts. Copies share the contents, so any of
/// them keeps the views valid.
class Text {
 public:
  /// The contents of a file.
  Text(std::string origin, std::string_view bytes);
  /// A value given directly, which has no file and no lines to name.
  explicit Text(std::string_view value);

  const std::string& origin() const { return origin_; }
  std::string_view contents() const { return *contents_; }

  /// The start of a message about a view into the contents: "x.csv, line 3, column 7: ".
  std::string place(std::string_view part) const;
  [[noreturn]] void refuse(std::string_view part, const std::string& cause) const;
  /// An empty part is the end of the file.
  [[noreturn]] void refuse_for(const std::string& expected, std::string_view part) const;

 private:
  std::string origin_;
  std::shared_ptr<const std::string> contents_;
  bool is_file_ = true;
};

inline unsigned byte_of(char c) { return static_cast<unsigned char>(c); }

/// UTF-8 or UTF-16 as UTF-8, with '\n' for every line end and ASCII for the Unicode minus and
/// spaces.
std::string decoded(std::string_view bytes, const std::string& origin = "the text");

/// Throws Error if a file that starts with these bytes is not text.
void require_text(const std::string& origin, std::string_view start);

/// What each number of a table stands for. Every field must be a numeral. One whose whole interval
/// lies beyond the doubles gets an infinite value. Needs the default floating-point environment.
std::vector<Printed> printed_intervals(const Fields& fields, std::size_t columns);

/// An array of fields that are all numerals. `from_one_printer` vouches that they share a format.
Array text_array(const Text& text, Shape shape, Fields fields, bool from_one_printer = false);

inline constexpr std::string_view blanks = " \t\n";

std::string_view trimmed(std::string_view text);

/// Removes the first line from `rest`, and returns it without its line end and its # comment.
/// Markdown's code fences are comments too.
std::string_view take_line(std::string_view& rest);

/// The same for the next line that is not blank, trimmed. At the end it is an empty view.
std::string_view take_filled_line(std::string_view& rest);

/// The runs of characters that are not among `separators`.
Fields words(std::string_view text, std::string_view separators = blanks);

}  // namespace errbound::detail
