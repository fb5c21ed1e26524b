#pragma once

// HTML and SVG. Only a string literal can add a tag, so a user's text never does.

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>

namespace errbound::detail::html {

/// Markup that is written in the source. Each `{}` in it takes a value.
class Pattern {
 public:
  consteval Pattern(const char* literal) : text_(literal) {}
  std::string_view text() const { return text_; }

 private:
  std::string_view text_;
};

class Markup {
 public:
  Markup() = default;

  /// Text, escaped for an element's content and for a quoted attribute alike.
  Markup(std::string_view text);
  Markup(const std::string& text) : Markup(std::string_view(text)) {}
  Markup(const char* text) : Markup(std::string_view(text)) {}

  template <std::integral I>
  Markup(I count) : html_(std::to_string(count)) {}

  /// A place or a length in a figure, to a tenth of a pixel.
  Markup(double pixels);

  Markup& add(Pattern pattern, std::initializer_list<Markup> values = {});
  Markup& operator+=(const Markup& more) { return add("{}", {more}); }

  bool empty() const { return html_.empty(); }
  const std::string& html() const { return html_; }

 private:
  std::string html_;
};

inline Markup markup(Pattern pattern, std::initializer_list<Markup> values = {}) {
  return Markup().add(pattern, values);
}

}  // namespace errbound::detail::html
