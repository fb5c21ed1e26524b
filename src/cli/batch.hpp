#pragma once

// Leading dimensions, which repeat a kernel.

#include <cstddef>
#include <span>
#include <string_view>
#include <vector>

#include <errbound/number/concepts.hpp>

#include "cli/inputs.hpp"

namespace errbound::cli {

/// All the extents but the last `count`.
Shape leading(const Shape& shape, std::size_t count);
Shape joined(Shape first, const Shape& second);

inline std::size_t last_extent(const Shape& shape) { return shape.empty() ? 1 : shape.back(); }

/// The shape to which both stretch by numpy's rules, if there is one.
std::optional<Shape> broadcast(const Shape& a, const Shape& b);

/// For each element of `whole`, the flat index of the element of `part` that stretches to it.
std::vector<std::size_t> stretch(const Shape& part, const Shape& whole);

/// A parameter's values, stretched to a shape. Throws Error if they do not stretch to it.
std::vector<double> stretched_values(const Inputs& inputs, std::string_view name, Format format,
                                     const Shape& shape);

/// The results of `count` runs, one after another.
template <Real T, std::invocable<std::size_t> RunOne>
std::vector<T> concatenated(std::size_t count, const RunOne& run_one) {
  std::vector<T> all;
  for (std::size_t i = 0; i < count; ++i) {
    const std::vector<T> part = run_one(i);
    if (i == 0) all.reserve(count * part.size());
    all.insert(all.end(), part.begin(), part.end());
  }
  return all;
}

/// Runs a kernel on each stretch of `size` elements.
template <Real T, std::invocable<std::span<const T>> RunOne>
std::vector<T> for_each_row(std::span<const T> x, std::size_t size, const RunOne& run_one) {
  return concatenated<T>(x.size() / size,
                         [&](std::size_t row) { return run_one(x.subspan(row * size, size)); });
}

}  // namespace errbound::cli
