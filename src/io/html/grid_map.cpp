#include <algorithm>
#include <array>

#include "io/html/figures.hpp"

namespace errbound::detail::html {
namespace {

class GridMap {
 public:
  GridMap(const Survey& survey, const Tally& tally)
      : survey_(survey), tally_(tally), layout_(survey.layout) {
    // A cell is square, unless that would make a long, thin matrix too small to see.
    constexpr std::size_t largest_cell = 32;
    const std::size_t side = layout_.panel_side();
    const std::size_t widest = std::min(side / columns(), largest_cell);
    const std::size_t tallest = std::min(side / rows(), largest_cell);
    const std::size_t square = std::min(widest, tallest);
    cell_width_ = static_cast<double>(std::clamp(side / 3 / columns(), square, widest));
    cell_height_ = static_cast<double>(std::clamp(side / 3 / rows(), square, tallest));
    const auto is_bad = [](const Cell& cell) { return cell.mark.is_bad(); };
    const auto bad_cells = std::count_if(tally.cells.begin(), tally.cells.end(), is_bad);
    has_rings_ = bad_cells > 0 && bad_cells <= 12 && square < 12;
  }

  Markup draw() const {
    const bool is_batch = layout_.panels.extent > 1;
    const double above = 18;
    const double across = width() + Layout::panel_gap;
    const double down = above + height() + 6;
    Markup panels;
    double bottom = 0;
    for (std::size_t panel = 0; panel < layout_.panels.blocks(); ++panel) {
      const std::size_t line = panel / layout_.panels_across;
      const std::size_t place = panel % layout_.panels_across;
      const double top = above + down * static_cast<double>(line);
      Markup labels = is_batch ? panel_label(panel) : column_labels(-9);
      if (place == 0) labels += row_labels();
      if (is_batch && panel + 1 == layout_.panels.blocks()) labels += column_labels(height() + 9);
      panels.add("<g transform=\"translate({} {})\">\n{}{}{}</g>\n",
                 {axis_left + across * static_cast<double>(place), top, cells(panel), spots(panel),
                  labels});
      bottom = top + height() + (is_batch ? 20 : 10);
    }
    return figure(bottom, "Map of error over tolerance", panels, caption());
  }

 private:
  std::size_t rows() const { return layout_.rows.blocks(); }
  std::size_t columns() const { return layout_.columns.blocks(); }
  double x(std::size_t column) const { return cell_width_ * static_cast<double>(column); }
  double y(std::size_t row) const { return cell_height_ * static_cast<double>(row); }
  double width() const { return x(columns()); }
  double height() const { return y(rows()); }
  const Cell& cell(std::size_t panel, std::size_t row, std::size_t column) const {
    return tally_.cells[layout_.cell(panel, row, column)];
  }

  /// One path for each shade, in which a run of cells is a thick line: a few bytes for each.
  Markup cells(std::size_t panel) const {
    std::array<Markup, shades.size()> paths;
    for (std::size_t row = 0; row < rows(); ++row) {
      const auto shade_at = [&](std::size_t at) { return shade_of(cell(panel, row, at).mark); };
      std::array<std::size_t, shades.size()> pen{};
      for (std::size_t first = 0, end = 0; first < columns(); first = end) {
        const std::size_t shade = shade_at(first);
        while (end < columns() && shade_at(end) == shade) ++end;
        if (pen[shade] == 0) {
          paths[shade].add("M{} {}h{}", {x(first), y(row) + cell_height_ / 2, x(end - first)});
        } else {
          paths[shade].add("m{} 0h{}", {x(first - pen[shade]), x(end - first)});
        }
        pen[shade] = end;
      }
    }
    Markup drawing;
    for (std::size_t shade = 0; shade < shades.size(); ++shade) {
      if (paths[shade].empty()) continue;
      drawing.add("<path class=\"cells {}\" stroke-width=\"{}\" d=\"{}\"/>\n",
                  {shades[shade].css_class, cell_height_, paths[shade]});
    }
    return drawing.add("<rect class=\"rule\" width=\"{}\" height=\"{}\"/>\n", {width(), height()});
  }

  /// Rings round a few bad cells, and tooltips where there are few cells.
  Markup spots(std::size_t panel) const {
    Markup drawing;
    for (std::size_t row = 0; row < rows(); ++row) {
      for (std::size_t column = 0; column < columns(); ++column) {
        const Cell& own = cell(panel, row, column);
        if (has_rings_ && own.mark.is_bad()) {
          drawing.add("<circle class=\"ring\" cx=\"{}\" cy=\"{}\" r=\"9\">{}</circle>\n",
                      {x(column) + cell_width_ / 2, y(row) + cell_height_ / 2,
                       tooltip(survey_, tally_, own)});
        } else if (layout_.cell_count() <= 256) {
          drawing.add(
              "<rect class=\"spot\" x=\"{}\" y=\"{}\" width=\"{}\" height=\"{}\">{}</rect>\n",
              {x(column), y(row), cell_width_, cell_height_, tooltip(survey_, tally_, own)});
        }
      }
    }
    return drawing;
  }

  Markup column_labels(double level) const {
    Markup labels;
    const double room = 7 * static_cast<double>(std::to_string(layout_.columns.extent).size()) + 12;
    const std::size_t step = label_step(layout_.columns, width(), room);
    for (std::size_t column = 0; column < columns(); column += step) {
      labels += label(x(column) + cell_width_ / 2, level, Anchor::middle,
                      std::to_string(column * layout_.columns.block));
    }
    return labels;
  }

  Markup row_labels() const {
    Markup labels;
    const std::size_t step = label_step(layout_.rows, height(), 24);
    for (std::size_t row = 0; row < rows(); row += step) {
      labels += label(-4, y(row) + cell_height_ / 2, Anchor::end,
                      std::to_string(row * layout_.rows.block));
    }
    return labels;
  }

  Markup panel_label(std::size_t panel) const {
    const std::size_t block = layout_.panels.block;
    return label(0, -9, Anchor::start,
                 element_text(block > 1 ? "from " : "", layout_.batch, panel * block));
  }

  std::string caption() const {
    const Shape block = squeezed({layout_.panels.block, layout_.rows.block, layout_.columns.block});
    std::string text = "Error over tolerance";
    if (layout_.panels.extent > 1) {
      text += layout_.panels.block > 1
                  ? "; a panel is " + std::to_string(layout_.panels.block) + " matrices"
                  : "; a panel is one matrix";
    }
    text += block.empty() ? "; a cell is one element."
                          : "; a cell is the worst of " + detail::describe(block) + ".";
    return text;
  }

  const Survey& survey_;
  const Tally& tally_;
  const Layout& layout_;
  double cell_width_ = 0;
  double cell_height_ = 0;
  bool has_rings_ = false;
};

}  // namespace

Markup grid_map(const Survey& survey, const Tally& tally) { return GridMap(survey, tally).draw(); }

}  // namespace errbound::detail::html
