#include "cli/terminal/terminal.hpp"

#include <array>
#include <cstddef>
#include <utility>

#include <errbound/verify/report.hpp>

namespace errbound::cli {
namespace {

/// The colour is a rendition, as ECMA-48 numbers it.
std::string painted(std::string_view line, std::size_t first, std::size_t end,
                    std::string_view colour) {
  std::string text(line);
  text.insert(end, "\033[0m");
  return text.insert(first, std::string("\033[").append(colour).append("m"));
}

}  // namespace

std::string highlighted(std::string_view line) {
  constexpr std::array<std::pair<Verdict, std::string_view>, 4> verdicts{
      {{Verdict::pass, "1;32"},
       {Verdict::fail, "1;31"},
       {Verdict::suspect, "1;33"},
       {Verdict::inconclusive, "1;35"}}};
  for (const auto& [verdict, colour] : verdicts) {
    const std::string_view word = name(verdict);
    if (line.starts_with(word) && line.substr(word.size()).starts_with(": ")) {
      return painted(line, 0, word.size(), colour);
    }
  }
  // A label is an indented word that is padded to its column.
  constexpr std::size_t report_column = 14;
  const std::size_t first = line.find_first_not_of(' ');
  const std::size_t end = line.find(' ', first);
  const bool is_label = (first == 2 || first == 4) && end != std::string_view::npos &&
                        line[first] >= 'a' && line[first] <= 'z' &&
                        (line.substr(end).starts_with("  ") || end + 1 == report_column);
  if (!is_label) return std::string(line);
  const bool is_cause = line.substr(first, end - first) == "cause";
  return painted(line, first, end, is_cause ? "1;33" : "36");
}

}  // namespace errbound::cli
