#pragma once

// `sum` and `dot` in the number types that gather their terms, or simulate a device.

#include <cstddef>

#include <errbound/number/engines.hpp>
#include <errbound/number/ordered_sum.hpp>

namespace errbound::detail {

/// Gathers the terms of a sum that has an order.
template <GatheringType T>
class OpenSum {
 public:
  ERRBOUND_HOST_DEVICE explicit OpenSum(Order order) : order_(order) {}

  ERRBOUND_HOST_DEVICE void add(const T& term, std::size_t times = 1) {
    RulesOf<T>::accumulate(Access::target<T>(), order_, Access::state(total_), Access::state(term),
                           times);
  }
  ERRBOUND_HOST_DEVICE T finish(std::size_t terms, bool with_start = false) const {
    return Access::make<T>(RulesOf<T>::finish_sum(Access::target<T>(), order_,
                                                  Access::state(total_), terms, with_start));
  }

 private:
  Order order_;
  T total_ = 0;
};

/// The terms join in the order written.
ERRBOUND_HOST_DEVICE constexpr Order one_accumulator() { return Order::lanes(1); }

/// Halving the stride, doubling it, shuffles within warps and then across them, and so on.
ERRBOUND_HOST_DEVICE constexpr Order any_tree_of(std::size_t leaves) {
  std::size_t levels = 0;
  for (; leaves > 1; leaves -= leaves / 2) ++levels;
  return Order::depth(levels);
}

/// One chain of additions, which may be regrouped as far as the order allows.
template <SampledType T, ElementFunction Term>
ERRBOUND_HOST_DEVICE T chain_of(Order order, const Term& term, std::size_t size,
                                const T* start = nullptr, bool all_alike = false) {
  OpenSum<T> total(order);
  if (start != nullptr) total.add(*start);
  const std::size_t times = all_alike ? size : 1;
  for (std::size_t i = 0; i < size; i += times) total.add(term(i), times);
  return total.finish(size, start != nullptr);
}

/// Strided accumulators, any tree in each group of them, and then the groups and a tail in any
/// order. Lanes are groups of one.
template <SampledType T, ElementFunction Term>
ERRBOUND_HOST_DEVICE T strided_sum(const Term& term, std::size_t size, Order order) {
  const bool is_grid = order.kind() == Order::Kind::grid;
  const std::size_t body = is_grid ? size : size - size % order.count();
  const std::size_t width = !is_grid || body == 0 ? 1 : order.width() < body ? order.width() : body;
  const std::size_t threads = order.count() > body / width ? body : order.count() * width;
  const std::size_t groups = (threads + width - 1) / width;
  const auto part = [&](std::size_t index) -> T {
    if (index >= groups) return term(body + index - groups);
    const std::size_t first = index * width;
    const auto thread = [&](std::size_t own) {
      const auto strided = [&](std::size_t i) { return term(first + own + i * threads); };
      return detail::chain_of<T>(one_accumulator(), strided,
                                 (body - first - own - 1) / threads + 1);
    };
    const std::size_t count = width < threads - first ? width : threads - first;
    return detail::chain_of<T>(any_tree_of(width), thread, count);
  };
  // This depth limits nothing, but unlike `any` it completes each term of the tail first.
  return detail::chain_of<T>(Order::depth(size), part, groups + size - body);
}

/// Lanes and grids are carried out. Other orders are one chain, whose depth limits its errors.
template <SampledType T, ElementFunction Term>
ERRBOUND_HOST_DEVICE T simulated_sum(const Term& term, std::size_t size, const T* start,
                                     Order order, bool all_alike) {
  const bool has_shape =
      order.count() > 0 && (order.kind() == Order::Kind::lanes ||
                            (order.kind() == Order::Kind::grid && order.width() > 0));
  if (!has_shape || all_alike || SampleRules::uses_tensor_cores(Access::target<T>())) {
    return detail::chain_of<T>(order, term, size, start, all_alike);
  }
  const T total = detail::strided_sum<T>(term, size, order);
  if (start == nullptr) return total;
  const T all = *start + total;
  return Access::make<T>(SampleRules::loosen(Access::target<T>(), Access::state(all), 0));
}

/// Unless the order matters, the terms go in by their numbers, by which a fault finds them.
template <ReplayedType T, ElementFunction Term>
ERRBOUND_HOST_DEVICE T simulated_sum(const Term& term, std::size_t size, const T* start,
                                     Order order, bool all_alike) {
  order = ReplayRules::begin_sum(order, size);
  T total = 0;
  const auto add = [&](const T& x, std::size_t times) {
    ReplayRules::accumulate(Access::target<T>(), Access::state(total), Access::state(x), times);
  };
  if (ReplayRules::follows_order(all_alike)) {
    total = detail::ordered_sum(term, size, start, order);
  } else {
    const std::size_t times = all_alike ? size : 1;
    for (std::size_t i = 0; i < size; i += times) add(term(i), times);
    if (start != nullptr) add(*start, 0);
  }
  ReplayRules::end_sum();
  return total;
}

}  // namespace errbound::detail
