#pragma once

// Every way to move elements: a transposition, a slice, a broadcast, a gather, padding, windows.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

namespace errbound::detail {

/// An offset that makes the element a zero. Up to 64 of them can be added.
inline constexpr std::int64_t outside = -(std::int64_t{1} << 56);

constexpr std::int64_t signed_size(std::size_t size) { return static_cast<std::int64_t>(size); }

/// One axis of the result, and how far each step along it goes in the flat source.
struct Axis {
  std::size_t extent = 1;
  std::int64_t stride = 0;
  std::vector<std::int64_t>
      offsets{};  ///< Unless empty, one for each index, in the stride's place.

  std::int64_t operator[](std::size_t index) const {
    return offsets.empty() ? signed_size(index) * stride : offsets[index];
  }
};

/// An element of the row-major result comes from `origin` plus its offsets along all axes.
struct Arrangement {
  std::vector<Axis> axes;
  std::int64_t origin = 0;

  std::size_t size() const {
    std::size_t count = 1;
    for (const Axis& axis : axes) count *= axis.extent;
    return count;
  }

  bool has_zeros() const {
    std::int64_t lowest = origin;
    for (const Axis& axis : axes) {
      lowest += axis.offsets.empty() ? std::min(axis[0], axis[axis.extent - 1])
                                     : *std::min_element(axis.offsets.begin(), axis.offsets.end());
    }
    return lowest < 0;
  }

  /// Negative for a zero.
  std::int64_t source_of(std::size_t index) const {
    std::int64_t source = origin;
    for (std::size_t i = axes.size(); i-- > 0; index /= axes[i].extent) {
      source += axes[i][index % axes[i].extent];
    }
    return source;
  }
};

}  // namespace errbound::detail
