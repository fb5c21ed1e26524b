#include "cli/batch.hpp"

#include <algorithm>

namespace errbound::cli {
namespace {

Shape padded(const Shape& shape, std::size_t dimensions) {
  return joined(Shape(dimensions - shape.size(), 1), shape);
}

}  // namespace

Shape leading(const Shape& shape, std::size_t count) {
  Shape first = shape;
  first.resize(shape.size() - std::min(count, shape.size()));
  return first;
}

Shape joined(Shape first, const Shape& second) {
  for (const std::size_t extent : second) first.push_back(extent);
  return first;
}

std::optional<Shape> broadcast(const Shape& a, const Shape& b) {
  const std::size_t dimensions = std::max(a.size(), b.size());
  Shape both = padded(a, dimensions);
  const Shape other = padded(b, dimensions);
  for (std::size_t axis = 0; axis < dimensions; ++axis) {
    if (both[axis] == 1) both[axis] = other[axis];
    if (other[axis] != 1 && other[axis] != both[axis]) return std::nullopt;
  }
  return both;
}

std::vector<std::size_t> stretch(const Shape& part, const Shape& whole) {
  const Shape own = padded(part, whole.size());
  std::vector<std::size_t> indices(element_count(whole));
  for (std::size_t i = 0; i < indices.size(); ++i) {
    std::size_t rest = i;
    std::size_t stride = 1;
    for (std::size_t axis = whole.size(); axis-- > 0;) {
      indices[i] += rest % whole[axis] % own[axis] * stride;
      rest /= whole[axis];
      stride *= own[axis];
    }
  }
  return indices;
}

std::vector<double> stretched_values(const Inputs& inputs, std::string_view name, Format format,
                                     const Shape& shape) {
  const Array& array = inputs.array(name);
  std::vector<double> values = array.rounded_to(format);
  if (detail::squeezed(array.shape()) == detail::squeezed(shape)) return values;
  if (broadcast(array.shape(), shape) != shape) {
    inputs.refuse(inputs.describe(name) + ", which do not stretch to " + detail::describe(shape));
  }
  std::vector<double> all;
  for (const std::size_t index : stretch(array.shape(), shape)) all.push_back(values[index]);
  return all;
}

}  // namespace errbound::cli
