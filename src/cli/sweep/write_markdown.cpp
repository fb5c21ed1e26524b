#include <algorithm>
#include <vector>

#include <fmt/format.h>

#include "cli/sweep/write.hpp"
#include "io/message.hpp"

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

/// The heading comes first.
using MarkdownColumn = std::vector<std::string>;

std::string markdown_grid(const std::vector<MarkdownColumn>& columns) {
  std::vector<std::string> lines(columns.front().size() + 1, "|");
  for (const MarkdownColumn& column : columns) {
    std::size_t width = 0;
    for (const std::string& cell : column) width = std::max(width, cell.size());
    lines[1] += std::string(width + 2, '-') + '|';
    for (std::size_t i = 0; i < column.size(); ++i) {
      lines[i == 0 ? 0 : i + 1] += fmt::format(" {:{}} |", column[i], width);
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
  const auto add = [&](const std::string& heading, const auto& cell_of) {
    columns.push_back({heading});
    for (const SweepRow& row : sweep.rows) columns.back().emplace_back(cell_of(row));
  };
  using Row = const SweepRow&;
  const bool has_typical = sweep.any([](Row row) { return row.typical.has_value(); });
  const bool has_witness = sweep.any([](Row row) { return row.reached.has_value(); });
  std::vector<std::string> notes;
  add(markdown_text(sweep.size_name), [](Row row) { return std::to_string(row.size); });
  if (sweep.has_several_outputs()) add("output", [](Row row) { return markdown_text(row.output); });
  add("format", describe_formats);
  add("profile", [](Row row) { return markdown_text(row.profile); });
  if (sweep.any([](Row row) { return row.rounding != Rounding::nearest; })) {
    add("rounding", [](Row row) { return name(row.rounding); });
  }
  add("order", [](Row row) { return to_string(row.order); });
  add("valid for", [&](Row) { return validity_name(sweep.validity); });
  add("magnitude", [](Row row) { return text_rounded_up(row.magnitude); });
  add("tolerance", [](Row row) { return text_rounded_up(row.proven); });
  add("rtol", [](Row row) { return text_rounded_up(row.against_truth.rtol); });
  add("atol", [](Row row) { return text_rounded_up(row.against_truth.atol); });
  add("run rtol", [](Row row) { return text_rounded_up(row.against_run.rtol); });
  add("run atol", [](Row row) { return text_rounded_up(row.against_run.atol); });
  if (has_witness) {
    add("reached", [](Row row) { return row.reached ? fmt::format("{:.2e}", *row.reached) : ""; });
  }
  if (has_typical) {
    add("typical (statistical)",
        [](Row row) { return row.typical ? text_rounded_up(*row.typical) : ""; });
  }
  if (sweep.any([](Row row) { return !row.notes.empty(); })) {
    add("notes", [&notes](Row row) { return note_numbers(row, notes); });
  }

  std::string text = fmt::format("Tolerances of {}{}{}\n\n{}\n", markdown_text(sweep.kernel),
                                 sweep.inputs.empty() ? "" : ": ", markdown_text(sweep.inputs),
                                 markdown_grid(columns));
  text += sweep.validity == Validity::range
              ? "- range: proven for all inputs in the stated ranges, at that size.\n"
              : "- sample: proven only for this data set.\n";
  text +=
      "- rtol and atol hold against the true value; run rtol and run atol against another run.\n";
  if (has_witness) text += "- reached: the error of one run, on the inputs that were written.\n";
  if (has_typical) text += "- typical: what rounding does in practice. It proves nothing.\n";
  for (std::size_t i = 0; i < notes.size(); ++i) {
    text += fmt::format("- Note {}: {}\n", i + 1, markdown_text(notes[i]));
  }
  return text;
}

}  // namespace errbound::cli
