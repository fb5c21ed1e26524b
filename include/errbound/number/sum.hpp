#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>

#include <errbound/arithmetic/order.hpp>
#include <errbound/number/engines.hpp>
#include <errbound/number/ordered_sum.hpp>
#include <errbound/number/simulated_sum.hpp>
#include <errbound/number/view.hpp>

namespace errbound {
namespace detail {

/// The order of the running analysis, which thereby counts as used.
ERRBOUND_API ERRBOUND_HOST_DEVICE Order use_declared_order(bool in_balls = false);

/// Gives the order that `runs` has the other number types follow. Plain sums need not link.
ERRBOUND_API inline std::atomic<Order (*)()> order_of_runs{nullptr};

template <Real T>
ERRBOUND_HOST_DEVICE Order ambient_order() {
#ifndef __CUDA_ARCH__
  if constexpr (BoundedType<T> || SimulatedType<T>) {
    return use_declared_order(std::same_as<typename T::Engine, engine::Balls>);
  }
  if (const auto order = order_of_runs.load()) return order();
#endif
  return Order::any();
}

/// Not a lambda, which ERRBOUND_CALLS_HOST would not reach.
template <Sequence Terms>
struct Subscript {
  const Terms* terms;
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE ValueOf<Terms> operator()(std::size_t i) const { return (*terms)[i]; }
};

ERRBOUND_CALLS_HOST
template <Sequence Terms>
ERRBOUND_HOST_DEVICE ValueOf<Terms> add_up(const Terms& terms, const ValueOf<Terms>* start,
                                           Order order) {
  using T = ValueOf<Terms>;
  const std::size_t size = detail::size_of(terms);
  if constexpr (BoundedType<T>) {
    OpenSum<T> total(order);
    if (start != nullptr) total.add(*start);
    const std::size_t times = is_repeated<Terms> ? size : 1;
    for (std::size_t i = 0; i < size; i += times) total.add(terms[i], times);
    return total.finish(size, start != nullptr);
  } else if constexpr (SimulatedType<T>) {
    return detail::simulated_sum(Subscript<Terms>{&terms}, size, start, order, is_repeated<Terms>);
  } else {
    return detail::ordered_sum(Subscript<Terms>{&terms}, size, start, order);
  }
}

/// Gives a function its index in the type that the caller counts in.
template <std::integral Index, ElementFunction Term>
struct CountedIn {
  const Term* term;
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE ElementOf<Term> operator()(std::size_t i) const {
    return (*term)(static_cast<Index>(i));
  }
};

struct Sum {
  template <Sequence Terms>
  ERRBOUND_HOST_DEVICE auto operator()(const Terms& terms,
                                       Order order = ambient_order<ValueOf<Terms>>()) const {
    return detail::add_up(terms, nullptr, order);
  }
  template <std::integral Size, ElementFunction Term>
  ERRBOUND_HOST_DEVICE auto operator()(Size size, const Term& term,
                                       Order order = ambient_order<ElementOf<Term>>()) const {
    const std::size_t count = size > 0 ? static_cast<std::size_t>(size) : 0;
    return detail::add_up(View<CountedIn<Size, Term>>(count, {&term}), nullptr, order);
  }
  /// See tensor/linear.hpp.
  template <AnyTensor X, class... Options>
  auto operator()(const X& x, const Options&... options) const {
    return on_tensors(*this, x, options...);
  }
};

}  // namespace detail

/// `sum(terms [, order])` or `sum(size, term_at [, order])`.
/// Without an order of its own, it has the declared one.
ERRBOUND_FUNCTION_OBJECT detail::Sum sum{};

}  // namespace errbound
