
#include <algorithm>
#include <string>
#include <vector>

#include "cli/sweep/write.hpp"
#include "io/html/size_plot.hpp"

namespace errbound::cli {
namespace {

using detail::html::SizePlot;

SizePlot::Chart& chart_for(SizePlot& plot, const SweepRow& row, Validity validity) {
  for (SizePlot::Chart& chart : plot.charts) {
    if (chart.heading == row.output) return chart;
  }
  const char* scope = validity == Validity::range ? "for all inputs in the stated ranges"
                                                  : "only for this data set";
  return plot.charts.emplace_back(SizePlot::Chart{row.output, scope});
}

SizePlot::Line& line_for(SizePlot::Chart& chart, const SweepRow& row) {
  std::string label = describe_formats(row) + ", " + row.profile;
  if (row.rounding != Rounding::nearest) label.append(", rounding ").append(name(row.rounding));
  label.append(", order ").append(to_string(row.order));
  for (SizePlot::Line& line : chart.lines) {
    if (line.label == label) return line;
  }
  return chart.lines.emplace_back(SizePlot::Line{label});
}

}  // namespace

std::string sweep_as_page(const Sweep& sweep) {
  SizePlot plot{{sweep.kernel}, sweep.size_name};
  std::vector<Caption::Fact>& facts = plot.caption.facts;
  if (!sweep.inputs.empty()) facts.push_back({"inputs", sweep.inputs});
  for (const SweepRow& row : sweep.rows) {
    SizePlot::Point point{row.size, row.magnitude, rounded_up(row.proven)};
    if (row.typical) point.typical = rounded_up(*row.typical);
    line_for(chart_for(plot, row, sweep.validity), row).points.push_back(point);
    for (const std::string& note : row.notes) {
      const auto says_it = [&note](const Caption::Fact& fact) { return fact.text == note; };
      if (std::none_of(facts.begin(), facts.end(), says_it)) facts.push_back({"note", note});
    }
  }
  return size_page(plot);
}

}  // namespace errbound::cli
