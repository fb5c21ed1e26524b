#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include <errbound/attributes.hpp>

namespace errbound {

/// How the terms of a sum may be grouped.
class Order {
 public:
  enum class Kind : std::uint8_t { any, source, depth, lanes, grid, compensated };

  /// Any grouping, atomics included.
  constexpr Order() = default;
  ERRBOUND_HOST_DEVICE static constexpr Order any() { return {}; }
  /// As written, plain additions too.
  ERRBOUND_HOST_DEVICE static constexpr Order source() { return {Kind::source, 0, 0}; }
  /// No term passes through more than `additions` additions.
  ERRBOUND_HOST_DEVICE static constexpr Order depth(std::uint64_t additions) {
    return {Kind::depth, additions, 0};
  }
  /// Strided accumulators, joined in any order, then a scalar tail.
  ERRBOUND_HOST_DEVICE static constexpr Order lanes(std::uint64_t count) {
    return {Kind::lanes, count, 0};
  }
  /// A grid-stride loop, a tree in each group, then the groups in any order.
  ERRBOUND_HOST_DEVICE static constexpr Order grid(std::uint64_t groups, std::uint64_t width) {
    return {Kind::grid, groups, width};
  }
  /// One loop of Kahan summation.
  ERRBOUND_HOST_DEVICE static constexpr Order compensated() { return {Kind::compensated, 0, 0}; }

  ERRBOUND_HOST_DEVICE constexpr Kind kind() const { return kind_; }
  /// The additions of `depth`, the lanes of `lanes` or the groups of `grid`.
  ERRBOUND_HOST_DEVICE constexpr std::uint64_t count() const { return count_; }
  /// The threads in each group of `grid`.
  ERRBOUND_HOST_DEVICE constexpr std::uint64_t width() const { return width_; }

  constexpr bool operator==(const Order&) const = default;

 private:
  ERRBOUND_HOST_DEVICE constexpr Order(Kind kind, std::uint64_t count, std::uint64_t width)
      : kind_(kind), count_(count), width_(width) {}

  Kind kind_ = Kind::any;
  std::uint64_t count_ = 0;
  std::uint64_t width_ = 0;
};

/// Reads `any`, `source`, `depth=H`, `lanes=L`, `grid=GxW` or `compensated`; throws Error
/// otherwise.
ERRBOUND_API Order parse_order(std::string_view text);
ERRBOUND_API std::string to_string(Order order);

/// The most additions that one term passes through, in a sum of `terms` terms and perhaps a start
/// value. Throws Error if no sum of that size has this order.
ERRBOUND_API std::uint64_t depth_of(Order order, std::uint64_t terms, bool with_start = false);

}  // namespace errbound
