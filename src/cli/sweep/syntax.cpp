#include "cli/sweep/syntax.hpp"

#include <cmath>
#include <set>

#include "io/limits.hpp"
#include "io/message.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

/// Doubles hold every count up to this one.
constexpr int largest_size_exponent = 53;

using detail::number_in;
using detail::split_at;

std::uint64_t parse_size(std::string_view text) {
  const bool is_power = text.starts_with("2^");
  const auto number = number_in<std::uint64_t>(text.substr(is_power ? 2 : 0));
  if (number && is_power && *number <= largest_size_exponent) return std::uint64_t{1} << *number;
  if (number && !is_power && *number >= 1 && *number <= std::uint64_t{1} << largest_size_exponent) {
    return *number;
  }
  throw Error("--sizes: " + detail::quote(text) +
              " is not a size from 1 to 2^53; write such as 1000,2^20 or 2^10..2^20");
}

}  // namespace

std::vector<std::uint64_t> parse_sizes(std::string_view text) {
  std::set<std::uint64_t> sizes;
  for (const std::string_view item : split_at(",", text)) {
    const std::size_t dots = item.find("..");
    const std::uint64_t first = parse_size(item.substr(0, dots));
    const std::uint64_t last =
        dots == std::string::npos ? first : parse_size(item.substr(dots + 2));
    if (last < first) throw Error("--sizes: " + detail::quote(item) + " ends before it starts");
    for (std::uint64_t size = first; size < last; size *= 2) sizes.insert(size);
    sizes.insert(last);
  }
  return {sizes.begin(), sizes.end()};
}

std::uint64_t parse_seed(std::string_view text) {
  if (const auto seed = number_in<std::uint64_t>(text)) return *seed;
  throw Error("--seed " + detail::quote(text) + ": give a whole number from 0 to 2^64 - 1");
}

detail::Ends parse_range(std::string_view text) {
  const std::vector<std::string_view> ends = split_at(":", text);
  const auto lo = number_in<double>(ends.front());
  const auto hi = number_in<double>(ends.back());
  if (ends.size() != 2 || !lo || !hi || !std::isfinite(*lo) || !std::isfinite(*hi) || *lo > *hi) {
    throw Error("--range " + detail::quote(text) +
                ": give two finite numbers, the smaller first, as in -1:1");
  }
  return {*lo, *hi};
}

ShapePattern parse_shape_pattern(std::string_view text) {
  ShapePattern pattern;
  for (const std::string_view extent : split_at("x", text)) {
    pattern.push_back(number_in<std::size_t>(extent));
    if ((extent != size_symbol && pattern.back().value_or(0) == 0) ||
        pattern.size() > detail::most_dimensions) {
      throw Error("--shape " + detail::quote(text) + ": give extents above 0, or n, as in 4xn");
    }
  }
  return pattern;
}

Shape shape_at(const ShapePattern& pattern, std::uint64_t size) {
  Shape shape;
  for (const auto& extent : pattern) shape.push_back(extent.value_or(size));
  return shape;
}

std::string describe_pattern(const ShapePattern& pattern, std::string_view joint) {
  std::string text;
  for (const auto& extent : pattern) {
    if (!text.empty()) text += joint;
    text += extent ? std::to_string(*extent) : std::string(size_symbol);
  }
  return text;
}

}  // namespace errbound::cli
