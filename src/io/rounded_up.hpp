#pragma once

#include <string>

#include <fmt/core.h>

namespace errbound::detail {

/// A size that is not negative, rounded up to three digits so that it still holds: "1.24e-05", "0"
/// or "inf".
inline std::string text_rounded_up(double size) {
  if (size == 0) return "0";
  if (!(size <= 1.79e308)) return "inf";
  // No double has more digits than these, so none is lost.
  const std::string exact = fmt::format("{:.767e}", size);
  const std::size_t mark = exact.find('e');
  int exponent = std::stoi(exact.substr(mark + 1));
  int digits = (exact[0] - '0') * 100 + (exact[2] - '0') * 10 + (exact[3] - '0');
  if (exact.find_first_not_of('0', 4) != mark) ++digits;
  if (digits == 1000) {
    digits = 100;
    ++exponent;
  }
  return fmt::format("{}.{:02}e{:+03}", digits / 100, digits % 100, exponent);
}

}  // namespace errbound::detail
