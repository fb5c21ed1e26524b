#pragma once

#include <concepts>

#include <errbound/arithmetic/rounding.hpp>
#include <errbound/number/values.hpp>

namespace errbound {
namespace number {

/// Proves bounds in the host's doubles.
struct Fast {
  using Value = detail::FastEnclosure;
  static constexpr Rounding rounding = Rounding::nearest;
};

/// Proves the same bounds in 256-bit MPFR numbers.
struct Precise {
  using Value = detail::PreciseEnclosure;
  static constexpr Rounding rounding = Rounding::nearest;
};

}  // namespace number

using number::Fast;
using number::Precise;

template <class E>
concept BoundEngine = std::same_as<E, Fast> || std::same_as<E, Precise>;

namespace detail::engine {

struct Intervals {
  using Value = Ends;
  static constexpr Rounding rounding = Rounding::nearest;
};

struct Multiprecision {
  using Value = Wide;
  static constexpr Rounding rounding = Rounding::nearest;
};

template <Rounding Direction>
struct Software {
  using Value = double;
  static constexpr Rounding rounding = Direction;
};

}  // namespace detail::engine

namespace detail {

/// An engine whose numbers are single values, not sets.
template <class E>
concept PointEngine = Engine<E> && !BoundEngine<E> && !std::same_as<E, engine::Intervals>;

template <class T>
concept BoundedType = NumberType<T> && BoundEngine<typename T::Engine>;

template <BoundedType T>
using RulesOf = BoundRules<typename T::Engine::Value>;

}  // namespace detail
}  // namespace errbound
