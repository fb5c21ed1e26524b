#pragma once

#include <concepts>
#include <type_traits>

#include <errbound/arithmetic/rounding.hpp>
#include <errbound/number/ball_rules.hpp>
#include <errbound/number/ranged.hpp>
#include <errbound/number/replay.hpp>
#include <errbound/number/sample.hpp>
#include <errbound/number/values.hpp>

namespace errbound {
namespace detail::engine {

template <class V, Rounding Direction = Rounding::nearest>
struct Of {
  using Value = V;
  static constexpr Rounding rounding = Direction;
};

}  // namespace detail::engine

namespace number {

/// Proves bounds in the host's doubles.
struct Fast : detail::engine::Of<detail::FastEnclosure> {};

/// Proves the same bounds in 256-bit MPFR numbers.
struct Precise : detail::engine::Of<detail::PreciseEnclosure> {};

}  // namespace number

using number::Fast;
using number::Precise;

template <class E>
concept BoundEngine = std::same_as<E, Fast> || std::same_as<E, Precise>;

namespace detail::engine {

/// Its scalars are those of Fast, and its tensors have tuned operations.
struct Tuned : Fast {};
struct Balls : Of<Ball> {};
struct Intervals : Of<Ends> {};
struct Linearised : Of<AffineForm> {};
struct Multiprecision : Of<Wide> {};
struct Recording : Of<Recorded> {};
struct Sampling : Of<Sample> {};
struct Replaying : Of<Replayed> {};
template <Rounding Direction>
struct Software : Of<double, Direction> {};

}  // namespace detail::engine

namespace detail {

/// An engine whose numbers hold every allowed execution.
template <class E>
concept ProvingEngine =
    BoundEngine<E> || std::same_as<E, engine::Balls> || std::same_as<E, engine::Tuned> ||
    std::same_as<E, engine::Linearised> || std::same_as<E, engine::Recording>;

/// An engine in which an analysis looks out for plain arithmetic.
template <class E>
concept Watched = ProvingEngine<E> || std::same_as<E, engine::Sampling>;

/// An engine whose numbers are single values, not sets.
template <class E>
concept PointEngine = Engine<E> && !ProvingEngine<E> && !std::same_as<E, engine::Intervals>;

template <class T>
concept BoundedType = NumberType<T> && ProvingEngine<typename T::Engine>;

/// Its numbers stand for every input in a range.
template <class T>
concept RangedType = BoundedType<T> && std::same_as<typename T::Engine, engine::Recording>;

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
