#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <span>

#include <errbound/tensor/arrangement.hpp>

#include "tensor/block.hpp"

namespace errbound::detail::tuned {

/// Finds the sources of consecutive elements without a division for each.
class Odometer {
 public:
  explicit Odometer(const Arrangement& arrangement) : arrangement_(arrangement) {
    // Short last axes, such as a window's, become one table.
    constexpr std::size_t least_run = 64;
    outer_.origin = arrangement.origin;
    outer_.axes = arrangement.axes;
    Arrangement inner;
    do {
      inner.axes.insert(inner.axes.begin(), std::move(outer_.axes.back()));
      outer_.axes.pop_back();
    } while (!outer_.axes.empty() && inner.size() < least_run &&
             inner.size() * outer_.axes.back().extent <= 64 * block_size);
    inner_ = inner.axes.front();
    if (inner.axes.size() == 1) return;
    inner_ = {inner.size()};
    for (std::size_t i = 0; i < inner_.extent; ++i) inner_.offsets.push_back(inner.source_of(i));
  }

  /// The source of the first, if the rest follow it there.
  std::optional<std::size_t> run_at(std::size_t first, std::size_t count) const {
    if (inner_.stride != 1 || !inner_.offsets.empty() ||
        first % inner_.extent + count > inner_.extent)
      return std::nullopt;
    const std::int64_t source = arrangement_.source_of(first);
    return source < 0 ? std::nullopt : std::optional<std::size_t>(source);
  }

  std::span<const std::int64_t> sources(std::size_t first, std::size_t count) {
    for (std::size_t done = 0; done < count;) {
      const std::size_t place = (first + done) % inner_.extent;
      const std::size_t run = std::min(count - done, inner_.extent - place);
      const std::int64_t base = outer_.source_of((first + done) / inner_.extent);
      const Axis& axis = inner_;
      std::int64_t* const to = &sources_[done];
      if (axis.offsets.empty()) {
        const std::int64_t stride = axis.stride;
        for (std::size_t i = 0; i < run; ++i) to[i] = base + signed_size(place + i) * stride;
      } else {
        std::transform(&axis.offsets[place], &axis.offsets[place] + run, to,
                       [base](std::int64_t offset) { return base + offset; });
      }
      done += run;
    }
    return {sources_.data(), count};
  }

 private:
  const Arrangement& arrangement_;
  Arrangement outer_;
  Axis inner_;
  std::array<std::int64_t, block_size> sources_{};
};

}  // namespace errbound::detail::tuned
