#pragma once

// The front end that all number types share.

#include <concepts>
#include <iosfwd>
#include <limits>
#include <string>
#include <type_traits>

#include <errbound/number/engines.hpp>
#include <errbound/number/plain_watch.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound {
namespace detail {

template <FormatTag To, FormatTag From>
inline constexpr bool widens = false;
template <StorageType To, StorageType From>
inline constexpr bool widens<To, From> = holds(format_of<To>, format_of<From>);

template <FormatTag F>
inline constexpr Format fixed_format = Format::f64;
template <StorageType F>
inline constexpr Format fixed_format<F> = format_of<F>;

template <class V>
concept Integer = std::integral<V> && !std::same_as<V, bool>;

template <class V>
concept Enumeration = std::is_enum_v<V>;

}  // namespace detail

namespace number {

template <detail::Engine E, detail::FormatTag F>
class Number {
 public:
  using Engine = E;
  using Storage = F;

  constexpr Number() = default;

  template <detail::Scalar S>
  ERRBOUND_HOST_DEVICE constexpr Number(S value) : state_(detail::literal(value)) {
    if constexpr (std::floating_point<S> && detail::Watched<E>) detail::watch(value, state_);
  }
  /// Or a type that converts to bool, as _Float16 does, would be taken for a condition.
  template <detail::NarrowType S>
  Number(const S& value) : Number(detail::widen(value)) {}
  template <detail::Enumeration S>
  ERRBOUND_HOST_DEVICE constexpr explicit(!std::is_convertible_v<S, int>) Number(S value)
      : Number(static_cast<std::underlying_type_t<S>>(value)) {}

  /// 1 or 0, without a branch.
  ERRBOUND_HOST_DEVICE Number(Condition condition)
      : Number(detail::Choice<int, int>{condition, 1, 0}) {}
  template <detail::Untyped A, detail::Untyped B>
  ERRBOUND_HOST_DEVICE Number(const detail::Choice<A, B>& choice)
      : Number(detail::Access::select<Number>(choice.condition, choice.if_true, choice.if_false)) {}

  /// The interval between two ends.
  template <detail::Scalar A, detail::Scalar B>
  Number(A lower, B upper) requires std::same_as<E, detail::engine::Intervals>
      : state_(detail::interval_between(target(), detail::literal(lower), detail::literal(upper))) {
  }

  /// A change of format is a rounding. Only widening is implicit, so that mixed operands meet in
  /// the wider format.
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE explicit(!detail::widens<F, G>) Number(const Number<E, G>& other)
      : state_(Rules::convert(target(), detail::Access::target<Number<E, G>>(),
                              detail::Access::state(other))) {}
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE Number& operator=(const Number<E, G>& other) {
    *this = Number(other);
    return *this;
  }

  /// A cast to an integer or to bool is a branch.
  template <detail::Integer Int>
  ERRBOUND_HOST_DEVICE explicit operator Int() const {
    using Limits = std::numeric_limits<Int>;
    return static_cast<Int>(Rules::to_integer(target(), state_, Limits::digits, Limits::is_signed));
  }
  ERRBOUND_HOST_DEVICE explicit operator bool() const { return *this != 0; }

  template <std::floating_point G>
  ERRBOUND_HOST_DEVICE explicit operator G() const {
    static_assert(detail::PointEngine<E>,
                  "errbound: a cast to float or double would drop the bound. Keep the value in T, "
                  "or change its format with errbound::Rebind<T, double>(x)");
    if constexpr (!detail::PointEngine<E>) {
      return {};
    } else if constexpr (std::same_as<G, float>) {
      // Narrowing here would follow the host's modes, and might flush.
      return Rules::to_float(target(), state_);
    } else {
      return Rules::bound(target(), state_).reference;
    }
  }

  /// The reference and the ends, rounded to doubles: to nearest and outward.
  Bound bound() const { return Rules::bound(target(), state_); }
  double lower() const { return bound().lo; }
  double upper() const { return bound().hi; }

  ERRBOUND_HOST_DEVICE Number operator+() const { return *this; }
  ERRBOUND_HOST_DEVICE Number operator-() const {
    return detail::Access::apply(detail::Unary::negate, *this);
  }

  ERRBOUND_HOST_DEVICE friend Number operator+(const Number& a, const Number& b) {
    return detail::Access::apply(detail::Binary::add, a, b);
  }
  ERRBOUND_HOST_DEVICE friend Number operator-(const Number& a, const Number& b) {
    return detail::Access::apply(detail::Binary::subtract, a, b);
  }
  ERRBOUND_HOST_DEVICE friend Number operator*(const Number& a, const Number& b) {
    return detail::Access::apply(detail::Binary::multiply, a, b);
  }
  ERRBOUND_HOST_DEVICE friend Number operator/(const Number& a, const Number& b) {
    return detail::Access::apply(detail::Binary::divide, a, b);
  }

  ERRBOUND_HOST_DEVICE Number& operator+=(const Number& x) {
    if constexpr (detail::SampledType<Number>) {
      detail::SampleRules::add_to(target(), state_, x.state_);
      return *this;
    } else {
      return *this = *this + x;
    }
  }
  ERRBOUND_HOST_DEVICE Number& operator-=(const Number& x) { return *this = *this - x; }
  ERRBOUND_HOST_DEVICE Number& operator*=(const Number& x) { return *this = *this * x; }
  ERRBOUND_HOST_DEVICE Number& operator/=(const Number& x) { return *this = *this / x; }

  // With a wider operand, the operation is in the wider format, and its result is narrowed.
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE Number& operator+=(const Number<E, G>& x) {
    return *this = *this + x;
  }
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE Number& operator-=(const Number<E, G>& x) {
    return *this = *this - x;
  }
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE Number& operator*=(const Number<E, G>& x) {
    return *this = *this * x;
  }
  template <detail::FormatTag G>
  ERRBOUND_HOST_DEVICE Number& operator/=(const Number<E, G>& x) {
    return *this = *this / x;
  }

  ERRBOUND_HOST_DEVICE Number& operator++() { return *this += 1; }
  ERRBOUND_HOST_DEVICE Number& operator--() { return *this -= 1; }
  ERRBOUND_HOST_DEVICE Number operator++(int) {
    const Number before = *this;
    ++*this;
    return before;
  }
  ERRBOUND_HOST_DEVICE Number operator--(int) {
    const Number before = *this;
    --*this;
    return before;
  }

  ERRBOUND_HOST_DEVICE friend Condition operator<(const Number& a, const Number& b) {
    return a.compare(detail::Relation::less, b);
  }
  ERRBOUND_HOST_DEVICE friend Condition operator<=(const Number& a, const Number& b) {
    return a.compare(detail::Relation::less_equal, b);
  }
  ERRBOUND_HOST_DEVICE friend Condition operator==(const Number& a, const Number& b) {
    return a.compare(detail::Relation::equal, b);
  }
  ERRBOUND_HOST_DEVICE friend Condition operator>(const Number& a, const Number& b) {
    return b < a;
  }
  ERRBOUND_HOST_DEVICE friend Condition operator>=(const Number& a, const Number& b) {
    return b <= a;
  }
  ERRBOUND_HOST_DEVICE friend Condition operator!=(const Number& a, const Number& b) {
    return !a.compare(detail::Relation::equal, b);
  }

  friend std::string to_string(const Number& x) { return Rules::text(target(), x.state_); }
  template <class Traits>
  friend std::basic_ostream<char, Traits>& operator<<(std::basic_ostream<char, Traits>& stream,
                                                      const Number& x) {
    return stream << to_string(x);
  }

 private:
  friend detail::Access;
  using Rules = detail::Rules<typename E::Value>;
  using State = detail::State<typename E::Value>;

  /// Some states are large, so a rule's result is built in place. The operators are not forced
  /// inline, since GCC 12 would refuse a kernel with `target("arch=...")`.
  template <class... Arguments>
  ERRBOUND_HOST_DEVICE ERRBOUND_INLINE Number(detail::Applied, const Arguments&... arguments)
      : state_(Rules::apply(target(), arguments...)) {}
  ERRBOUND_HOST_DEVICE explicit Number(const State& state) : state_(state) {}

  ERRBOUND_HOST_DEVICE static constexpr detail::Target target() {
    return {detail::fixed_format<F>, !StorageType<F>, E::rounding};
  }
  ERRBOUND_HOST_DEVICE Condition compare(detail::Relation relation, const Number& other) const {
    return Rules::compare(target(), relation, state_, other.state_);
  }

  State state_{};
};

}  // namespace number

/// The real-number result, and a range that holds every execution that the arithmetic allows.
template <detail::FormatTag F, BoundEngine E = Fast>
using Bounded = number::Number<E, F>;

/// A bound that also knows how the value depends on the state of an iteration, so that errors
/// cancel where they really do. `iterate` runs its steps in this type.
template <detail::FormatTag F>
using Affine = number::Number<detail::engine::Linearised, F>;

/// An enclosure of the operations as written, correctly rounded to F in any direction.
template <detail::FormatTag F>
using Interval = number::Number<detail::engine::Intervals, F>;

/// The format F in software. Every operation and function is correctly rounded.
template <detail::FormatTag F, Rounding Direction = Rounding::nearest>
using Rounded = number::Number<detail::engine::Software<Direction>, F>;

/// An MPFR number of 256 bits.
using Mp = number::Number<detail::engine::Multiprecision, double>;

}  // namespace errbound
