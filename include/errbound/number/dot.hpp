#pragma once

#include <concepts>
#include <cstddef>
#include <string>
#include <type_traits>

#include <errbound/error.hpp>
#include <errbound/number/sum.hpp>

namespace errbound {
namespace detail {

/// A kernel that mixes formats also runs on the stored numbers themselves, such as `__half`.
template <class S>
concept Factors = Sequence<S> ||(Sized<S>&& NarrowType<ValueOf<S>>);

template <Factors S>
using FactorOf = std::conditional_t<NarrowType<ValueOf<S>>, float, ValueOf<S>>;

template <Factors A, Factors B>
using ProductOf = std::common_type_t<FactorOf<A>, FactorOf<B>>;

/// A start value in a wider format makes the whole dot product that wide.
template <Factors A, Factors B, NumberOrUntyped Start>
using AccumulatorOf =
    std::common_type_t<ProductOf<A, B>, std::conditional_t<is_choice<Start>, int, Start>>;

template <Real T, Factors A, Factors B>
struct Products {
  const A* a;
  const B* b;
  ERRBOUND_CALLS_HOST
  ERRBOUND_HOST_DEVICE T operator()(std::size_t i) const {
    if constexpr (std::floating_point<T>) {
      return T{static_cast<FactorOf<A>>((*a)[i])} * T{static_cast<FactorOf<B>>((*b)[i])};
    } else {
      const T& x = (*a)[i];
      const T& y = (*b)[i];
      if constexpr (SampledType<T>) {
        return Access::make<T>(
            SampleRules::product_in_dot(Access::target<T>(), Access::state(x), Access::state(y)));
      } else {
        return x * y;
      }
    }
  }
};

ERRBOUND_CALLS_HOST
template <Real T, Factors A, Factors B>
ERRBOUND_HOST_DEVICE T add_products(const A& a, const B& b, const T* start, Order order) {
  const std::size_t size = detail::size_of(a);
  if (size != detail::size_of(b)) {
#ifdef __CUDA_ARCH__
    __trap();
#else
    throw Error("dot: the lengths " + std::to_string(size) + " and " +
                std::to_string(detail::size_of(b)) + " differ");
#endif
  }
  const Products<T, A, B> products{&a, &b};
  constexpr bool all_alike = is_repeated<A> && is_repeated<B>;
  if constexpr (BoundedType<T>) {
    const Target target = Access::target<T>();
    OpenDot<typename T::Engine::Value> total;
    if (start != nullptr) RulesOf<T>::start_dot(target, order, total, Access::state(*start));
    const std::size_t times = all_alike ? size : 1;
    for (std::size_t i = 0; i < size; i += times) {
      const T& x = a[i];
      const T& y = b[i];
      RulesOf<T>::add_product(target, order, total, Access::state(x), Access::state(y), times);
    }
    return Access::make<T>(RulesOf<T>::finish_dot(target, order, total, size, start != nullptr));
  } else if constexpr (all_alike) {
    return detail::add_up(repeated(products(0), size), start, order);
  } else {
    return detail::add_up(View<Products<T, A, B>>(size, products), start, order);
  }
}

struct Dot {
  template <Factors A, Factors B>
  ERRBOUND_HOST_DEVICE auto operator()(const A& a, const B& b,
                                       Order order = ambient_order<ProductOf<A, B>>()) const {
    return detail::add_products<ProductOf<A, B>>(a, b, nullptr, order);
  }
  template <Factors A, Factors B, NumberOrUntyped Start>
  ERRBOUND_HOST_DEVICE auto operator()(const A& a, const B& b, Start start,
                                       Order order = ambient_order<ProductOf<A, B>>()) const {
    const auto first = static_cast<AccumulatorOf<A, B, Start>>(start);
    return detail::add_products(a, b, &first, order);
  }
  /// See tensor/linear.hpp.
  template <AnyTensor A, AnyTensor B, class... Options>
  auto operator()(const A& a, const B& b, const Options&... options) const {
    return on_tensors(*this, a, b, options...);
  }
};

}  // namespace detail

/// `dot(a, b [, start] [, order])`. Under a profile with tensor cores, it may run on them.
ERRBOUND_FUNCTION_OBJECT detail::Dot dot{};

}  // namespace errbound
