#pragma once

// Wrappers that say how an argument of `analyze` reaches the kernel.

#include <concepts>
#include <cstddef>
#include <memory>
#include <ranges>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/tensor/shapes.hpp>
#include <errbound/verify/scalars.hpp>
#include <errbound/verify/shape.hpp>

namespace errbound {
namespace detail {

/// Values that rounding does not touch.
template <class V>
concept Discrete = std::integral<V> || std::is_enum_v<V>;

template <class S>
concept Readable = Data<S> || Discrete<S>;

template <Readable S>
std::span<const S> checked_span(const S* data, std::size_t size, const std::string& wrapper) {
  if (data == nullptr && size > 0) throw Error(wrapper + "(p, n): the pointer is null");
  return {data, size};
}

template <Readable S>
struct In {
  std::span<const S> data;
};

template <StorageType S>
struct Lazy {
  std::span<const S> data;
};

template <StorageType S>
struct Shaped {
  std::span<const S> data;
  Shape shape;
  Format format = format_of<S>;         ///< It holds the values.
  std::shared_ptr<const void> owner{};  ///< Unless the data are the caller's.
};

template <StorageType S>
Shaped<S> owning(std::vector<S> values, const Shape& shape, Format format = format_of<S>) {
  const auto owner = std::make_shared<const std::vector<S>>(std::move(values));
  return {*owner, shape, format, owner};
}

template <class V>
struct Unchanged {
  V value;
};

template <std::integral Count>
struct Steps {
  Count count;
};

template <StorageType F, class A>
struct As {
  A argument;
};

/// The type of an output that has no buffer: it takes the declared output format.
struct Unstored {};

template <class S>
concept Writable = Data<S> || std::same_as<S, Unstored>;

}  // namespace detail

/// An array that the kernel writes, as `out` and `inout` give it.
template <detail::Writable S>
class Out {
 public:
  Out(const S* result, std::size_t size, std::vector<S> initial = {})
      : result_(result), size_(size), initial_(std::move(initial)), shape_{size} {}

  Out named(const std::string& name) const {
    Out copy = *this;
    copy.name_ = name;
    return copy;
  }

  /// Gives the output extents, row-major, for reports and for checking a result's shape.
  Out shaped(const Shape& shape) const {
    if (element_count(shape) != size_) {
      throw Error("an output of " + detail::describe(Shape{size_}) + " cannot have " +
                  detail::describe(shape));
    }
    Out copy = *this;
    copy.shape_ = shape;
    return copy;
  }

  /// Where `verify` finds the fast kernel's result.
  const S* result() const { return result_; }
  std::size_t size() const { return size_; }
  /// Empty unless the kernel also reads the array.
  const std::vector<S>& initial() const { return initial_; }
  const std::string& name() const { return name_; }
  const Shape& shape() const { return shape_; }

 private:
  const S* result_;
  std::size_t size_;
  std::vector<S> initial_;
  std::string name_;
  Shape shape_;
};

/// Reaches the kernel as `const T*`. Integers keep their type.
template <detail::Readable S>
detail::In<S> in(const S* data, std::size_t size) {
  return {detail::checked_span(data, size, "in")};
}

/// Reaches the kernel as `T*`. errbound never writes to `result`, and only `verify` reads it.
template <Data S>
Out<S> out(const S* result, std::size_t size) {
  return {result, size};
}

/// An output without a buffer, for `analyze` and `runs`.
inline Out<detail::Unstored> out(std::size_t size) { return {nullptr, size}; }

/// Like `out`, for an array that the kernel also reads. It copies the data at once, so make it
/// before the fast kernel overwrites them.
template <Data S>
Out<S> inout(const S* data, std::size_t size) {
  const std::span<const S> now = detail::checked_span(data, size, "inout");
  return {data, size, {now.begin(), now.end()}};
}

/// Reaches the kernel as a `View` that converts each element when it is read, so that a large
/// input takes no memory.
template <std::ranges::contiguous_range R>
requires StorageType<std::ranges::range_value_t<R>>
auto lazy(const R& range) { return detail::Lazy<std::ranges::range_value_t<R>>{std::span(range)}; }

/// A row-major range, which reaches the kernel as a `Tensor<T>`. It is copied only if it is a
/// temporary, is not contiguous, or holds integers or bools, which become numbers.
template <std::ranges::sized_range R, class S = std::ranges::range_value_t<R>>
requires StorageType<S> || std::integral<S>
auto tensor(R&& range, const Shape& shape) {
  detail::require_size(shape, std::ranges::size(range));
  if constexpr (std::integral<S>) {
    std::vector<std::conditional_t<sizeof(S) <= 2, float, double>> values;
    for (const S value : range) {
      const auto exact = static_cast<long double>(value);
      if (exact > 0x1p53L || exact < -0x1p53L) throw Error("tensor: an integer is beyond 2^53");
      values.emplace_back(value);
    }
    return detail::owning(std::move(values), shape);
  } else if constexpr (std::ranges::borrowed_range<R> && std::ranges::contiguous_range<R>) {
    return detail::Shaped<S>{range, shape};
  } else {
    std::vector<S> values;
    values.reserve(std::ranges::size(range));
    for (const S& value : range) values.push_back(value);
    return detail::owning(std::move(values), shape);
  }
}

/// A vector.
template <std::ranges::sized_range R>
auto tensor(R&& range) {
  const Shape shape{static_cast<std::size_t>(std::ranges::size(range))};
  return errbound::tensor(std::forward<R>(range), shape);
}

/// Any other argument, in the format F and not in that of the analysis: for kernels that mix
/// formats.
template <StorageType F, class A>
detail::As<F, A> as(A&& argument) {
  return {std::forward<A>(argument)};
}

/// A number of steps or iterations. It reaches the kernel as that integer, but `verify` and `audit`
/// also try one more and one fewer, so no array's length may depend on it.
template <std::integral Count>
detail::Steps<Count> steps(Count count) {
  if (std::cmp_less(count, 0)) throw Error("steps(n): the number is negative");
  return {count};
}

/// Reaches the kernel as it is. Whatever the kernel computes from it in plain floats has no bound.
template <class V>
detail::Unchanged<V> unchanged(V&& value) {
  return {std::forward<V>(value)};
}

}  // namespace errbound
