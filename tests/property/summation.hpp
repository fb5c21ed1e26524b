#pragma once

#include <optional>
#include <vector>

#include "property/device.hpp"

namespace property {

/// One of the ways in which the order lets the device add the terms.
Big add_up(const Device& device, Order order, std::vector<Big> terms,
           const std::optional<Big>& start = {});

}  // namespace property
