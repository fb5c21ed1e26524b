#pragma once

// The unit in which tuned tensors are evaluated: a few hundred elements, as planes of doubles.

#include <algorithm>
#include <array>
#include <cstddef>

#include "rules/nearest.hpp"
#include "tensor/buffer.hpp"

namespace errbound::detail::tuned {

inline constexpr std::size_t block_size = 512;
/// Every plane can be read this far beyond its end, so no loop needs a scalar tail.
inline constexpr std::size_t most_lanes = 8;

constexpr std::size_t parts_of(std::size_t size, std::size_t part) {
  return (size + part - 1) / part;
}
constexpr std::size_t rounded_up(std::size_t size, std::size_t part) {
  return parts_of(size, part) * part;
}

/// Of anything that rounds. The host would lose a smaller one.
inline constexpr double least_variance = 0x1p-1000;

/// All zeros are the exact number 0.
template <std::semiregular P>
struct Planes {
  // As in Enclosure. `flags` holds the bits of an integer.
  P reference, low, lo, hi, flags;
  // The typical error, which is statistical: its variance, the signed part that other elements may
  // share, and the size of its mean. A variance that is not finite is unknown.
  P variance, common, bias;
  // Of an open sum, as in Terms and BlockUse. Every term times `resolution` is whole.
  P lo_rest, hi_rest, positive, negative, count, resolution, lifted;
  // Of its additions, as in Chain: the largest partial sum, the terms' squares, and the drift in
  // gaps.
  P reach, squares, drift;

  static constexpr std::array members{
      &Planes::reference, &Planes::low,      &Planes::lo,    &Planes::hi,         &Planes::flags,
      &Planes::variance,  &Planes::common,   &Planes::bias,  &Planes::lo_rest,    &Planes::hi_rest,
      &Planes::positive,  &Planes::negative, &Planes::count, &Planes::resolution, &Planes::lifted,
      &Planes::reach,     &Planes::squares,  &Planes::drift};
};

inline constexpr std::size_t plane_count = Planes<double>::members.size();
/// The first so many are all that a number has unless it is an open sum.
inline constexpr std::size_t closed_planes = 8;

alignas(64) inline constexpr std::array<double, block_size + most_lanes> zeros{};

struct Block : Planes<const double*> {
  Block() {
    for (const auto plane : members) this->*plane = zeros.data();
  }
  /// The other planes are zeros.
  explicit Block(const Planes<double*>& own, std::size_t planes = plane_count) : Block() {
    for (std::size_t i = 0; i < planes; ++i) this->*members[i] = own.*Planes<double*>::members[i];
  }

  /// Whether all elements are exact and finite. Only then do `least` and `largest` hold.
  bool is_plain() const { return largest < infinity; }

  Block from(std::size_t first) const {
    Block later = *this;
    for (const auto plane : members) later.*plane += first;
    return later;
  }

  double least = 0;  ///< No element but 0 is smaller in size.
  double largest = infinity;
};

/// Copies `size` elements of the first so many planes, to the places from `first` on.
inline void copy_planes(const Block& from, std::size_t size, std::size_t planes,
                        const Planes<double*>& to, std::size_t first = 0) {
  for (std::size_t p = 0; p < planes; ++p) {
    std::copy_n(from.*Block::members[p], size, to.*Planes<double*>::members[p] + first);
  }
}

/// Where a block is computed. It starts as zeros.
class Room : public Planes<double*> {
 public:
  Room() {
    for (std::size_t i = 0; i < plane_count; ++i) this->*members[i] = &memory_[i * stride];
  }

  Block block(std::size_t planes = plane_count) const { return Block(*this, planes); }

 private:
  static constexpr std::size_t stride = block_size + 2 * most_lanes;
  Buffer<double> memory_{plane_count * stride};
};

}  // namespace errbound::detail::tuned
