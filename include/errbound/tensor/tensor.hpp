#pragma once

// The tensor itself. In the tuned number type each operation is one call of tuned.hpp. In any other
// it is its twin: the same operation on scalars, which defines it.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include <errbound/number/number.hpp>
#include <errbound/number/range_families.hpp>
#include <errbound/tensor/shapes.hpp>

namespace errbound {
namespace detail {

template <class T>
concept TunedType = NumberType<T> && std::same_as<typename T::Engine, engine::Tuned>;

/// A twin asks for an element when it needs it, so that inputs and moves take no memory.
template <Real T>
using Reader = std::function<T(std::size_t)>;

/// Null if a tensor is empty.
template <Real T>
using Source = std::conditional_t<TunedType<T>, tuned::Handle, std::shared_ptr<const Reader<T>>>;

template <Real T>
Source<T> reading(Reader<T> reader) {
  return std::make_shared<const Reader<T>>(std::move(reader));
}

template <Real T>
Source<T> holding(std::vector<T> elements) {
  if (elements.empty()) return {};
  if constexpr (TunedType<T>) {
    std::vector<tuned::Scalar> states;
    states.reserve(elements.size());
    for (const T& element : elements) states.push_back(Access::state(element));
    return tuned::constant(Access::target<T>(), states);
  } else {
    return reading<T>([all = std::move(elements)](std::size_t i) { return all[i]; });
  }
}

template <Real T>
std::vector<T> listed(std::size_t size, const Reader<T>& element) {
  std::vector<T> all;
  all.reserve(size);
  for (std::size_t i = 0; i < size; ++i) all.push_back(element(i));
  return all;
}

/// One value for all the elements of a tensor in a range, so that its size costs no time.
template <RangedType T>
struct Summary {
  T value;  ///< The element at an index that is the same for all tensors of this size.
  bool is_one_number = false;

  /// At any other index.
  T operator()(std::size_t = 0) const { return is_one_number ? value : one_of(value, value); }
};

template <RangedType T>
Source<T> summary(const T& value, bool is_one_number = false) {
  return reading<T>(Summary<T>{value, is_one_number});
}

template <RangedType T, StorageType S>
Source<T> summary_of_stored(Format format, std::span<const S> values) {
  const auto rank = [](const S& x) { return Bits(widen(x)).rank(); };
  const auto [lo, hi] = std::ranges::minmax_element(values, {}, rank);
  return summary(by_rule<T>(RangeRules::any_between, format, Ends{widen(*lo), widen(*hi)}));
}

/// Null unless it is one.
template <RangedType T>
const Summary<T>* as_summary(const Source<T>& source) {
  return source ? source->template target<Summary<T>>() : nullptr;
}

/// Computes each element now, and once.
template <Real T>
Source<T> computed(std::size_t size, const Reader<T>& element) {
  return holding(listed(size, element));
}

}  // namespace detail

namespace number {

/// A row-major array of T. Operations make new tensors, and copies share their elements.
template <Real T>
class Tensor {
 public:
  using value_type = T;

  /// One number, without axes.
  Tensor(const T& value = T(0)) : Tensor(std::vector<T>{value}, {}) {}
  Tensor(std::vector<T> elements, Shape shape) : shape_(std::move(shape)) {
    detail::require_size(shape_, elements.size());
    source_ = detail::holding(std::move(elements));
  }
  Tensor(std::span<const T> elements, Shape shape)
      : Tensor(std::vector<T>(elements.begin(), elements.end()), std::move(shape)) {}

  /// A change of format is a rounding. Only widening is implicit.
  template <Real U>
  requires std::same_as<Rebind<T, double>, Rebind<U, double>>
  explicit(!std::same_as<std::common_type_t<T, U>, T>) Tensor(const Tensor<U>& other)
      : shape_(other.shape()) {
    if (size() == 0) return;
    if constexpr (detail::TunedType<T>) {
      source_ = detail::tuned::convert(detail::Access::target<T>(), other.source());
    } else {
      if constexpr (detail::RangedType<T>) {
        if (const auto* own = detail::as_summary<U>(other.source())) {
          source_ = detail::summary(static_cast<T>(own->value), own->is_one_number);
          return;
        }
      }
      source_ = detail::computed<T>(
          size(), [&](std::size_t i) { return static_cast<T>((*other.source())(i)); });
    }
  }

  const Shape& shape() const { return shape_; }
  std::size_t size() const { return element_count(shape_); }

  /// In row-major order. This costs what scalars cost.
  std::vector<T> elements() const {
    if (size() == 0) return {};
    if constexpr (detail::TunedType<T>) {
      const std::vector<detail::tuned::Scalar> all = detail::tuned::elements(source_);
      return detail::listed<T>(size(),
                               [&](std::size_t i) { return detail::Access::make<T>(all[i]); });
    } else {
      return detail::listed(size(), *source_);
    }
  }

  /// For the operations. `make` gives the source, unless the shape is empty.
  template <std::invocable Make>
  static Tensor from(const Shape& shape, const Make& make) {
    return {detail::Applied{}, shape, element_count(shape) == 0 ? detail::Source<T>() : make()};
  }
  const detail::Source<T>& source() const { return source_; }

 private:
  Tensor(detail::Applied, Shape shape, detail::Source<T> source)
      : shape_(std::move(shape)), source_(std::move(source)) {}

  Shape shape_;
  detail::Source<T> source_;
};

}  // namespace number

using number::Tensor;

namespace detail {

template <Real T>
inline constexpr bool is_tensor<Tensor<T>> = true;

template <class A>
struct ValueIn {
  using type = std::conditional_t<Untyped<A>, int, A>;
};
template <Real T>
struct ValueIn<Tensor<T>> {
  using type = T;
};

/// The number type in which tensors, numbers and literals meet.
template <class... A>
using Meet = std::common_type_t<typename ValueIn<A>::type...>;

template <class A>
concept TensorOrNumber = AnyTensor<A> || NumberOrUntyped<A>;

template <class... A>
concept TensorOperands = (AnyTensor<A> || ...) && (TensorOrNumber<A> && ...) && Real<Meet<A...>>;

template <Real T, TensorOrNumber A>
Tensor<T> tensor_in(const A& operand) {
  if constexpr (AnyTensor<A>) {
    return Tensor<T>(operand);
  } else {
    return Tensor<T>(static_cast<T>(operand));
  }
}

/// Only a twin has it.
template <Real T>
T at(const Tensor<T>& x, std::size_t index) {
  return (*x.source())(index);
}

/// If so, an operation on them gives a summary too.
template <RangedType T, std::same_as<Tensor<T>>... More>
bool has_summary(const Tensor<T>& x, const More&... more) {
  const Summary<T>* own = as_summary<T>(x.source());
  return (own != nullptr && !own->is_one_number) || (has_summary(more) || ...);
}

/// A value that stands for each element of a tensor that is not empty, at the index at hand.
template <RangedType T>
T summary_of(const Tensor<T>& x) {
  const Summary<T>* own = as_summary<T>(x.source());
  return own != nullptr ? own->value : x.size() == 1 ? at(x, 0) : RangedRow<T>{x.elements()}.any();
}

/// The same, at any index.
template <RangedType T>
T any_of(const Tensor<T>& x) {
  return has_summary(x) ? at(x, 0) : summary_of(x);
}

template <Real T>
Tensor<T> with_shape(const Tensor<T>& x, const Shape& shape) {
  return Tensor<T>::from(shape, [&] { return x.source(); });
}

template <Real T>
Tensor<T> moved(const Tensor<T>& x, Move move) {
  if (is_identity(move.arrangement, x.size())) return with_shape(x, move.shape);
  return Tensor<T>::from(move.shape, [&] {
    // All that comes of an empty tensor is padding.
    const Source<T> source = x.size() == 0 ? Tensor<T>().source() : x.source();
    if constexpr (TunedType<T>) {
      return tuned::rearranged(source, std::move(move.arrangement));
    } else {
      if constexpr (RangedType<T>) {
        const bool pads = move.arrangement.has_zeros();
        if (x.size() == 1 && !pads && !has_summary(x)) return summary(at(x, 0), true);
        if (x.size() > 0 &&
            (has_summary(x) || RangeRules::summarises(element_count(move.shape), false)))
          return summary(pads ? one_of(any_of(x), T(0)) : any_of(x));
      }
      return reading<T>([source, arrangement = std::move(move.arrangement)](std::size_t i) {
        const std::int64_t from = arrangement.source_of(i);
        return from < 0 ? T(0) : (*source)(static_cast<std::size_t>(from));
      });
    }
  });
}

template <Real T, TensorOrNumber A>
Tensor<T> stretched(std::string_view operation, const A& operand, const Shape& shape) {
  const Tensor<T> x = tensor_in<T>(operand);
  return moved(x, broadcasting(operation, x.shape(), shape));
}

}  // namespace detail
}  // namespace errbound
