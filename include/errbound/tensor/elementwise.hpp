#pragma once

// Operations on each element. Operands broadcast, and meet in the widest format.

#include <cstddef>
#include <string_view>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/math.hpp>
#include <errbound/tensor/tensor.hpp>

namespace errbound {
namespace detail {

template <Real T, class Tuned, class Twin, class... More>
Tensor<T> each_of(const Tuned& tuned, const Twin& twin, const Tensor<T>& x, const More&... more) {
  return Tensor<T>::from(x.shape(), [&] {
    if constexpr (TunedType<T>) {
      return tuned(x.source(), more.source()...);
    } else {
      const auto of = [&](const auto& element) {
        const T first = element(x);
        // The rules tell a square by its address.
        if constexpr (sizeof...(More) == 1) {
          if (((more.source() == x.source()) && ...)) return T(twin(first, first));
        }
        return T(twin(first, element(more)...));
      };
      if constexpr (RangedType<T>) {
        if (has_summary(x, more...) || RangeRules::summarises(x.size(), false))
          return summary(of(summary_of<T>));
      }
      return computed<T>(x.size(), [&](std::size_t i) {
        return of([i](const Tensor<T>& all) { return at(all, i); });
      });
    }
  });
}

template <class Tuned, class Twin, class... A>
Tensor<Meet<A...>> each(std::string_view name, const Tuned& tuned, const Twin& twin,
                        const A&... operands) {
  using T = Meet<A...>;
  const auto on_tensors = [&](const auto&... x) {
    const Shape shape = common_shape(name, {x.shape()...});
    return each_of(tuned, twin, stretched<T>(name, x, shape)...);
  };
  return on_tensors(tensor_in<T>(operands)...);
}

}  // namespace detail

namespace number {

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are names and signs
#define ERRBOUND_UNARY(name, operation, scalar)                                              \
  template <Real T>                                                                          \
  Tensor<T> name(const Tensor<T>& all) {                                                     \
    return detail::each_of([](const auto& x) { return detail::tuned::apply(operation, x); }, \
                           [](const auto& x) { return scalar; }, all);                       \
  }
#define ERRBOUND_BINARY(name, call, operation, scalar)                                             \
  template <class A, class B>                                                                      \
  requires detail::TensorOperands<A, B>                                                            \
  auto name(const A& left, const B& right) {                                                       \
    return detail::each(                                                                           \
        #name,                                                                                     \
        [](const auto& a, const auto& b) { return detail::tuned::call(detail::operation, a, b); }, \
        [](const auto& a, const auto& b) { return scalar; }, left, right);                         \
  }
#define ERRBOUND_ARITHMETIC(sign, operation)                                     \
  ERRBOUND_BINARY(operator sign, apply, Binary::operation, a sign b)             \
  template <Real T, detail::TensorOrNumber B>                                    \
  Tensor<T>& operator sign##=(Tensor<T>& a, const B& b) {                        \
    return a = detail::stretched<T>("operator " #sign "=", a sign b, a.shape()); \
  }
// NOLINTEND(bugprone-macro-parentheses)
#define ERRBOUND_EXACT(name, origin) ERRBOUND_UNARY(name, detail::Unary::name, math::name(x))
#define ERRBOUND_ROUNDED(name, origin) ERRBOUND_UNARY(name, Operation::name, math::name(x))
#define ERRBOUND_PAIR(name, origin) ERRBOUND_BINARY(name, apply, Binary::name, math::name(a, b))
#define ERRBOUND_EXACT_FUNCTIONS(X) \
  X(abs, ) X(floor, ) X(ceil, ) X(trunc, ) X(rint, ) X(round, ) X(stored, )
// clang-format off
ERRBOUND_EXACT_FUNCTIONS(ERRBOUND_EXACT)
ERRBOUND_FUNCTIONS(ERRBOUND_ROUNDED)
ERRBOUND_UNARY(fabs, detail::Unary::abs, math::abs(x))
ERRBOUND_UNARY(nearbyint, detail::Unary::rint, math::rint(x))
ERRBOUND_UNARY(operator-, detail::Unary::negate, -x)
ERRBOUND_ARITHMETIC(+, add)
ERRBOUND_ARITHMETIC(-, subtract)
ERRBOUND_ARITHMETIC(*, multiply)
ERRBOUND_ARITHMETIC(/, divide)
ERRBOUND_BINARY(min, apply, Binary::min, math::min(a, b))
ERRBOUND_BINARY(max, apply, Binary::max, math::max(a, b))
ERRBOUND_BINARY(fmin, apply, Binary::min, math::fmin(a, b))
ERRBOUND_BINARY(fmax, apply, Binary::max, math::fmax(a, b))
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_PAIR)
// These give 1 or 0.
ERRBOUND_BINARY(operator<, compare, Relation::less, a < b)
ERRBOUND_BINARY(operator<=, compare, Relation::less_equal, a <= b)
ERRBOUND_BINARY(operator==, compare, Relation::equal, a == b)
// clang-format on

/// `a` where the condition is not 0, and `b` elsewhere.
template <Real C, detail::TensorOrNumber A, detail::TensorOrNumber B>
auto where(const Tensor<C>& condition, const A& a, const B& b) {
  using T = std::conditional_t<Real<detail::Meet<A, B>>, detail::Meet<A, B>, C>;
  if constexpr (std::same_as<T, C>) {
    return detail::each(
        "where", [](const auto&... x) { return detail::tuned::where(x...); },
        [](const T& c, const T& yes, const T& no) { return math::select(c != 0, yes, no); },
        condition, a, b);
  } else {
    return where(Tensor<T>(condition == 0), b, a);
  }
}

template <class A, class B>
requires detail::TensorOperands<A, B>
auto operator!=(const A& a, const B& b) { return where(a == b, 0, 1); }
template <class A, class B>
requires detail::TensorOperands<A, B>
auto operator>(const A& a, const B& b) { return b < a; }
template <class A, class B>
requires detail::TensorOperands<A, B>
auto operator>=(const A& a, const B& b) { return b <= a; }

template <class X, class Lo, class Hi>
requires detail::TensorOperands<X, Lo, Hi>
auto clamp(const X& x, const Lo& lo, const Hi& hi) {
  return min(max(detail::tensor_in<detail::Meet<X, Lo, Hi>>(x), lo), hi);
}

/// The bound of a product and a sum covers fusing them.
template <class A, class B, class C>
requires detail::TensorOperands<A, B, C>
auto fma(const A& a, const B& b, const C& c) {
  using T = detail::Meet<A, B, C>;
  if constexpr (detail::BoundedType<T>) {
    return detail::tensor_in<T>(a) * b + c;
  } else {
    return detail::each(
        "fma", nullptr, [](const auto&... x) { return math::fma(x...); }, a, b, c);
  }
}

template <class A, class B>
requires detail::TensorOperands<A, B>
auto fdim(const A& a, const B& b) { return max(where(a <= b, 0, a - b), 0); }

template <Real T>
Tensor<T> ldexp(Tensor<T> x, int n) {
  if constexpr (detail::TunedType<T>) {
    const auto scale = [](const auto& a, const auto& b) {
      return detail::tuned::apply(detail::Binary::ldexp, a, b);
    };
    detail::for_each_exponent(detail::least_precision<typename T::Storage>, n, [&](int part) {
      x = detail::each("ldexp", scale, nullptr, x, part);
    });
    return x;
  } else {
    return detail::each_of(
        nullptr, [n](const T& value) { return math::ldexp(value, n); }, x);
  }
}

template <Real T>
Tensor<T> signbit(const Tensor<T>& x) {
  return copysign(1, x) < 0;
}
template <Real T>
Tensor<T> isnan(const Tensor<T>& x) {
  return x != x;  // NOLINT(misc-redundant-expression): only NaN differs from itself
}
template <Real T>
Tensor<T> isinf(const Tensor<T>& x) {
  return abs(x) == __builtin_huge_val();
}
template <Real T>
Tensor<T> isfinite(const Tensor<T>& x) {
  return abs(x) < __builtin_huge_val();
}

}  // namespace number

using number::where;

// A using-declaration sees only the overloads before it.
namespace math {
#define ERRBOUND_USING(name, origin) using number::name;
// NOLINTBEGIN(misc-unused-using-decls): they are the interface
// clang-format off
ERRBOUND_EXACT_FUNCTIONS(ERRBOUND_USING)
ERRBOUND_FUNCTIONS(ERRBOUND_USING)
ERRBOUND_PAIR_FUNCTIONS(ERRBOUND_USING)
using number::min, number::max, number::clamp, number::fma;
using number::fdim, number::ldexp, number::nearbyint, number::signbit;
using number::fabs, number::fmin, number::fmax, number::isnan, number::isinf, number::isfinite;
// clang-format on
// NOLINTEND(misc-unused-using-decls)
}  // namespace math

#undef ERRBOUND_UNARY
#undef ERRBOUND_BINARY
#undef ERRBOUND_ARITHMETIC
#undef ERRBOUND_EXACT
#undef ERRBOUND_ROUNDED
#undef ERRBOUND_PAIR
#undef ERRBOUND_EXACT_FUNCTIONS
#undef ERRBOUND_USING

/// The kernel may use one formula or the other. The reference is that of the first.
template <Real T>
Tensor<T> either(const Tensor<T>& first, const std::type_identity_t<Tensor<T>>& second) {
  return detail::each(
      "either", [](const auto&... x) { return detail::tuned::either(x...); },
      [](const T& a, const T& b) { return either(a, b); }, first, second);
}

namespace detail {

template <Real T>
Tensor<T> equivalent(const Tensor<T>& first, const std::type_identity_t<Tensor<T>>& second) {
  return detail::each(
      "either", [](const auto&... x) { return tuned::either(x...); },
      [](const T& a, const T& b) { return equivalent(a, b); }, first, second);
}

}  // namespace detail

/// x in the format F.
template <StorageType F, Real T>
auto cast(const Tensor<T>& x) {
  using Cast = Rebind<T, F>;
  if constexpr (Real<Cast>) {
    return Tensor<Cast>(x);
  } else {
    // A narrow type cannot compute, so a plain run keeps its own.
    return detail::each_of(
        nullptr, [](T value) { return detail::widen(static_cast<Cast>(value)); }, x);
  }
}

}  // namespace errbound
