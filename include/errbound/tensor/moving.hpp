#pragma once

// Operations that move elements and compute nothing.

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <numeric>
#include <string_view>
#include <vector>

#include <errbound/tensor/tensor.hpp>

namespace errbound {
namespace detail {

template <Real T>
Tensor<T> move_axis(std::string_view operation, const Tensor<T>& x, int from, int to) {
  return moved(x, moving_axis(operation, x.shape(), from, to));
}

}  // namespace detail

/// One extent may be -1, which takes what is left.
template <Real T>
Tensor<T> reshape(const Tensor<T>& x, const Integers& extents) {
  return detail::with_shape(x, detail::reshaped(x.shape(), extents));
}

/// Axis i of the result is axis `axes[i]` of x.
template <Real T>
Tensor<T> transpose(const Tensor<T>& x, const Integers& axes) {
  return detail::moved(x, detail::transposing(x.shape(), axes));
}

/// Reverses the axes.
template <Real T>
Tensor<T> transpose(const Tensor<T>& x) {
  std::vector<int> axes(x.shape().size());
  std::iota(axes.rbegin(), axes.rend(), 0);
  return transpose(x, axes);
}

template <Real T>
Tensor<T> swapaxes(const Tensor<T>& x, int first, int second) {
  return detail::moved(x, detail::swapping(x.shape(), first, second));
}

template <Real T>
Tensor<T> broadcast_to(const Tensor<T>& x, const Shape& shape) {
  return detail::stretched<T>("broadcast_to", x, shape);
}

template <Real T>
Tensor<T> slice(const Tensor<T>& x, const Slice& range, int axis = -1) {
  return detail::moved(x, detail::slicing(x.shape(), range, axis));
}

/// numpy's `take`.
template <Real T>
Tensor<T> gather(const Tensor<T>& x, const Integers& indices, int axis = -1) {
  return detail::moved(x, detail::gathering(x.shape(), indices, axis));
}

/// Adds zeros at both ends of an axis.
template <Real T>
Tensor<T> pad(const Tensor<T>& x, detail::AnyInteger before, detail::AnyInteger after,
              int axis = -1) {
  return detail::moved(x, detail::padding(x.shape(), before, after, axis));
}

template <Real T>
Tensor<T> concatenate(const std::vector<Tensor<T>>& parts, int axis = -1) {
  std::vector<Shape> shapes;
  shapes.reserve(parts.size());
  for (const Tensor<T>& part : parts) shapes.push_back(part.shape());
  const Shape shape = detail::concatenated(shapes, axis);
  const std::size_t rows = element_count(
      detail::leading(shape, shape.size() - detail::axis_in("concatenate", shape, axis)));
  return Tensor<T>::from(shape, [&] {
    if constexpr (detail::TunedType<T>) {
      std::vector<detail::tuned::Handle> handles;
      for (const Tensor<T>& part : parts) {
        if (part.size() > 0) handles.push_back(part.source());
      }
      return handles.size() == 1 ? handles.front() : detail::tuned::joined(handles, rows);
    } else {
      std::vector<T> all;
      if constexpr (detail::RangedType<T>) {
        if (std::ranges::any_of(parts, detail::has_summary<T>)) {
          for (const Tensor<T>& part : parts) {
            if (part.size() > 0) all.push_back(detail::any_of(part));
          }
          return detail::summary(detail::RangedRow<T>{all}.any());
        }
      }
      for (std::size_t row = 0; row < rows; ++row) {
        for (const Tensor<T>& part : parts) {
          const std::size_t width = part.size() / rows;
          for (std::size_t i = 0; i < width; ++i) all.push_back(detail::at(part, row * width + i));
        }
      }
      return detail::holding(std::move(all));
    }
  });
}

template <Real T>
Tensor<T> concatenate(std::initializer_list<Tensor<T>> parts, int axis = -1) {
  return concatenate(std::vector<Tensor<T>>(parts), axis);
}

}  // namespace errbound
