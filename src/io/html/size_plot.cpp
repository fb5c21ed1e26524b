#include "io/html/size_plot.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>
#include <span>

#include <errbound/verify/environment.hpp>
#include <errbound/verify/text.hpp>

#include "io/html/page.hpp"

namespace errbound::detail::html {
namespace {

using PlotLines = std::span<const SizePlot::Line>;

/// Each line of a figure has its own colour and its own marker, so that either tells them apart.
constexpr std::array<std::string_view, 6> line_markers{
    "m-4 0a4 4 0 108 0a4 4 0 10-8 0",
    "m-3.5-3.5h7v7h-7z",
    "m0-5 4.5 8h-9z",
    "m0-5 5 5-5 5-5-5z",
    "m0 5 4.5-8h-9z",
    "m-1.5-5h3v3.5h3.5v3h-3.5v3.5h-3v-3.5h-3.5v-3h3.5z"};

/// The whole decades that hold some positive, finite values.
class Decades {
 public:
  void include(double value) {
    if (!(value > 0) || !std::isfinite(value)) return;
    least_ = std::min(least_, std::log10(value));
    most_ = std::max(most_, std::log10(value));
  }

  int first() const { return least_ > most_ ? 0 : static_cast<int>(std::floor(least_)); }
  int last() const {
    return least_ > most_ ? 1 : std::max(static_cast<int>(std::ceil(most_)), first() + 1);
  }
  int step(int most_labels) const { return (last() - first()) / most_labels + 1; }
  /// From 0 to 1.
  double place(double decade) const { return (decade - first()) / (last() - first()); }

 private:
  double least_ = std::numeric_limits<double>::infinity();
  double most_ = -std::numeric_limits<double>::infinity();
};

/// Both bases share the axes, so that their figures can be compared.
class SizeFigure {
 public:
  SizeFigure(PlotLines lines, std::string_view size_name) : lines_(lines), size_name_(size_name) {
    for (const SizePlot::Line& line : lines) {
      for (const SizePlot::Point& point : line.points) {
        sizes_.include(static_cast<double>(point.size));
        tolerances_.include(point.magnitude);
        for (const double tolerance : {point.proven, point.typical.value_or(point.proven)}) {
          tolerances_.include(tolerance);
          if (tolerance == 0) zero_ = bottom + margin;
          if (!std::isfinite(tolerance)) top_ = unbounded + margin;
        }
        has_typical_ = has_typical_ || point.typical;
      }
    }
  }

  Markup cards() const {
    return markup("<div class=\"pair\">\n{}{}</div>\n",
                  {draw(Basis::proof), has_typical_ ? draw(Basis::statistics) : Markup()});
  }

 private:
  static constexpr double left = 60;
  static constexpr double right = figure_width - 18;
  static constexpr double unbounded = 10;
  static constexpr double bottom = 290;
  static constexpr double margin = 26;

  double x(double decade) const { return left + (right - left) * sizes_.place(decade); }
  double y(double decade) const { return bottom - (bottom - top_) * tolerances_.place(decade); }
  double x_of(const SizePlot::Point& point) const {
    return x(std::log10(static_cast<double>(std::max<std::uint64_t>(point.size, 1))));
  }
  static bool is_on_scale(double value) { return value > 0 && std::isfinite(value); }
  double y_of(double value) const {
    if (is_on_scale(value)) return y(std::log10(value));
    return value == 0 ? zero_ : unbounded;
  }

  Markup axes() const {
    const auto decade_text = [](int decade) {
      return std::abs(decade) <= 3 ? number_text(std::pow(10.0, decade), 4)
                                   : "1e" + std::to_string(decade);
    };
    Markup drawing;
    const auto level = [&drawing](double at, std::string_view text) {
      drawing.add("<path class=\"rule\" d=\"M{} {}H{}\"/>\n", {left, at, right});
      drawing += label(left - 7, at, Anchor::end, text);
    };
    for (int at = tolerances_.first(); at <= tolerances_.last(); at += tolerances_.step(12)) {
      level(y(at), decade_text(at));
    }
    if (top_ > unbounded) level(unbounded, "infinite");
    if (zero_ > bottom) level(zero_, "0");
    for (int at = sizes_.first(); at <= sizes_.last(); at += sizes_.step(10)) {
      drawing.add("<path class=\"rule\" d=\"M{} {}V{}\"/>\n", {x(at), top_, bottom});
      drawing += label(x(at), zero_ + 13, Anchor::middle, decade_text(at));
    }
    return drawing += label((left + right) / 2, zero_ + 29, Anchor::middle, size_name_);
  }

  /// A tolerance near the values themselves checks nothing.
  Markup magnitudes() const {
    Markup points;
    for (const SizePlot::Point& point : lines_.front().points) {
      if (is_on_scale(point.magnitude)) points.add("{},{} ", {x_of(point), y_of(point.magnitude)});
    }
    return markup("<polyline class=\"scale\" points=\"{}\"/>\n", {points});
  }

  Markup trace(std::size_t number, Basis basis) const {
    const SizePlot::Line& line = lines_[number];
    Markup path;
    Markup markers;
    bool is_joined = false;
    for (const SizePlot::Point& point : line.points) {
      const std::optional<double> value = basis == Basis::proof ? point.proven : point.typical;
      const bool joins = value && is_on_scale(*value);
      if (joins) path.add("{}{} {}", {is_joined ? "L" : "M", x_of(point), y_of(*value)});
      is_joined = joins;
      if (!value) continue;
      markers.add("<path class=\"point\" d=\"M{} {}{}\"><title>{}; {} = {}: {}</title></path>\n",
                  {x_of(point), y_of(*value), line_markers[number], line.label, size_name_,
                   point.size, number_text(*value)});
    }
    return markup("<g class=\"series{}\"><path class=\"line\" d=\"{}\"/>\n{}</g>\n",
                  {number, path, markers});
  }

  Markup draw(Basis basis) const {
    Markup drawing = axes();
    drawing += magnitudes();
    Markup keys;
    for (std::size_t number = 0; number < lines_.size(); ++number) {
      drawing += trace(number, basis);
      keys.add(
          "<li class=\"series{}\"><svg><path class=\"line\" d=\"M0 7h30\"/>"
          "<path class=\"point\" d=\"M15 7{}\"/></svg>{}</li>\n",
          {number, line_markers[number], lines_[number].label});
    }
    Markup content = figure(zero_ + 40, "Tolerance against size", drawing,
                            "The largest absolute tolerance of an element. Only the marked sizes "
                            "were computed.");
    content.add(
        "<ul class=\"legend lines\">\n{}<li><svg><path class=\"scale\" d=\"M0 7h30\"/></svg>"
        "the largest true value</li>\n</ul>\n",
        {keys});
    return card(basis, content);
  }

  PlotLines lines_;
  std::string_view size_name_;
  Decades sizes_;
  Decades tolerances_;
  double top_ = unbounded;
  double zero_ = bottom;
  bool has_typical_ = false;
};

}  // namespace

std::string size_page(const SizePlot& plot) {
  const DefaultEnvironment environment;
  Markup body = markup(
      "<header>\n<p class=\"subject\">{}</p>\n<h1>Tolerance against size</h1>\n{}</header>\n",
      {plot.caption.title, fact_list(plot.caption.facts)});
  for (SizePlot::Chart chart : plot.charts) {
    for (SizePlot::Line& line : chart.lines) {
      std::ranges::sort(line.points, {}, &SizePlot::Point::size);
    }
    for (PlotLines rest = chart.lines; !rest.empty();) {
      // Figures share the lines evenly.
      const std::size_t figures = (rest.size() - 1) / line_markers.size() + 1;
      const std::size_t count = (rest.size() - 1) / figures + 1;
      body.add("<h2>{} <small>{}</small></h2>\n", {chart.heading, chart.scope});
      body += SizeFigure(rest.first(count), plot.size_name).cards();
      rest = rest.subspan(count);
    }
  }
  return page("tolerances: " + plot.caption.title, body);
}

}  // namespace errbound::detail::html
