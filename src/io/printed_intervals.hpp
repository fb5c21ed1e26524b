#pragma once

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <errbound/verify/printed.hpp>

namespace errbound::detail {

/// What each number of a table stands for. Every field must be a numeral. One whose whole interval
/// lies beyond the doubles gets an infinite value. Needs the default floating-point environment.
std::vector<Printed> printed_intervals(std::span<const std::string_view> fields,
                                       std::size_t columns);

}  // namespace errbound::detail
