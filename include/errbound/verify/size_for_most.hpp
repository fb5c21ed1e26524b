#pragma once

// The size that 90% of the elements do not exceed, exactly, without holding all their sizes.
// A sample gives a bracket that is all but sure to contain it. One pass then counts the sizes
// above the bracket and keeps those within (Floyd and Rivest's selection).

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include <errbound/attributes.hpp>
#include <errbound/verify/bits.hpp>
#include <errbound/verify/lanes.hpp>

namespace errbound::detail {

/// Orders sizes as their ranks do. No size has the key 0, which stands for an exact element.
using SizeKey = std::uint64_t;

inline constexpr SizeKey key_of_zero = SizeKey{1} << 63;

inline SizeKey key_of(Bits size) { return static_cast<SizeKey>(size.rank()) + key_of_zero; }
inline Bits size_of_key(SizeKey key) {
  return Bits::from_rank(static_cast<std::int64_t>(key - key_of_zero));
}

/// The index of a sample's element, if it takes one of each `step`. They are scattered, so that no
/// period in the data can bias it.
inline std::size_t sampled_index(std::size_t number, std::size_t step) {
  std::uint64_t hash = (number + 1) * 0x9e37'79b9'7f4a'7c15;
  hash = (hash ^ hash >> 32) * 0xbf58'476d'1ce4'e5b9;
  return number * step + static_cast<std::size_t>((hash ^ hash >> 32) % step);
}

/// The key that `place` others precede in descending order. It goes by bytes, which takes linear
/// time on any keys, and a fraction of std::nth_element's time to compile.
ERRBOUND_LEAN inline SizeKey from_the_top(std::vector<SizeKey>& all, std::size_t place) {
  SizeKey* const keys = all.data();
  std::size_t count = all.size();
  for (int shift = 56; shift >= 0 && count > 1; shift -= 8) {
    std::array<std::size_t, 256> counts{};
    for (std::size_t i = 0; i < count; ++i) ++counts[keys[i] >> shift & 0xff];
    std::size_t byte = 0xff;
    while (place >= counts[byte]) place -= counts[byte--];
    if (counts[byte] == count) continue;
    for (std::size_t i = 0, kept = 0; i < count; ++i) {
      if ((keys[i] >> shift & 0xff) == byte) std::swap(keys[i], keys[kept++]);
    }
    count = counts[byte];
  }
  return keys[0];
}

class SizeForMost {
 public:
  /// Any number of sizes may equal an end of the bracket, so those are only counted.
  ERRBOUND_LEAN void add(SizeKey key) {
    if (key < lower_) return;
    ++from_lower_;
    if (key > upper_) ++above_upper_;
    if (key >= upper_) {
      ++from_upper_;
    } else if (key > lower_) {
      keep(key);
    }
  }

  ERRBOUND_VECTORS void add_block(const SizeKey* keys) {
    using namespace lanes;
    const Words lower = Words{} + lower_;
    const Words upper = Words{} + upper_;
    Words below_lower{};
    Words below_upper{};
    Words above_upper{};
    Words within{};  // In each lane, a bit for each of its keys.
    for (std::size_t i = block_length; i > 0; i -= count) {
      const Words own = bits(load(keys + i - count));
      below_lower -= less(own, lower);
      below_upper -= less(own, upper);
      above_upper -= less(upper, own);
      within += within - (less(lower, own) & less(own, upper));
    }
    from_lower_ += block_length - total(below_lower);
    from_upper_ += block_length - total(below_upper);
    above_upper_ += total(above_upper);
    static_assert(block_length == 32 * count);
    keep_marked(keys, within[0] | within[1] << 32);
    keep_marked(keys + 2, within[2] | within[3] << 32);
  }

  /// Takes the sizes so far as a sample, and starts afresh. The bracket reaches `spreads` standard
  /// deviations of the sample's quantile to either side.
  ERRBOUND_LEAN void bracket(double spreads) {
    const std::size_t count = within_.size();
    const std::size_t place = count / 10;
    const auto margin =
        static_cast<std::size_t>(spreads * (1 + std::sqrt(0.09 * static_cast<double>(count))));
    if (margin <= place) upper_ = from_the_top(within_, place - margin);
    if (place + margin < count) lower_ = from_the_top(within_, place + margin);
    from_lower_ = 0;
    within_.clear();
  }

  /// Of the `count` sizes that were added; 0 if the bracket has missed it.
  ERRBOUND_LEAN SizeKey find(std::size_t count) {
    if (count == 0) return key_of_zero;
    const std::size_t place = count / 10;
    if (place < above_upper_ || place >= from_lower_) return 0;
    if (place < from_upper_) return upper_;
    return place - from_upper_ < within_.size() ? from_the_top(within_, place - from_upper_)
                                                : lower_;
  }

 private:
  ERRBOUND_LEAN void keep(SizeKey key) { within_.push_back(key); }

  /// The marks are those of two lanes.
  void keep_marked(const SizeKey* keys, std::uint64_t marks) {
    for (; marks != 0; marks &= marks - 1) {
      const auto mark = static_cast<std::size_t>(std::countr_zero(marks));
      keep(keys[mark % 32 * lanes::count + mark / 32]);
    }
  }

  SizeKey lower_ = 1;
  SizeKey upper_ = ~SizeKey{0};
  std::size_t above_upper_ = 0;
  std::size_t from_upper_ = 0;
  std::size_t from_lower_ = 0;
  std::vector<SizeKey> within_;
};

}  // namespace errbound::detail
