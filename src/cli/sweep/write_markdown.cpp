#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "cli/sweep/outward.hpp"
#include "cli/sweep/write.hpp"
#include "io/inert.hpp"

namespace errbound::cli {
namespace {

/// Nothing in it starts emphasis, a link, a tag, a formula, an emoji or another cell.
std::string markdown_text(std::string_view text) {
  constexpr std::string_view active = "\\`*_[]<>|&~$@#";
  const std::string line = detail::inert(text);
  std::string escaped;
  for (std::size_t i = 0; i < line.size(); ++i) {
    const bool may_link = (line[i] == ':' && i + 1 < line.size() && line[i + 1] != ' ') ||
                          (line[i] == '.' && escaped.ends_with("www"));
    if (may_link || active.find(line[i]) != std::string_view::npos) escaped += '\\';
    escaped += line[i];
  }
  return escaped;
}

struct MarkdownColumn {
  std::vector<std::string> cells;  ///< The heading first.
  bool is_shown = true;
};

std::string markdown_grid(const std::vector<MarkdownColumn>& columns) {
  std::vector<std::string> lines(columns.front().cells.size() + 1, "|");
  for (const MarkdownColumn& column : columns) {
    if (!column.is_shown) continue;
    std::size_t width = 0;
    for (const std::string& cell : column.cells) width = std::max(width, cell.size());
    lines[1] += std::string(width + 2, '-') + '|';
    for (std::size_t i = 0; i < column.cells.size(); ++i) {
      lines[i == 0 ? 0 : i + 1] += fmt::format(" {:{}} |", column.cells[i], width);
    }
  }
  return fmt::format("{}\n", fmt::join(lines, "\n"));
}

/// The numbers of a row's notes among all, to which it adds the new ones.
std::string note_numbers(const SweepRow& row, std::vector<std::string>& notes) {
  std::vector<std::ptrdiff_t> numbers;
  for (const std::string& note : row.notes) {
    auto place = std::find(notes.begin(), notes.end(), note);
    if (place == notes.end()) place = notes.insert(place, note);
    numbers.push_back(place - notes.begin() + 1);
  }
  return fmt::format("{}", fmt::join(numbers, ", "));
}

}  // namespace

std::string describe_formats(const SweepRow& row) {
  std::string text(name(row.storage));
  if (row.compute != row.storage) text += fmt::format(" in {}", name(row.compute));
  if (row.result != row.compute) text += fmt::format(" to {}", name(row.result));
  if (row.operand) text += fmt::format(", {} operands", name(*row.operand));
  return text;
}

std::string sweep_as_markdown(const Sweep& sweep) {
  std::vector<MarkdownColumn> columns;
  const auto add = [&](const std::string& heading, const auto& cell_of, bool is_shown = true) {
    columns.push_back({{heading}, is_shown});
    for (const SweepRow& row : sweep.rows) columns.back().cells.emplace_back(cell_of(row));
  };
  const auto any = [&sweep](const auto& test) {
    return std::any_of(sweep.rows.begin(), sweep.rows.end(), test);
  };
  using Row = const SweepRow&;
  const bool has_typical = any([](Row row) { return row.typical.has_value(); });
  std::vector<std::string> notes;
  add(markdown_text(sweep.size_name), [](Row row) { return std::to_string(row.size); });
  add(
      "output", [](Row row) { return markdown_text(row.output); },
      any([&sweep](Row row) { return row.output != sweep.rows.front().output; }));
  add("format", describe_formats);
  add("profile", [](Row row) { return markdown_text(row.profile); });
  add(
      "rounding", [](Row row) { return name(row.rounding); },
      any([](Row row) { return row.rounding != Rounding::nearest; }));
  add("order", [](Row row) { return to_string(row.order); });
  add("valid for", [](Row row) { return validity_name(row.validity); });
  add("magnitude", [](Row row) { return text_rounded_up(row.magnitude); });
  add("tolerance", [](Row row) { return text_rounded_up(row.proven); });
  add("rtol", [](Row row) { return text_rounded_up(row.against_truth.rtol); });
  add("atol", [](Row row) { return text_rounded_up(row.against_truth.atol); });
  add("run rtol", [](Row row) { return text_rounded_up(row.against_run.rtol); });
  add("run atol", [](Row row) { return text_rounded_up(row.against_run.atol); });
  add(
      "typical (statistical)",
      [](Row row) { return row.typical ? text_rounded_up(*row.typical) : ""; }, has_typical);
  add(
      "notes", [&notes](Row row) { return note_numbers(row, notes); },
      any([](Row row) { return !row.notes.empty(); }));

  std::string text = fmt::format("Tolerances of {}{}{}\n\n{}\n", markdown_text(sweep.kernel),
                                 sweep.inputs.empty() ? "" : ": ", markdown_text(sweep.inputs),
                                 markdown_grid(columns));
  if (any([](Row row) { return row.validity == Validity::range; })) {
    text += "- range: proven for all inputs in the stated ranges, at that size.\n";
  }
  if (any([](Row row) { return row.validity == Validity::sample; })) {
    text += "- sample: proven only for this data set.\n";
  }
  text +=
      "- rtol and atol hold against the true value; run rtol and run atol against another run.\n";
  if (has_typical) text += "- typical: what rounding does in practice. It proves nothing.\n";
  for (std::size_t i = 0; i < notes.size(); ++i) {
    text += fmt::format("- Note {}: {}\n", i + 1, markdown_text(notes[i]));
  }
  return text;
}

}  // namespace errbound::cli
