#pragma once

#include <concepts>
#include <type_traits>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/arithmetic/rounding.hpp>

namespace errbound {
namespace detail {

/// Stands for a format that is run-time data, as it is in the built-in kernels.
struct Declared {};

template <class F>
concept FormatTag = StorageType<F> || std::same_as<F, Declared>;

/// The values and rules behind a number type.
template <class E>
concept Engine = requires {
  typename E::Value;
  { E::rounding } -> std::convertible_to<Rounding>;
};

template <class S>
concept Scalar = std::is_arithmetic_v<S>;

}  // namespace detail

// Argument-dependent lookup on a number finds its math functions here, and nothing else of ours.
namespace number {
template <detail::Engine E, detail::FormatTag F>
class Number;
}

namespace detail {

template <class T>
inline constexpr bool is_number = false;
template <Engine E, FormatTag F>
inline constexpr bool is_number<number::Number<E, F>> = true;

template <class T>
concept NumberType = is_number<T>;

template <class T>
inline constexpr bool is_tensor = false;

template <class T>
concept AnyTensor = is_tensor<T>;

template <class T>
inline constexpr bool is_choice = false;

/// A value that becomes whichever number type it meets.
template <class T>
concept Untyped = Scalar<T> || is_choice<T>;

/// The number type in which operands meet.
template <class... Ts>
using Common = std::common_type_t<std::conditional_t<Untyped<Ts>, int, Ts>...>;

template <class T>
concept NumberOrUntyped = NumberType<T> || Untyped<T>;

/// Numbers and scalars that convert to one number type.
template <class... Ts>
concept Operands = (NumberOrUntyped<Ts> && ...) && NumberType<Common<Ts...>>;

/// The argument of a unary function. As a pack, it makes that function rank below a user's own
/// template of the same name, whose formula would otherwise be replaced without a word.
template <class... Ts>
concept OneNumber = sizeof...(Ts) == 1 && (NumberType<Ts> && ...);

template <class... Ts>
concept TwoOperands = sizeof...(Ts) == 2 && Operands<Ts...>;

template <class T, FormatTag F>
struct Rebound {
  using type = F;
};
/// A storage type cannot compute, so a plain run stays in its own type.
template <std::floating_point T, Format F>
struct Rebound<T, Packed<F>> {
  using type = T;
};
template <Engine E, FormatTag G, FormatTag F>
struct Rebound<number::Number<E, G>, F> {
  using type = number::Number<E, F>;
};

}  // namespace detail

/// What a kernel's number type is: `float`, `double` or one of errbound's.
template <class T>
concept Real = std::floating_point<T> || detail::NumberType<T>;

/// The same kind of number as T in the format F, for kernels that mix formats.
template <class T, StorageType F>
using Rebind = typename detail::Rebound<std::remove_cvref_t<T>, F>::type;

}  // namespace errbound
