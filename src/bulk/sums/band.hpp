#pragma once

// The typical band of rows. It is statistical, and proves nothing.

#include <span>

#include "bulk/sums/proof.hpp"

namespace errbound::bulk::sums {

Bands bands_of(const Rows& rows, const detail::Setting& setting, const Output& proven,
               std::span<const Outline> outlines);

}  // namespace errbound::bulk::sums
