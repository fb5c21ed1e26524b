#pragma once

// `sum` and `dot` in the number types that simulate a device.

#include <cstddef>

#include <errbound/number/engines.hpp>
#include <errbound/number/ordered_sum.hpp>

namespace errbound::detail {

/// Lanes and grids are carried out. Other orders are one chain, whose depth limits its errors.
template <SampledType T, ElementFunction Term>
ERRBOUND_HOST_DEVICE T simulated_sum(const Term& term, std::size_t size, const T* start,
                                     Order order, bool all_alike) {
  const Target target = Access::target<T>();
  const bool has_shape = order.kind() == Order::Kind::lanes || order.kind() == Order::Kind::grid;
  if (has_shape && !all_alike && !SampleRules::uses_tensor_cores(target)) {
    return detail::partial(detail::ordered_sum(term, size, start, order));
  }
  T total = 0;
  const auto add = [&](const T& x, std::size_t times) {
    SampleRules::accumulate(target, order, Access::state(total), Access::state(x), times);
  };
  if (start != nullptr) add(*start, 1);
  const std::size_t times = all_alike ? size : 1;
  for (std::size_t i = 0; i < size; i += times) add(term(i), times);
  return Access::make<T>(
      SampleRules::finish_sum(target, order, Access::state(total), size, start != nullptr));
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
