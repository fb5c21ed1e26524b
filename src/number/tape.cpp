#include "number/tape.hpp"

#include <bit>
#include <string>
#include <utility>

#include <errbound/error.hpp>

namespace errbound::detail {

constexpr std::uint32_t word_bits = 64;

void Frontier::reserve(std::size_t nodes) {
  levels_.clear();
  do {
    nodes = (nodes + word_bits - 1) / word_bits;
    levels_.emplace_back(nodes);
  } while (nodes > 1);
}

void Frontier::insert(std::uint32_t node) {
  for (std::vector<std::uint64_t>& level : levels_) {
    std::uint64_t& word = level[node / word_bits];
    if (std::exchange(word, word | std::uint64_t{1} << node % word_bits) != 0) return;
    node /= word_bits;
  }
}

std::uint32_t Frontier::take(std::uint32_t bound) {
  std::size_t level = 0;
  std::uint32_t node = bound / word_bits;
  for (; levels_[level][node] == 0; ++level) node /= word_bits;
  for (++level; level > 0; --level)
    node = node * word_bits + std::uint32_t(std::bit_width(levels_[level - 1][node])) - 1;
  std::uint32_t place = node;
  for (std::vector<std::uint64_t>& words : levels_) {
    if ((words[place / word_bits] &= ~(std::uint64_t{1} << place % word_bits)) != 0) break;
    place /= word_bits;
  }
  return node;
}

Tape::Tape(std::size_t elements, Reach reach)
    : elements_(elements), reach_(std::move(reach)), chunks_(capacity / chunk_size) {
  if (elements >= capacity) {
    throw Error("the state has " + std::to_string(elements) + " elements, but the most is " +
                std::to_string(capacity - 1));
  }
  detail::running().tape.store(this, std::memory_order_release);
}

Tape::~Tape() { detail::running().tape.store(nullptr, std::memory_order_release); }

void Tape::restart(std::span<const double> radii) {
  static std::atomic<std::uint32_t> steps{0};
  stamp_ = ++steps;
  size_ = 0;
  record({});
  for (const double radius : radii) record({{}, {}, 0, radius});
}

Tape::Chunk& Tape::allocate(std::size_t chunk) {
  const std::lock_guard lock(mutex_);
  if (chunks_[chunk].load() == nullptr) {
    chunks_[chunk] = owned_.emplace_back(std::make_unique_for_overwrite<Chunk>()).get();
  }
  return *chunks_[chunk].load();
}

// Invariant: the sum is that of weights_[i] times the deviation of node i, plus a rest. Replacing
// the latest node by its parents adds its remainder to the rest. The host's product p and sum s err
// by at most 2^-53 (|p| + |s| + 2^-1022), which the parent's deviation multiplies.
[[gnu::flatten]] const Expansion& Tape::expand(Slope first, Slope second, std::size_t budget) {
  std::uint32_t latest = std::max(first.index, second.index);
  if (latest >= weights_.size()) {
    weights_.resize(std::max(size(), 2 * weights_.size()));
    frontier_.reserve(weights_.size());
  }
  std::vector<Slope>& slopes = expansion_.slopes;
  slopes.clear();
  double rest = 0;
  double rounded = 0;
  std::size_t terms = 0;
  const auto add = [&](std::uint32_t node, double product) {
    if (node == 0) return;
    double& weight = weights_[node];
    if (node > elements_) {
      frontier_.insert(node);
    } else if (weight == 0) {
      slopes.push_back({node - 1, 0});
    }
    weight += product;
    rounded += (std::fabs(product) + std::fabs(weight) + least_normal_double) * at(node).radius;
  };
  add(first.index, first.weight);
  add(second.index, second.weight);
  for (; !frontier_.empty(); ++terms) {
    latest = frontier_.take(latest);
    const Node& node = at(latest);
    const double weight = std::exchange(weights_[latest], 0);
    if (terms >= budget) {
      rest += std::fabs(weight) * node.radius;
    } else if (weight != 0) {
      rest += std::fabs(weight) * node.remainder;
      add(node.parents[0], weight * node.weights[0]);
      add(node.parents[1], weight * node.weights[1]);
    }
  }
  // An element whose weight cancelled on the way is listed again, and then gets 0.
  for (Slope& slope : slopes) slope.weight = std::exchange(weights_[slope.index + 1], 0);
  // Two terms for each node and for the start, and two additions inside each term.
  expansion_.remainder = real_sum(rest, terms) + real_sum(rounded, 2 * terms + 4) * host_unit;
  return expansion_;
}

Upper Tape::spread(Slope first, Slope second) {
  // Enough for a few sums over a dense state. A limit keeps a step's cost linear in its length.
  constexpr std::size_t budget = 1024;
  const std::lock_guard lock(mutex_);
  const Expansion& expansion = expand(first, second, budget);
  return reach_(expansion.slopes) + expansion.remainder;
}

}  // namespace errbound::detail
