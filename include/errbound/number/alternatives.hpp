#pragma once

// Ways to let one template cover several algorithms. They change only bounds: in a type that really
// computes, each gives its first argument.

#include <cstdint>
#include <optional>
#include <span>
#include <type_traits>
#include <vector>

#include <errbound/number/number.hpp>

namespace errbound {

/// The kernel may use one formula or the other. The reference is that of the first.
template <Real T>
ERRBOUND_HOST_DEVICE T either(const T& first, const std::type_identity_t<T>& second) {
  if constexpr (detail::BoundedType<T>) {
    return detail::Access::select<T>(Condition(true, true, true), first, second);
  } else {
    return first;
  }
}

namespace detail {

/// Whether every execution makes it true. This is no branch, if the other path is right for all.
constexpr bool is_always(Condition condition) { return !condition.may_be_false(); }

/// x after more roundings, each at an unknown scale, and after more underflows. 0 stays 0.
template <Real T>
T loosened(const T& x, std::uint64_t roundings, std::uint64_t underflows = 0) {
  if constexpr (BoundedType<T>) {
    return Access::make<T>(
        RulesOf<T>::loosen(Access::target<T>(), Access::state(x), roundings, underflows));
  } else {
    return x;
  }
}

/// x after a conversion to a narrower format and back, at an unknown scale.
template <Real T>
T narrowed(const T& x, std::optional<Format> format) {
  if constexpr (BoundedType<T>) {
    if (format) {
      return Access::make<T>(RulesOf<T>::narrow(Access::target<T>(), Access::state(x), *format));
    }
  }
  return x;
}

/// `weight` is exp(x - maximum). This adds the ways to get it from exp(x - m) for a smaller running
/// maximum m, by `rescales` more exponentials.
template <BoundedType T>
T rescaled(const T& weight, const T& x, const T& maximum, std::uint64_t rescales, Base base) {
  return Access::make<T>(RulesOf<T>::rescale(Access::target<T>(), Access::state(weight),
                                             Access::state(x), Access::state(maximum), rescales,
                                             base));
}

/// How often an online softmax may rescale each value's exponential by a factor other than 1.
ERRBOUND_API std::vector<std::uint64_t> most_rescales(std::span<const Bound> values, Order order);

}  // namespace detail
}  // namespace errbound
