#pragma once

// The pictures of one output against one kind of tolerance.

#include <algorithm>
#include <cstddef>

#include <errbound/verify/text.hpp>

#include "io/html/survey.hpp"

namespace errbound::detail::html {

/// Where a figure's axes start.
inline constexpr double axis_left = 46;

/// Of a matrix or a batch of them: coloured cells.
Markup grid_map(const Survey& survey, const Tally& tally);

/// Of a vector: bars along the index.
Markup bar_map(const Survey& survey, const Tally& tally);

/// Of one number: the result beside its tolerance. Empty unless both are finite.
Markup ruler(const Survey& survey, const Tally& tally);

/// Empty if no element has a share.
Markup histogram(const Tally& tally);

/// The shades that occur, and how many elements have each.
Markup legend(const Tally& tally);

/// What the pointer shows over a cell.
inline Markup tooltip(const Survey& survey, const Tally& tally, const Cell& cell) {
  return markup("<title>{}: {}</title>", {element_text("", survey.output->shape, cell.index),
                                          describe(tally.basis, cell.mark)});
}

/// How many blocks apart the labels of an axis must be: a power of two.
inline std::size_t label_step(const Pooled& axis, double length, double room_for_one) {
  const auto most = std::max<std::size_t>(static_cast<std::size_t>(length / room_for_one), 1);
  return Pooled(axis.blocks(), most).block;
}

}  // namespace errbound::detail::html
