#pragma once

// A grid, or a batch of them, is one row of cells. A neighbour is a fixed distance away.

#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <vector>

#include "tensor/block.hpp"
#include "tensor/buffer.hpp"

namespace errbound::detail::sweep {

/// Steps begin and end at multiples of this, which the cells that they take at once divide.
inline constexpr std::size_t cell_group = 64;

/// What a step does with a cell.
namespace kind {
inline constexpr std::uint8_t kept = 0;
/// It is kept too, but counts as zero until the last step is over.
inline constexpr std::uint8_t hidden = 1;
/// In a mean, each hidden neighbour adds one to this.
inline constexpr std::uint8_t computed = 2;
}  // namespace kind

struct Layout {
  Layout(std::size_t cells, std::size_t farthest_neighbour)
      : size(cells),
        reach(tuned::rounded_up(farthest_neighbour, cell_group)),
        kinds(tuned::rounded_up(cells, cell_group), kind::kept) {}

  std::size_t size;
  std::size_t reach;
  std::vector<std::uint8_t> kinds;
};

/// Whether so many cells are all of the kind `computed` itself. It needs no vector unit.
template <std::size_t Count>
bool are_all_computed(const std::uint8_t* kinds) {
  static constexpr auto computed = [] {
    std::array<std::uint8_t, Count> all{};
    all.fill(kind::computed);
    return all;
  }();
  return std::memcmp(kinds, computed.data(), Count) == 0;
}

/// Arrays of one number for each cell. Zeros lie within reach around each.
template <std::floating_point T>
class Planes {
 public:
  Planes(const Layout& layout, std::size_t count)
      : reach_(layout.reach),
        // Planes that lay whole pages apart would compete for the same sets of the cache.
        stride_(tuned::rounded_up(layout.kinds.size() + 2 * reach_, 4096 / sizeof(T)) +
                std::size_t{11} * 64 / sizeof(T)),
        memory_(count * stride_) {}

  T* operator[](std::size_t plane) const { return &memory_[plane * stride_ + reach_]; }
  std::size_t stride() const { return stride_; }

 private:
  std::size_t reach_;
  std::size_t stride_;
  tuned::Buffer<T> memory_;
};

/// One step on some of the cells.
template <std::floating_point T>
struct Slice {
  const T* from;
  T* to;
  std::size_t stride;  ///< From one plane of a state to the next.
  std::size_t begin;
  std::size_t end;
  bool is_stored;  ///< Whether the results pass through the memory.
};

/// Carries out a step, counted from 0, on the cells from `begin` to `end`. Even steps read one copy
/// of the state and write the other, and odd steps the reverse. It is called in the default modes.
using Advance = std::function<void(std::size_t step, std::size_t begin, std::size_t end)>;

/// Takes each cell through each step once, in threads, and through several steps while it is in the
/// cache. `cell_bytes` counts both copies.
void sweep(const Layout& layout, std::size_t cell_bytes, std::size_t steps, const Advance& advance);

/// Work on single cells is shared out in blocks of this many, whatever the number of threads.
inline constexpr std::size_t block_cells = 1 << 14;

}  // namespace errbound::detail::sweep
