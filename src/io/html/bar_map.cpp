#include <algorithm>
#include <cmath>

#include "io/html/figures.hpp"

namespace errbound::detail::html {

Markup bar_map(const Survey& survey, const Tally& tally) {
  constexpr double top = 8;
  constexpr double bottom = 188;
  constexpr double lowest = -4.4;  // Decades. The least share still has a bar.
  constexpr int most_decades = 4;
  int highest = 1;
  for (const Cell& cell : tally.cells) {
    while (highest < most_decades && cell.mark.share > std::pow(10.0, highest)) ++highest;
  }
  const auto y = [&](double share) {
    const double decades = std::clamp<double>(std::log10(share), -4.2, highest);
    return bottom - (bottom - top) * (decades - lowest) / (highest - lowest);
  };

  const Pooled& axis = survey.layout.columns;
  const auto bars = static_cast<double>(axis.blocks());
  const double step = Layout::map_side / bars;
  const double gap = step >= 8 ? step / 8 : 0;
  const auto x = [step](std::size_t bar) { return axis_left + step * static_cast<double>(bar); };

  Markup drawing;
  for (int decade = -most_decades; decade <= highest; ++decade) {
    const double share = std::pow(10.0, decade);
    drawing.add("<path class=\"rule\" d=\"M{} {}h{}\"/>\n",
                {axis_left, y(share), Layout::map_side});
    drawing += label(axis_left - 4, y(share), Anchor::end, share_text(share));
  }
  for (std::size_t bar = 0; bar < axis.blocks(); ++bar) {
    const Cell& cell = tally.cells[bar];
    const bool has_height = cell.mark.is_measured() || cell.mark.standing == Standing::exact;
    const double tip = has_height ? y(cell.mark.share) : top;
    drawing.add("<path class=\"bar {}\" d=\"M{} {}V{}H{}V{}\">{}</path>\n",
                {shades[shade_of(cell.mark)].css_class, x(bar) + gap, bottom, tip, x(bar + 1) - gap,
                 bottom, tooltip(survey, tally, cell)});
  }
  drawing.add("<path class=\"limit\" d=\"M{} {}h{}\"/>\n", {axis_left, y(1), Layout::map_side});
  const double room = 7 * static_cast<double>(std::to_string(axis.extent).size()) + 12;
  const std::size_t apart = label_step(axis, Layout::map_side, room);
  for (std::size_t bar = 0; bar < axis.blocks(); bar += apart) {
    const double middle = x(bar) + step / 2;
    if (middle + room / 2 - 6 > figure_width) break;
    drawing += label(middle, bottom + 10, Anchor::middle, std::to_string(bar * axis.block));
  }
  const std::string bar_is =
      axis.block == 1 ? "one element." : "the worst of " + count_text(axis.block, "element") + ".";
  return figure(bottom + 22, "Error over tolerance along the index", drawing,
                "Error over tolerance along the index; a bar is " + bar_is);
}

}  // namespace errbound::detail::html
