#pragma once

// The record of one step in Affine: how each ideal value depends on earlier ones.

#include <array>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <vector>

#include "number/running.hpp"
#include "rules/upper.hpp"

namespace errbound::detail {

/// `weight` times the deviation of a node, or of an element of the state.
struct Slope {
  std::uint32_t index;
  double weight;
};

/// The slopes by the elements of the state, plus at most `remainder`.
struct Expansion {
  std::vector<Slope> slopes;
  Upper remainder;
};

/// The nodes that a sweep has still to visit, as a tree of bits.
class Frontier {
 public:
  void reserve(std::size_t nodes);
  bool empty() const { return levels_.back().front() == 0; }
  void insert(std::uint32_t node);
  /// Removes the latest. `bound` is not below it.
  std::uint32_t take(std::uint32_t bound);

 private:
  std::vector<std::vector<std::uint64_t>> levels_;
};

/// Node 0 stands for none, and the elements of the state follow. While a Tape lives it is the one
/// on which its analysis records, from any thread.
class Tape {
 public:
  /// Its deviation is the weighted sum of its parents', plus one number of size at most
  /// `remainder`.
  struct Node {
    std::array<std::uint32_t, 2> parents;
    std::array<double, 2> weights;
    double remainder;
    double radius;  ///< At least the size of its deviation.
  };

  /// The most that a weighted sum of the state's deviations may reach.
  using Reach = std::function<Upper(std::span<const Slope>)>;

  Tape(std::size_t elements, Reach reach);
  ~Tape();
  Tape(const Tape&) = delete;
  Tape& operator=(const Tape&) = delete;

  static Tape* running() { return detail::running().tape.load(std::memory_order_acquire); }
  static std::uint32_t node_of(std::size_t element) {
    return static_cast<std::uint32_t>(element + 1);
  }

  /// Forgets the last step, and gives the state these radii.
  void restart(std::span<const double> radii);
  /// No two steps of a process share it, until it wraps around.
  std::uint32_t stamp() const { return stamp_; }
  std::size_t size() const { return std::min(size_.load(), capacity); }

  /// 0 if the tape is full.
  std::uint32_t record(const Node& node) {
    const std::size_t index = size_.fetch_add(1, std::memory_order_relaxed);
    if (index >= capacity) return 0;
    Chunk* chunk = chunks_[index / chunk_size].load(std::memory_order_acquire);
    (chunk != nullptr ? *chunk : allocate(index / chunk_size))[index % chunk_size] = node;
    return static_cast<std::uint32_t>(index);
  }

  /// Traces the sum of two nodes' deviations back to the state. Nodes beyond the first `budget`
  /// count by their radius. The result lasts until the next call, and only one thread may call.
  const Expansion& expand(Slope first, Slope second, std::size_t budget);

  /// At least the size of that sum. Any thread may ask.
  Upper spread(Slope first, Slope second = {});

 private:
  static constexpr std::size_t chunk_size = std::size_t{1} << 16;
  static constexpr std::size_t capacity = std::size_t{1} << 28;
  using Chunk = std::array<Node, chunk_size>;

  const Node& at(std::uint32_t index) const {
    return (*chunks_[index / chunk_size].load(std::memory_order_relaxed))[index % chunk_size];
  }
  Chunk& allocate(std::size_t chunk);

  std::size_t elements_;
  Reach reach_;
  std::uint32_t stamp_ = 0;
  std::atomic<std::size_t> size_{0};
  std::vector<std::atomic<Chunk*>> chunks_;
  std::vector<std::unique_ptr<Chunk>> owned_;
  std::mutex mutex_;

  // What a sweep works in. The weights are zero between sweeps.
  std::vector<double> weights_;
  Frontier frontier_;
  Expansion expansion_;
};

}  // namespace errbound::detail
