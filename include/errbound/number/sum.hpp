#pragma once

#include <atomic>
#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>

#include <errbound/arithmetic/order.hpp>
#include <errbound/error.hpp>
#include <errbound/number/engines.hpp>
#include <errbound/number/ordered_sum.hpp>
#include <errbound/number/view.hpp>

namespace errbound {
namespace detail {

/// The order of the running analysis, which thereby counts as used.
ERRBOUND_API ERRBOUND_HOST_DEVICE Order use_declared_order();

/// The order that `runs` has the other number types follow. Plain sums need nothing to link.
ERRBOUND_API inline std::atomic<const Order*> order_of_runs{nullptr};

template <Real T>
ERRBOUND_HOST_DEVICE Order ambient_order() {
#ifndef __CUDA_ARCH__
  if constexpr (BoundedType<T>) return use_declared_order();
  if (const Order* order = order_of_runs.load()) return *order;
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
    using Sums = BoundRules<typename T::Engine::Value>;
    const Target target = Access::target<T>();
    T total = 0;
    auto& state = Access::state(total);
    if (start != nullptr) Sums::accumulate(target, order, state, Access::state(*start), 1);
    const std::size_t times = is_repeated<Terms> ? size : 1;
    for (std::size_t i = 0; i < size; i += times) {
      const T& term = terms[i];
      Sums::accumulate(target, order, state, Access::state(term), times);
    }
    return Access::make<T>(Sums::finish_sum(target, order, state, size, start != nullptr));
  } else {
    return detail::ordered_sum(Subscript<Terms>{&terms}, size, start, order);
  }
}

template <Sequence A, Sequence B>
using ProductOf = std::common_type_t<ValueOf<A>, ValueOf<B>>;

template <Sequence A, Sequence B>
struct Products {
  const A* a;
  const B* b;
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE ProductOf<A, B> operator()(std::size_t i) const { return (*a)[i] * (*b)[i]; }
};

ERRBOUND_CALLS_HOST
template <Sequence A, Sequence B>
ERRBOUND_HOST_DEVICE ProductOf<A, B> add_products(const A& a, const B& b,
                                                  const ProductOf<A, B>* start, Order order) {
  const std::size_t size = detail::size_of(a);
  if (size != detail::size_of(b)) {
#ifdef __CUDA_ARCH__
    __trap();
#else
    throw Error("dot: the lengths " + std::to_string(size) + " and " +
                std::to_string(detail::size_of(b)) + " differ");
#endif
  }
  const Products<A, B> products{&a, &b};
  if constexpr (is_repeated<A> && is_repeated<B>) {
    return detail::add_up(repeated(products(0), size), start, order);
  } else {
    return detail::add_up(View<Products<A, B>>(size, products), start, order);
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
};

struct Dot {
  template <Sequence A, Sequence B>
  ERRBOUND_HOST_DEVICE auto operator()(const A& a, const B& b,
                                       Order order = ambient_order<ProductOf<A, B>>()) const {
    return detail::add_products(a, b, nullptr, order);
  }
  template <Sequence A, Sequence B>
  ERRBOUND_HOST_DEVICE auto operator()(const A& a, const B& b, ProductOf<A, B> start,
                                       Order order = ambient_order<ProductOf<A, B>>()) const {
    return detail::add_products(a, b, &start, order);
  }
};

}  // namespace detail

/// `sum(terms [, order])` or `sum(size, term_at [, order])`.
/// Without an order of its own, it has the declared one.
ERRBOUND_FUNCTION_OBJECT detail::Sum sum{};

/// `dot(a, b [, start] [, order])`.
ERRBOUND_FUNCTION_OBJECT detail::Dot dot{};

}  // namespace errbound
