
#include <algorithm>
#include <string>
#include <vector>

#include "cli/sweep/write.hpp"
#include "io/html/size_plot.hpp"

namespace errbound::cli {
namespace {

using detail::html::SizePlot;

/// The item whose key is that of `fresh`, which is added if there is none.
template <std::movable Item>
Item& find_or_add(std::vector<Item>& items, std::string Item::*key, Item fresh) {
  const auto found = std::ranges::find(items, fresh.*key, key);
  return found == items.end() ? items.emplace_back(std::move(fresh)) : *found;
}

std::string line_label(const SweepRow& row) {
  std::string label = describe_formats(row) + ", " + row.profile;
  if (row.rounding != Rounding::nearest) label.append(", rounding ").append(name(row.rounding));
  return label + ", order " + to_string(row.order);
}

}  // namespace

std::string sweep_as_page(const Sweep& sweep) {
  SizePlot plot{{sweep.kernel}, sweep.size_name};
  std::vector<Caption::Fact>& facts = plot.caption.facts;
  if (!sweep.inputs.empty()) facts.push_back({"inputs", sweep.inputs});
  const char* scope = sweep.validity == Validity::range ? "for all inputs in the stated ranges"
                                                        : "only for this data set";
  for (const SweepRow& row : sweep.rows) {
    SizePlot::Point point{row.size, row.magnitude, rounded_up(row.proven)};
    if (row.typical) point.typical = rounded_up(*row.typical);
    auto& chart = find_or_add(plot.charts, &SizePlot::Chart::heading, {row.output, scope});
    find_or_add(chart.lines, &SizePlot::Line::label, {line_label(row)}).points.push_back(point);
    for (const std::string& note : row.notes) {
      find_or_add(facts, &Caption::Fact::text, {"note", note});
    }
  }
  return size_page(plot);
}

}  // namespace errbound::cli
