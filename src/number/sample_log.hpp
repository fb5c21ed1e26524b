#pragma once

// The latest terms of all the chains of sampled numbers. A number is too small to hold its own.

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include "number/hash.hpp"
#include "number/running.hpp"

namespace errbound::detail {

/// Each entry names the one before it in its chain, so copies of a number share their past and own
/// nothing. Old entries are overwritten, and those of other threads are unknown. No entry is 0.
class TermLog {
 public:
  std::uint64_t append(std::uint64_t previous, double term) {
    const Entry entry{term, static_cast<std::uint32_t>(knows(previous) ? end_ - previous : 0)};
    if (entries_.size() < capacity) entries_.emplace_back();
    entries_[end_ % capacity] = entry;
    return end_++;
  }

  /// Some operation, in any thread of this analysis, has taken the partial sum that ends at this
  /// entry.
  static void note_use(std::uint64_t entry) {
    mark_of(entry).store(entry, std::memory_order_relaxed);
  }
  /// Uses are forgotten as they are overwritten.
  static bool was_used(std::uint64_t entry) {
    return mark_of(entry).load(std::memory_order_relaxed) == entry;
  }

  /// As many of the last `most` as are known, in their order. They last until the next call.
  std::span<const double> terms_up_to(std::uint64_t entry, std::size_t most) {
    found_.resize(std::min(most, entries_.size()));
    std::size_t first = found_.size();
    while (first > 0 && knows(entry)) {
      const Entry& own = entries_[entry % capacity];
      found_[--first] = own.term;
      entry = own.back == 0 ? 0 : entry - own.back;
    }
    return std::span(found_).subspan(first);
  }

 private:
  struct Entry {
    double term = 0;
    std::uint32_t back = 0;
  };

  static constexpr std::size_t capacity = std::size_t{1} << 21;
  static constexpr int thread_shift = 44;
  static inline std::atomic<std::uint64_t> threads{0};

  /// Threads start far apart.
  static std::atomic<std::uint64_t>& mark_of(std::uint64_t entry) {
    return running().marks[(entry + mixed(0, entry >> thread_shift)) % Analysis::mark_count];
  }

  bool knows(std::uint64_t entry) const { return entry < end_ && end_ - entry <= entries_.size(); }

  std::vector<Entry> entries_;
  std::vector<double> found_;
  std::uint64_t end_ = ++threads << thread_shift;
};

}  // namespace errbound::detail
