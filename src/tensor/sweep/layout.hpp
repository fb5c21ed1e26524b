#pragma once

// A grid, or a batch of them, is one row of cells. A neighbour is a fixed distance away.

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

#include "tensor/pages.hpp"

namespace errbound::detail::sweep {

/// Steps begin and end at multiples of this, which the lanes of every vector divide.
inline constexpr std::size_t cell_group = 16;

constexpr std::size_t whole_groups(std::size_t cells) {
  return (cells + cell_group - 1) / cell_group * cell_group;
}

/// What a step does with a cell. Higher kinds are the kernel's own.
namespace kind {
inline constexpr std::uint8_t kept = 0;
/// It is kept too, but counts as zero until the last step is over.
inline constexpr std::uint8_t hidden = 1;
inline constexpr std::uint8_t computed = 2;
inline constexpr std::uint8_t count = 7;
}  // namespace kind

/// A number for each kind, with room for any vector.
template <std::floating_point T>
using ByKind = std::array<T, cell_group>;

struct Layout {
  Layout(std::size_t cells, std::size_t farthest_neighbour)
      : size(cells),
        reach(whole_groups(farthest_neighbour)),
        kinds(whole_groups(cells), kind::kept) {}

  std::size_t size;
  std::size_t reach;
  std::vector<std::uint8_t> kinds;
};

/// Arrays of one number for each cell, which is not yet set. Zeros lie within reach around each.
template <std::floating_point T>
class Planes {
 public:
  Planes(const Layout& layout, std::size_t count)
      : stride_(staggered(layout.kinds.size() + 2 * layout.reach)),
        memory_(std::allocator<T>().allocate(total(count)), Release{total(count)}) {
    ask_for_huge_pages(std::as_writable_bytes(std::span(memory_.get(), total(count))));
    const std::size_t skipped = -reinterpret_cast<std::uintptr_t>(memory_.get()) % line / sizeof(T);
    first_ = memory_.get() + skipped + layout.reach;
    for (std::size_t plane = 0; plane < count; ++plane) {
      std::fill((*this)[plane] - layout.reach, (*this)[plane], 0);
      std::fill((*this)[plane] + layout.size, (*this)[plane] + stride_ - layout.reach, 0);
    }
  }

  T* operator[](std::size_t plane) const { return first_ + plane * stride_; }
  std::ptrdiff_t stride() const { return static_cast<std::ptrdiff_t>(stride_); }

 private:
  static constexpr std::size_t line = 64;

  struct Release {
    std::size_t size;
    void operator()(T* memory) const { std::allocator<T>().deallocate(memory, size); }
  };

  /// Planes that lay whole pages apart would compete for the same sets of the cache.
  static std::size_t staggered(std::size_t cells) {
    constexpr std::size_t page = 4096 / sizeof(T);
    return (cells + page - 1) / page * page + 11 * line / sizeof(T);
  }
  std::size_t total(std::size_t count) const { return count * stride_ + line; }

  std::size_t stride_;
  std::unique_ptr<T, Release> memory_;
  T* first_ = nullptr;
};

/// One step on some of the cells.
template <std::floating_point T>
struct Slice {
  const T* from;
  T* to;
  std::ptrdiff_t stride;  ///< From one plane of a state to the next.
  const std::uint8_t* kinds;
  std::ptrdiff_t begin;
  std::ptrdiff_t end;
};

}  // namespace errbound::detail::sweep
