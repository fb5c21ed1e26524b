#pragma once

// The values of the options of `table`. Each function throws Error, naming the option.

#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/number/values.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound::cli {

/// Stands for the size of each row, as an extent or as a parameter's value.
inline constexpr std::string_view size_symbol = "n";

/// An extent that is missing is the size.
using ShapePattern = std::vector<std::optional<std::size_t>>;

/// "100,2^10..2^12" is 100, 1024, 2048 and 4096. They come sorted, each once.
std::vector<std::uint64_t> parse_sizes(std::string_view text);
std::uint64_t parse_seed(std::string_view text);
/// "-1:1"
detail::Ends parse_range(std::string_view text);
/// "4xn"
ShapePattern parse_shape_pattern(std::string_view text);

Shape shape_at(const ShapePattern& pattern, std::uint64_t size);
/// "4 by n" or "4xn"
std::string describe_pattern(const ShapePattern& pattern, std::string_view joint);

}  // namespace errbound::cli
