#pragma once

// Writes the text of reports. Each `+` of two strings is inlined, with a temporary to clean up, and
// a report's worth of them takes seconds to compile. A piece of Prose is one call.

#include <array>
#include <charconv>
#include <concepts>
#include <cstddef>
#include <cstdio>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/attributes.hpp>
#include <errbound/verify/bits.hpp>

namespace errbound::detail {

/// A number to `digits` significant digits or, by default, to as many as tell it from all others.
struct Figure {
  const double& value;
  int digits = 0;
};

/// "1 row" or "2 rows".
struct Counted {
  std::size_t count;
  const char* noun;
};

/// Appends to a string that outlives it.
class Prose {
 public:
  explicit Prose(std::string& text) : text_(&text) {}

  ERRBOUND_LEAN Prose operator<<(std::string_view words) const {
    text_->append(words.data(), words.size());
    return *this;
  }
  ERRBOUND_LEAN Prose operator<<(const char* words) const {
    return *this << std::string_view(words);
  }
  ERRBOUND_LEAN Prose operator<<(const std::string& words) const {
    return *this << std::string_view(words);
  }

  ERRBOUND_LEAN Prose operator<<(std::size_t count) const {
    std::array<char, 32> digits{};
    std::snprintf(digits.data(), digits.size(), "%zu", count);
    return *this << digits.data();
  }

  ERRBOUND_LEAN Prose operator<<(Counted counted) const {
    return *this << counted.count << " " << counted.noun << (counted.count == 1 ? "" : "s");
  }

  ERRBOUND_LEAN Prose operator<<(Figure figure) const {
    const Bits bits(figure.value);
    if (bits.is_nan()) return *this << "nan";
    if (!bits.is_finite()) return *this << (bits.rank() < 0 ? "-inf" : "inf");
    std::array<char, 32> digits{};
    char* const first = digits.data();
    char* const last = first + digits.size();
    const auto written =
        figure.digits == 0
            ? std::to_chars(first, last, figure.value)
            : std::to_chars(first, last, figure.value, std::chars_format::general, figure.digits);
    return *this << std::string_view(first, static_cast<std::size_t>(written.ptr - first));
  }

 private:
  std::string* text_;
};

/// What a function writes, as a string of its own.
template <class... Pieces, std::invocable<Prose, const Pieces&...> Write>
std::string written(const Write& write, const Pieces&... pieces) {
  std::string text;
  write(Prose(text), pieces...);
  return text;
}

/// Writes a further line, until the next one is added.
ERRBOUND_LEAN inline Prose new_line(std::vector<std::string>& lines) {
  return Prose(lines.emplace_back());
}

}  // namespace errbound::detail
