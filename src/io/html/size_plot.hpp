#pragma once

// A page of tolerances against the size of the problem.

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include <errbound/io/html_report.hpp>

namespace errbound::detail::html {

struct SizePlot {
  /// A tolerance may be 0 or infinite. The page gives all its digits, so round it up first.
  struct Point {
    std::uint64_t size = 0;
    double magnitude = 0;  ///< Of the largest true value.
    double proven = 0;
    std::optional<double> typical{};
  };
  /// One arithmetic.
  struct Line {
    std::string label;
    std::vector<Point> points{};
  };
  /// One output.
  struct Chart {
    std::string heading;
    std::string scope;  ///< The inputs for which it holds.
    std::vector<Line> lines{};
  };

  Caption caption;
  std::string size_name;
  std::vector<Chart> charts{};
};

std::string size_page(const SizePlot& plot);

}  // namespace errbound::detail::html
