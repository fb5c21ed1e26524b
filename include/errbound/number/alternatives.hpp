#pragma once

// Ways to let one template cover several algorithms. They change only bounds and typical bands: in
// a type that really computes, each gives its first argument.

#include <cmath>
#include <cstdint>
#include <optional>
#include <type_traits>

#include <errbound/number/number.hpp>
#include <errbound/verify/bits.hpp>

namespace errbound {

/// The kernel may use one formula or the other. The reference is that of the first.
template <Real T>
ERRBOUND_HOST_DEVICE T either(const T& first, const std::type_identity_t<T>& second) {
  if constexpr (detail::BoundedType<T>) {
    return detail::Access::select<T>(Condition(true, true, true), first, second);
  } else if constexpr (detail::SampledType<T>) {
    using detail::Access;
    return Access::make<T>(detail::SampleRules::either(Access::target<T>(), Access::state(first),
                                                       Access::state(second)));
  } else {
    return first;
  }
}

namespace detail {

/// `either`, for formulas that are equal in real arithmetic. Over a range that must be known, since
/// their difference would count as an error.
template <Real T>
T equivalent(const T& first, const std::type_identity_t<T>& second) {
  if constexpr (RangedType<T>) {
    const Question question{{.kind = Identity::Kind::equivalent}};
    return Access::select<T>(Condition(true, true, true, 0, question), first, second);
  } else {
    return either(first, second);
  }
}

/// Whether every execution makes it true. This is no branch, if the other path is right for all.
constexpr bool is_always(Condition condition) { return !condition.may_be_false(); }

/// The size of the real-number result. Over a range it is the least.
template <Real T>
double size_of_reference(const T& x) {
  if constexpr (BoundedType<T>) {
    return std::fabs(x.bound().reference);
  } else {
    return 1;
  }
}

/// x after more roundings, each at an unknown scale, and after more underflows. 0 stays 0. No scale
/// is below both 1 and `least_scale`.
template <Real T>
T loosened(const T& x, std::uint64_t roundings, std::uint64_t underflows = 0,
           double least_scale = 1) {
  if constexpr (BoundedType<T>) {
    return Access::make<T>(RulesOf<T>::loosen(Access::target<T>(), Access::state(x), roundings,
                                              underflows, least_scale));
  } else if constexpr (SampledType<T>) {
    return Access::make<T>(SampleRules::loosen(Access::target<T>(), Access::state(x), roundings));
  } else {
    return x;
  }
}

/// x, with the rounding of its additions charged. `either` would charge an open sum's rounding to
/// the other formula as well.
template <Real T>
T completed(const T& x) {
  return loosened(x, 0);
}

template <BoundedType T>
bool may_overflow(const T& peak) {
  return Bits(peak.bound().hi).rank() == Bits::infinity().rank();
}

/// x, or anything at all if `peak`, which bounds a value on the way to x, may overflow.
template <BoundedType T>
T unless_overflowed(const T& x, const T& peak) {
  if (!may_overflow(peak)) return x;
  const T size = completed(peak);
  return either(x, either(size, -size) * either(T(0), T(1)));
}

/// x, or NaN if `peak`, which bounds a value that is multiplied by zero, may overflow.
template <BoundedType T>
T unless_poisoned(const T& x, const T& peak) {
  return may_overflow(peak) ? either(x, completed(x) + T(0) * peak) : x;
}

/// x after a conversion to a narrower format and back, at an unknown scale.
template <Real T>
T narrowed(const T& x, std::optional<Format> format) {
  if constexpr (GatheringType<T>) {
    if (format) {
      return Access::make<T>(RulesOf<T>::narrow(Access::target<T>(), Access::state(x), *format));
    }
  }
  return x;
}

/// The gap above 1 in the format of a target.
ERRBOUND_API double epsilon_of(Target target);

/// x with an error of this standard deviation. Equal seeds give errors that go together.
template <SampledType T>
T disturbed(const T& x, double deviation, double seed) {
  return Access::make<T>(
      SampleRules::disturb(Access::target<T>(), Access::state(x), deviation, seed));
}

}  // namespace detail
}  // namespace errbound
