#pragma once

// What the operations do to shapes. Each function throws Error, naming the operation, on a misfit.

#include <algorithm>
#include <climits>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <ranges>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/tensor/tuned.hpp>

namespace errbound {
namespace detail {

/// Lets a braced list mix `int` and `std::size_t`.
struct AnyInteger {
  template <std::integral Whole>
  AnyInteger(Whole given) : value(static_cast<std::int64_t>(given)) {}
  operator std::int64_t() const { return value; }
  std::int64_t value;
};

}  // namespace detail

/// Extents, axes or indices: one integer, a braced list of them, or a range.
struct Integers : std::vector<std::int64_t> {
  template <std::integral Whole>
  Integers(Whole one) : Integers({detail::AnyInteger(one)}) {}
  Integers(std::initializer_list<detail::AnyInteger> list) : vector(list.begin(), list.end()) {}
  template <std::ranges::common_range R>
  requires std::integral<std::ranges::range_value_t<R>> Integers(const R& range)
      : vector(std::ranges::begin(range), std::ranges::end(range)) {}
};

/// Python's start:stop:step.
struct Slice {
  std::optional<std::int64_t> start{};
  std::optional<std::int64_t> stop{};
  detail::AnyInteger step = 1;
};

/// The axis that a reduction removes.
struct Along {
  template <std::integral Whole = int>
  Along(Whole index = -1)
      : axis(static_cast<int>(
            std::clamp<std::int64_t>(detail::AnyInteger(index), INT_MIN, INT_MAX))) {}
  int axis;
  bool keeps = false;
};

/// An axis that a reduction leaves with the extent 1, so that its result broadcasts.
inline Along keepdims(Along along = {}) {
  along.keeps = true;
  return along;
}

namespace detail {

struct Move {
  Shape shape;
  Arrangement arrangement;
};

/// Each has one value for all the spatial axes, or one for each.
struct Sliding {
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  bool transposed = false;
  Integers output_padding = 0;
};

/// The operands of a product of matrices, and the shape of its result.
struct Multiplication {
  Shape shape;
  tuned::Products products;
};

/// A convolution as the product of [batch, groups, positions, taps] and [groups, taps, filters].
struct Patches {
  std::vector<Move> of_x;
  Move of_w;
  Shape shape;
};

/// Sums of any lengths, as rows of a few lengths that zeros fill.
struct Buckets {
  std::vector<Move> rows;
  std::vector<std::size_t> places;  ///< Of each sum, among the rows of all the buckets.
};

/// As numpy prints it: "(2, 3)".
ERRBOUND_API std::string shape_text(const Shape& shape);
/// "matmul: (2, 3) and (4, 5) do not multiply".
[[noreturn]] ERRBOUND_API void refuse(std::string_view operation, const std::vector<Shape>& shapes,
                                      const std::string& cause);
ERRBOUND_API void require_size(const Shape& shape, std::size_t size);

/// All the extents but the last `count`.
ERRBOUND_API Shape leading(const Shape& shape, std::size_t count);
ERRBOUND_API Shape appended(Shape first, const Shape& second);
/// Counts from the end, and is 1 before the first axis.
ERRBOUND_API std::size_t last_extent(const Shape& shape, std::size_t before = 0);
/// A negative axis counts from the end.
ERRBOUND_API std::size_t axis_in(std::string_view operation, const Shape& shape, std::int64_t axis);
ERRBOUND_API Shape reduced(std::string_view operation, Shape shape, Along along);
ERRBOUND_API Shape reshaped(const Shape& shape, const Integers& extents);
/// Nothing if they do not broadcast.
ERRBOUND_API std::optional<Shape> common_shape(const std::vector<Shape>& shapes);
ERRBOUND_API Shape common_shape(std::string_view operation, const std::vector<Shape>& shapes);
ERRBOUND_API Shape concatenated(const std::vector<Shape>& shapes, int axis);

ERRBOUND_API bool is_identity(const Arrangement& arrangement, std::size_t size);
ERRBOUND_API Move broadcasting(std::string_view operation, const Shape& from, const Shape& to);
ERRBOUND_API Move transposing(const Shape& shape, const Integers& axes);
ERRBOUND_API Move moving_axis(std::string_view operation, const Shape& shape, int from, int to);
ERRBOUND_API Move swapping(const Shape& shape, int first, int second);
ERRBOUND_API Move slicing(const Shape& shape, const Slice& slice, int axis);
ERRBOUND_API Move gathering(const Shape& shape, const Integers& indices, int axis);
ERRBOUND_API Move padding(const Shape& shape, std::int64_t before, std::int64_t after, int axis);
/// From a target and values that lie side by side along their last axis.
ERRBOUND_API Buckets scattering(const Shape& target, const Integers& indices, const Shape& values,
                                int axis);
/// To the shape [..., positions..., taps]. The padding repeats the edge, or else it is zeros.
ERRBOUND_API std::vector<Move> pooling(std::string_view operation, const Shape& shape,
                                       const Integers& window, const Sliding& sliding,
                                       bool repeats_edge);
ERRBOUND_API Patches patches_of(const Shape& x, const Shape& w, const Sliding& sliding,
                                std::int64_t groups);
ERRBOUND_API Multiplication multiplication(const Shape& a, const Shape& b);

}  // namespace detail
}  // namespace errbound
