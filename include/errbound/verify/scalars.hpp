#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include <errbound/arithmetic/format.hpp>

namespace errbound {

/// Specialise this to use a struct of numbers as an input, an output or a result:
///
///     template <class T> struct errbound::Scalars<Point<T>> {
///       template <class U> using With = Point<U>;
///       static std::array<T, 2> split(const Point<T>& p) { return {p.x, p.y}; }
///       static Point<T> join(const std::array<T, 2>& s) { return {s[0], s[1]}; }
///     };
template <class Struct>
struct Scalars {};

template <class S>
concept StructOfScalars = requires(const S& value) {
  { Scalars<S>::join(Scalars<S>::split(value)) } -> std::same_as<S>;
};

namespace detail {

/// Treats a lone scalar as a struct of one.
template <class S>
struct Parts {
  template <class U>
  using With = U;
  static std::array<S, 1> split(const S& value) { return {value}; }
  static S join(const std::array<S, 1>& scalars) { return scalars[0]; }
};
template <StructOfScalars S>
struct Parts<S> : Scalars<S> {};

template <class S>
using PartArray = decltype(Parts<S>::split(std::declval<const S&>()));
template <class S>
using ScalarOf = typename PartArray<S>::value_type;
template <class S>
inline constexpr std::size_t scalar_count = std::tuple_size_v<PartArray<S>>;

template <class S>
concept StructOfStored = StructOfScalars<S> && StorageType<ScalarOf<S>>;

}  // namespace detail

/// A stored number, or a struct of them that has a `Scalars` specialisation.
template <class S>
concept Data = StorageType<S> || detail::StructOfStored<std::remove_cv_t<S>>;

}  // namespace errbound
