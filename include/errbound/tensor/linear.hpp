#pragma once

// Reductions and products. Without an order of its own, a sum has the declared one.

#include <cstddef>
#include <optional>
#include <span>
#include <string_view>
#include <vector>

#include <errbound/number/scaled_dot.hpp>
#include <errbound/number/scan.hpp>
#include <errbound/tensor/elementwise.hpp>
#include <errbound/tensor/moving.hpp>

namespace errbound {
namespace detail {

template <Real T>
using Optional = std::optional<Tensor<T>>;

template <Real T>
Source<T> source_of(const Optional<T>& x) {
  return x ? x->source() : Source<T>();
}

/// What an operation on no terms gives.
template <Real T>
Tensor<T> start_or_zeros(const Optional<T>& start, const Shape& shape) {
  return start ? *start : broadcast_to(Tensor<T>(), shape);
}

/// Along a twin's last axis.
template <Real T>
auto row_of(const Tensor<T>& x, std::size_t row) {
  const std::size_t length = x.shape().back();
  return View(length, [&x, first = row * length](std::size_t i) { return at(x, first + i); });
}

template <RangedType T>
auto any_row_of(const Tensor<T>& x, std::size_t length) {
  return repeated(any_of(x), length);
}

/// An operation that keeps the shape, along an axis. The twin gets one row after another.
template <Real T, class Tuned, class Twin>
Tensor<T> each_row(std::string_view name, const Tensor<T>& x, int axis, const Tuned& tuned,
                   const Twin& twin) {
  const Tensor<T> rows = move_axis(name, x, axis, -1);
  const std::size_t length = rows.shape().back();
  const auto make = [&] {
    if constexpr (TunedType<T>) {
      return tuned(rows.source(), length);
    } else {
      if constexpr (RangedType<T>) {
        if (has_summary(rows))
          return summary(twin(RangedRow<T>{{summary_of(rows)}, length}).front());
      }
      std::vector<T> all;
      all.reserve(x.size());
      while (all.size() < x.size()) {
        const auto row = listed<T>(length, [&](std::size_t i) { return at(rows, all.size() + i); });
        const std::vector<T> part = twin(as_row<T>(row));
        all.insert(all.end(), part.begin(), part.end());
      }
      return holding(std::move(all));
    }
  };
  return move_axis(name, Tensor<T>::from(rows.shape(), make), -1, axis);
}

/// `sum(x [, axis] [, order])`.
template <Real T>
Tensor<T> on_tensors(Sum, const Tensor<T>& x, Along along = {}, Order order = ambient_order<T>()) {
  const Shape shape = reduced("sum", x.shape(), along);
  if (x.size() == 0) return start_or_zeros<T>({}, shape);
  const Tensor<T> rows = move_axis("sum", x, along.axis, -1);
  return Tensor<T>::from(shape, [&] {
    if constexpr (TunedType<T>) {
      return tuned::sum(rows.source(), rows.shape().back(), order);
    } else {
      if constexpr (RangedType<T>) {
        if (has_summary(rows))
          return summary(errbound::sum(any_row_of(rows, rows.shape().back()), order));
      }
      return computed<T>(element_count(shape),
                         [&](std::size_t i) { return errbound::sum(row_of(rows, i), order); });
    }
  });
}
template <Real T>
Tensor<T> on_tensors(Sum tag, const Tensor<T>& x, Order order) {
  return on_tensors(tag, x, {}, order);
}

template <RangedType T>
Source<T> any_dot(const Tensor<T>& a, const Tensor<T>& b, std::size_t terms,
                  const Optional<T>& start, Order order, const std::optional<T>& alpha = {}) {
  const auto row = any_row_of(a, terms);
  const auto column = any_row_of(b, terms);
  if (!start) return summary(errbound::dot(row, column, order));
  return summary(alpha ? scaled_dot(row, column, *alpha, any_of(*start))
                       : errbound::dot(row, column, any_of(*start), order));
}

template <Real T>
Tensor<T> dot_rows(const Tensor<T>& left, const Tensor<T>& right, Optional<T> start, Order order) {
  if (left.shape().empty() || right.shape().empty() ||
      left.shape().back() != right.shape().back()) {
    refuse("dot", {left.shape(), right.shape()}, "differ along the last axis");
  }
  const Shape both = common_shape("dot", {left.shape(), right.shape()});
  const Shape shape = leading(both, 1);
  const Tensor<T> a = broadcast_to(left, both);
  const Tensor<T> b = broadcast_to(right, both);
  if (start) start = stretched<T>("dot", *start, shape);
  if (a.size() == 0) return start_or_zeros(start, shape);
  return Tensor<T>::from(shape, [&] {
    if constexpr (TunedType<T>) {
      return tuned::dot(a.source(), b.source(), both.back(), source_of(start), order);
    } else {
      if constexpr (RangedType<T>) {
        if (has_summary(a, b)) return any_dot(a, b, both.back(), start, order);
      }
      return computed<T>(element_count(shape), [&](std::size_t i) {
        return start ? errbound::dot(row_of(a, i), row_of(b, i), at(*start, i), order)
                     : errbound::dot(row_of(a, i), row_of(b, i), order);
      });
    }
  });
}

/// `dot(a, b [, start] [, order])`, along the last axis.
template <Real A, Real B, Real T = std::common_type_t<A, B>>
Tensor<T> on_tensors(Dot, const Tensor<A>& a, const Tensor<B>& b,
                     Order order = ambient_order<T>()) {
  return dot_rows<T>(a, b, {}, order);
}
template <Real A, Real B, TensorOrNumber Start, Real T = Meet<Tensor<A>, Tensor<B>, Start>>
Tensor<T> on_tensors(Dot, const Tensor<A>& a, const Tensor<B>& b, const Start& start,
                     Order order = ambient_order<T>()) {
  return dot_rows<T>(a, b, tensor_in<T>(start), order);
}

/// With an `alpha`, it needs a start, and is `scaled_dot` for each element.
template <Real T>
Tensor<T> multiplied(const Tensor<T>& a, const Tensor<T>& b, Optional<T> start, Order order,
                     const std::optional<T>& alpha = {}) {
  const Multiplication all = multiplication(a.shape(), b.shape());
  const tuned::Products& sizes = all.products;
  if (start) start = stretched<T>("matmul", *start, all.shape);
  if (sizes.k == 0) return start_or_zeros(start, all.shape);
  return Tensor<T>::from(all.shape, [&] {
    if constexpr (TunedType<T>) {
      return alpha ? tuned::scaled_matmul(a.source(), b.source(), sizes, Access::state(*alpha),
                                          source_of(start), order)
                   : tuned::matmul(a.source(), b.source(), sizes, source_of(start), order);
    } else {
      if constexpr (RangedType<T>) {
        if (has_summary(a, b) || RangeRules::summarises(element_count(all.shape), false))
          return any_dot(a, b, sizes.k, start, order, alpha);
      }
      const std::vector<T> right = b.elements();
      std::vector<T> row;
      return computed<T>(element_count(all.shape), [&](std::size_t i) {
        const std::size_t product = i / sizes.n / sizes.m;
        if (i % sizes.n == 0) {
          const std::size_t first =
              (sizes.in_a[product] * sizes.m + i / sizes.n % sizes.m) * sizes.k;
          row = listed<T>(sizes.k, [&](std::size_t j) { return at(a, first + j); });
        }
        const auto column = strided(&right[sizes.in_b[product] * sizes.k * sizes.n + i % sizes.n],
                                    sizes.k, sizes.n);
        if (!start) return errbound::dot(row, column, order);
        return alpha ? scaled_dot(row, column, *alpha, at(*start, i))
                     : errbound::dot(row, column, at(*start, i), order);
      });
    }
  });
}

/// The halves overlap where the length is odd.
template <Real T, class Pick>
Tensor<T> by_halves(std::string_view name, Tensor<T> x, Along along, const Pick& pick) {
  const Shape shape = reduced(name, x.shape(), along);
  std::size_t length = x.shape()[axis_in(name, x.shape(), along.axis)];
  if (length == 0) refuse(name, {x.shape()}, "has no elements along that axis");
  for (; length > 1; length -= length / 2) {
    x = pick(slice(x, {0, length - length / 2}, along.axis), slice(x, {length / 2}, along.axis));
  }
  return with_shape(x, shape);
}

}  // namespace detail

/// As in numpy: the leading axes broadcast, and a vector is a row on the left and a column on the
/// right. Each element is a `dot`, so it may run on tensor cores.
template <Real A, Real B, Real T = std::common_type_t<A, B>>
Tensor<T> matmul(const Tensor<A>& a, const Tensor<B>& b, Order order = detail::ambient_order<T>()) {
  return detail::multiplied<T>(a, b, {}, order);
}

/// The accumulators begin at `start`. If that is wider, so is the whole product.
template <Real A, Real B, detail::TensorOrNumber Start,
          Real T = detail::Meet<Tensor<A>, Tensor<B>, Start>>
Tensor<T> matmul(const Tensor<A>& a, const Tensor<B>& b, const Start& start,
                 Order order = detail::ambient_order<T>()) {
  return detail::multiplied<T>(a, b, detail::tensor_in<T>(start), order);
}

template <Real T>
Tensor<T> mean(const Tensor<T>& x, Along along = {}, Order order = detail::ambient_order<T>()) {
  const std::size_t length = x.shape()[detail::axis_in("mean", x.shape(), along.axis)];
  return sum(x, along, order) / length;
}

template <Real T>
Tensor<T> amax(const Tensor<T>& x, Along along = {}) {
  return detail::by_halves("amax", x, along, [](auto a, auto b) { return number::max(a, b); });
}

template <Real T>
Tensor<T> amin(const Tensor<T>& x, Along along = {}) {
  return detail::by_halves("amin", x, along, [](auto a, auto b) { return number::min(a, b); });
}

/// The inclusive prefix sums. The order is that of each one of them.
template <Real T>
Tensor<T> cumsum(const Tensor<T>& x, int axis = -1, Order order = detail::ambient_order<T>()) {
  if (order.kind() == Order::Kind::lanes || order.kind() == Order::Kind::grid) {
    throw Error("scan: lanes and grid describe one total; declare the scan's depth=H instead");
  }
  return detail::each_row(
      "cumsum", x, axis, [&](const auto&... rows) { return detail::tuned::cumsum(rows..., order); },
      [&](auto row) { return detail::scan_row(row, order); });
}

/// The target, with slice i of the values added to its slice `indices[i]`. Those that meet are
/// added in any order, as atomics are.
template <Real T>
Tensor<T> scatter_add(const Tensor<T>& target, const Integers& indices,
                      const std::type_identity_t<Tensor<T>>& values, int axis = -1) {
  const detail::Buckets buckets = detail::scattering(target.shape(), indices, values.shape(), axis);
  if (values.size() == 0) return target;
  const Tensor<T> terms =
      detail::move_axis("scatter_add", concatenate({target, values}, axis), axis, -1);
  std::vector<Tensor<T>> sums;
  for (const detail::Move& rows : buckets.rows) {
    sums.push_back(sum(detail::moved(terms, rows), Order::any()));
  }
  return detail::move_axis("scatter_add", gather(concatenate(sums), buckets.places), -1, axis);
}

}  // namespace errbound
