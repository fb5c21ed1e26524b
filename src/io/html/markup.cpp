#include "io/html/markup.hpp"

#include <cmath>
#include <cstddef>

#include <errbound/verify/text.hpp>

#include "io/message.hpp"

namespace errbound::detail::html {

Markup::Markup(std::string_view text) {
  constexpr std::string_view reserved = "&<>\"'";
  for (const char c : inert(text)) {
    if (reserved.find(c) == std::string_view::npos) {
      html_ += c;
    } else {
      html_.append("&#").append(std::to_string(int{c})).append(";");
    }
  }
}

Markup::Markup(double pixels) : html_(number_text(std::round(10 * pixels) / 10)) {}

Markup& Markup::add(Pattern pattern, std::initializer_list<Markup> values) {
  std::string_view rest = pattern.text();
  for (const Markup& value : values) {
    const std::size_t place = rest.find("{}");
    html_.append(rest.substr(0, place)).append(value.html_);
    rest = place == std::string_view::npos ? "" : rest.substr(place + 2);
  }
  html_ += rest;
  return *this;
}

}  // namespace errbound::detail::html
