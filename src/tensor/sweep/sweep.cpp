// Time skewing. A wave runs along each thread's share of the cells, with every step one reach
// behind the step before. So a step finds its neighbours done, and overwrites only what no earlier
// step still needs. A share narrows by one reach for each step, and the wedges between shares are
// filled in afterwards.

#include "tensor/sweep/sweep.hpp"

#include <omp.h>

#include <algorithm>

#include "number/host.hpp"

namespace errbound::detail::sweep {
namespace {

constexpr std::size_t cache_bytes = 640 << 10;
constexpr std::size_t front_bytes = 48 << 10;
constexpr std::size_t least_share = 4096;

class Waves {
 public:
  Waves(const Layout& layout, std::size_t cell_bytes)
      : size_(layout.kinds.size()),
        reach_(std::max(layout.reach, cell_group)),
        front_cells_(static_cast<std::ptrdiff_t>(whole_groups(front_bytes / cell_bytes))) {
    shares_ = std::clamp<std::size_t>(size_ / std::max(least_share, 4 * reach_), 1,
                                      static_cast<std::size_t>(omp_get_max_threads()));
    // Where the nearest cache holds no wave, a short one still suits the next.
    const std::size_t by_cache = std::max<std::size_t>(cache_bytes / cell_bytes / reach_, 4);
    const std::size_t by_share = size_ / shares_ / (4 * reach_);
    depth_ = std::clamp<std::size_t>(std::min(by_cache, by_share), 1, 64);
  }

  std::size_t shares() const { return shares_; }
  /// The steps in one wave.
  std::size_t depth() const { return depth_; }

  void run_share(std::size_t share, std::size_t first, std::size_t count,
                 const Advance& advance) const {
    const std::ptrdiff_t begin = border(share);
    const std::ptrdiff_t end = border(share + 1);
    for (std::ptrdiff_t front = begin; front < end + lag(count); front += front_cells_) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::ptrdiff_t from = std::max(front - lag(i), share == 0 ? begin : begin + lag(i));
        const std::ptrdiff_t to =
            std::min(front + front_cells_ - lag(i), share + 1 == shares_ ? end : end - lag(i));
        if (from < to) advance(first + i, from, to);
      }
    }
  }

  void run_wedge_before(std::size_t share, std::size_t first, std::size_t count,
                        const Advance& advance) const {
    for (std::size_t i = 1; i < count; ++i) {
      advance(first + i, border(share) - lag(i), border(share) + lag(i));
    }
  }

 private:
  std::ptrdiff_t lag(std::size_t steps) const {
    return static_cast<std::ptrdiff_t>(steps * reach_);
  }
  std::ptrdiff_t border(std::size_t share) const {
    return static_cast<std::ptrdiff_t>(size_ / cell_group * share / shares_ * cell_group);
  }

  std::size_t size_;
  std::size_t reach_;
  std::ptrdiff_t front_cells_;
  std::size_t shares_;
  std::size_t depth_;
};

}  // namespace

void sweep(const Layout& layout, std::size_t cell_bytes, std::size_t steps,
           const Advance& advance) {
  const Waves waves(layout, cell_bytes);
#pragma omp parallel if (waves.shares() > 1)
  {
    const HostModes modes;
    for (std::size_t first = 0; first < steps; first += waves.depth()) {
      const std::size_t count = std::min(waves.depth(), steps - first);
#pragma omp for schedule(static)
      for (std::size_t share = 0; share < waves.shares(); ++share) {
        waves.run_share(share, first, count, advance);
      }
#pragma omp for schedule(static)
      for (std::size_t share = 1; share < waves.shares(); ++share) {
        waves.run_wedge_before(share, first, count, advance);
      }
    }
  }
}

void for_each_block(std::size_t cells,
                    const std::function<void(std::size_t begin, std::size_t end)>& work) {
#pragma omp parallel if (cells > 4 * block_cells)
  {
    const HostModes modes;
#pragma omp for schedule(static)
    for (std::size_t block = 0; block < block_count(cells); ++block) {
      work(block * block_cells, std::min(cells, (block + 1) * block_cells));
    }
  }
}

}  // namespace errbound::detail::sweep
