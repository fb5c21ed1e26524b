#pragma once

#include <bit>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <errbound/attributes.hpp>

namespace errbound::detail {

/// Some of the indices below a limit, as one bit each.
class IndexSet {
 public:
  struct Iterator {
    const IndexSet* set;
    std::size_t index;

    std::size_t operator*() const { return index; }
    void operator++() { index = set->first_from(index + 1); }
    bool operator!=(const Iterator& other) const { return index != other.index; }
  };

  ERRBOUND_LEAN explicit IndexSet(std::size_t limit)
      : words_(limit / 64 + 1), limit_(limit), front_(limit) {}

  /// In ascending order.
  void add(std::size_t index) {
    words_[index / 64] |= std::uint64_t{1} << index % 64;
    if (size_++ == 0) front_ = index;
    back_ = index;
  }

  std::size_t size() const { return size_; }
  bool empty() const { return size_ == 0; }
  std::size_t front() const { return front_; }
  std::size_t back() const { return back_; }
  Iterator begin() const { return {this, front_}; }
  Iterator end() const { return {this, limit_}; }

  /// The limit, if there is none.
  ERRBOUND_LEAN std::size_t first_from(std::size_t index) const {
    if (empty() || index > back_) return limit_;
    std::uint64_t word = words_[index / 64] >> index % 64;
    while (word == 0) {
      index += 64 - index % 64;
      word = words_[index / 64];
    }
    return index + static_cast<std::size_t>(std::countr_zero(word));
  }

 private:
  std::vector<std::uint64_t> words_;
  std::size_t limit_;
  std::size_t size_ = 0;
  std::size_t front_;
  std::size_t back_ = 0;
};

}  // namespace errbound::detail
