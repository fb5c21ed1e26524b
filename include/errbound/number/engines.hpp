#pragma once

#include <concepts>
#include <type_traits>

#include <errbound/arithmetic/rounding.hpp>
#include <errbound/number/ball_rules.hpp>
#include <errbound/number/replay.hpp>
#include <errbound/number/sample.hpp>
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

struct Balls {
  using Value = Ball;
  static constexpr Rounding rounding = Rounding::nearest;
};

/// Its scalars are those of Fast, and its tensors have tuned operations.
struct Tuned : Fast {};

struct Intervals {
  using Value = Ends;
  static constexpr Rounding rounding = Rounding::nearest;
};

struct Linearised {
  using Value = AffineForm;
  static constexpr Rounding rounding = Rounding::nearest;
};

struct Multiprecision {
  using Value = Wide;
  static constexpr Rounding rounding = Rounding::nearest;
};

struct Sampling {
  using Value = Sample;
  static constexpr Rounding rounding = Rounding::nearest;
};

struct Replaying {
  using Value = Replayed;
  static constexpr Rounding rounding = Rounding::nearest;
};

template <Rounding Direction>
struct Software {
  using Value = double;
  static constexpr Rounding rounding = Direction;
};

}  // namespace detail::engine

namespace detail {

/// An engine whose numbers hold every allowed execution.
template <class E>
concept ProvingEngine = BoundEngine<E> || std::same_as<E, engine::Balls> ||
    std::same_as<E, engine::Tuned> || std::same_as<E, engine::Linearised>;

/// An engine in which an analysis looks out for plain arithmetic.
template <class E>
concept Watched = ProvingEngine<E> || std::same_as<E, engine::Sampling>;

/// An engine whose numbers are single values, not sets.
template <class E>
concept PointEngine = Engine<E> && !ProvingEngine<E> && !std::same_as<E, engine::Intervals>;

template <class T>
concept BoundedType = NumberType<T> && ProvingEngine<typename T::Engine>;

template <class T>
concept SampledType = NumberType<T> && std::same_as<typename T::Engine, engine::Sampling>;

template <class T>
concept ReplayedType = NumberType<T> && std::same_as<typename T::Engine, engine::Replaying>;

template <class T>
concept SimulatedType = SampledType<T> || ReplayedType<T>;

/// A sum in such a type gathers its terms, and accounts for their order when it is read.
template <class T>
concept GatheringType = BoundedType<T> || SampledType<T>;

template <GatheringType T>
using RulesOf =
    std::conditional_t<SampledType<T>, SampleRules, BoundRules<typename T::Engine::Value>>;

}  // namespace detail
}  // namespace errbound
