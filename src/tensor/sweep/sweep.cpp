// Time skewing. A wave runs along each thread's share of the cells, with every step one reach
// behind the step before. So a step finds its neighbours done, and overwrites only what no earlier
// step still needs. A share narrows by one reach for each step, and the wedges between shares are
// filled in afterwards.

#include <omp.h>

#include <algorithm>

#include "tensor/sweep/layout.hpp"
#include "tensor/threads.hpp"

namespace errbound::detail::sweep {
namespace {

constexpr std::size_t cache_bytes = 640 << 10;
constexpr std::size_t front_bytes = 96 << 10;
constexpr std::size_t least_share = 4096;

}  // namespace

void sweep(const Layout& layout, std::size_t cell_bytes, std::size_t steps,
           const Advance& advance) {
  const std::size_t size = layout.kinds.size();
  const std::size_t reach = std::max(layout.reach, cell_group);
  const std::size_t front_cells = tuned::rounded_up(front_bytes / cell_bytes, cell_group);
  const std::size_t shares = std::clamp<std::size_t>(
      size / std::max(least_share, 4 * reach), 1, static_cast<std::size_t>(omp_get_max_threads()));
  // Where the nearest cache holds no wave, a short one still suits the next.
  const std::size_t by_cache = std::max<std::size_t>(cache_bytes / cell_bytes / reach, 4);
  const std::size_t depth =
      std::clamp<std::size_t>(std::min(by_cache, size / shares / (4 * reach)), 1, 64);
  const auto border = [&](std::size_t share) {
    return size / cell_group * share / shares * cell_group;
  };

  for (std::size_t first = 0; first < steps; first += depth) {
    const std::size_t count = std::min(depth, steps - first);
    tuned::in_shares(shares, 1, [&](std::size_t share, std::size_t) {
      const std::size_t begin = border(share);
      const std::size_t end = border(share + 1);
      for (std::size_t front = begin; front < end + count * reach; front += front_cells) {
        for (std::size_t i = 0; i < count; ++i) {
          // These run ahead by the lag, so that none is negative.
          const std::size_t lag = i * reach;
          const std::size_t from = std::max(front, begin + (share == 0 ? lag : 2 * lag));
          const std::size_t to = std::min(front + front_cells, end + (end == size ? lag : 0));
          if (from < to) advance(first + i, from - lag, to - lag);
        }
      }
    });
    tuned::in_shares(shares - 1, 1, [&](std::size_t wedge, std::size_t) {
      for (std::size_t i = 1; i < count; ++i) {
        advance(first + i, border(wedge + 1) - i * reach, border(wedge + 1) + i * reach);
      }
    });
  }
}

}  // namespace errbound::detail::sweep
