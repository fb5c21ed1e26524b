#include <errbound/tensor/shapes.hpp>

#include <algorithm>

#include <fmt/format.h>

#include <errbound/error.hpp>

#include "tensor/size_limit.hpp"

namespace errbound::detail {

std::string shape_text(const Shape& shape) { return fmt::format("({})", fmt::join(shape, ", ")); }

void refuse(std::string_view operation, const std::vector<Shape>& shapes,
            const std::string& cause) {
  std::vector<std::string> texts(shapes.size());
  std::transform(shapes.begin(), shapes.end(), texts.begin(), shape_text);
  throw Error(fmt::format("{}: {} {}", operation, fmt::join(texts, " and "), cause));
}

void require_size(const Shape& shape, std::size_t size) {
  if (is_too_large(shape) || element_count(shape) != size) {
    refuse("tensor", {shape}, fmt::format("is no shape for {} elements", size));
  }
}

Shape leading(const Shape& shape, std::size_t count) {
  return {shape.begin(), shape.end() - signed_size(std::min(count, shape.size()))};
}

Shape appended(Shape first, const Shape& second) {
  for (const std::size_t extent : second) first.push_back(extent);
  return first;
}

std::size_t last_extent(const Shape& shape, std::size_t before) {
  return before < shape.size() ? shape[shape.size() - 1 - before] : 1;
}

std::size_t axis_in(std::string_view operation, const Shape& shape, std::int64_t axis) {
  const std::int64_t rank = signed_size(shape.size());
  if (axis < -rank || axis >= rank) refuse(operation, {shape}, fmt::format("has no axis {}", axis));
  return static_cast<std::size_t>(axis < 0 ? axis + rank : axis);
}

Shape reduced(std::string_view operation, Shape shape, Along along) {
  const std::size_t axis = axis_in(operation, shape, along.axis);
  shape[axis] = 1;
  if (!along.keeps) shape.erase(shape.begin() + signed_size(axis));
  return shape;
}

Shape reshaped(const Shape& shape, const Integers& extents) {
  Shape result(extents.begin(), extents.end());
  if (const auto open = std::find(result.begin(), result.end(), SIZE_MAX); open != result.end()) {
    *open = 1;
    *open = element_count(shape) / std::max<std::size_t>(element_count(result), 1);
  }
  if (is_too_large(result) || element_count(result) != element_count(shape)) {
    refuse("reshape", {shape}, fmt::format("cannot become ({})", fmt::join(extents, ", ")));
  }
  return result;
}

std::optional<Shape> common_shape(const std::vector<Shape>& shapes) {
  Shape all;
  for (const Shape& shape : shapes) {
    if (shape.size() > all.size()) all.insert(all.begin(), shape.size() - all.size(), 1);
    for (std::size_t i = 0; i < shape.size(); ++i) {
      std::size_t& extent = all[all.size() - shape.size() + i];
      if (extent == 1) extent = shape[i];
      if (shape[i] != 1 && shape[i] != extent) return std::nullopt;
    }
  }
  return all;
}

Shape common_shape(std::string_view operation, const std::vector<Shape>& shapes) {
  const std::optional<Shape> all = common_shape(shapes);
  if (!all) refuse(operation, shapes, "do not broadcast");
  return *all;
}

Shape concatenated(const std::vector<Shape>& shapes, int axis) {
  if (shapes.empty()) throw Error("concatenate: there are no tensors");
  Shape all = shapes.front();
  const std::size_t along = axis_in("concatenate", all, axis);
  all[along] = 0;
  for (const Shape& shape : shapes) {
    if (shape.size() != all.size() ||
        reduced("concatenate", shape, axis) != reduced("concatenate", all, axis)) {
      refuse("concatenate", {shapes.front(), shape}, fmt::format("differ off axis {}", along));
    }
    all[along] += shape[along];
  }
  return all;
}

Multiplication multiplication(const Shape& a, const Shape& b) {
  // A vector is a row on the left and a column on the right.
  const std::optional<Shape> batch = common_shape({leading(a, 2), leading(b, 2)});
  if (a.empty() || b.empty() || !batch || a.back() != last_extent(b, b.size() < 2 ? 0 : 1)) {
    refuse("matmul", {a, b}, "do not multiply");
  }
  const auto places = [&](const Shape& factor) {
    const Arrangement all = broadcasting("matmul", leading(factor, 2), *batch).arrangement;
    std::vector<std::size_t> sources(all.size());
    for (std::size_t i = 0; i < sources.size(); ++i) {
      sources[i] = static_cast<std::size_t>(all.source_of(i));
    }
    return sources;
  };
  Multiplication result{
      *batch, {last_extent(a, 1), b.size() < 2 ? 1 : b.back(), a.back(), places(a), places(b)}};
  if (a.size() >= 2) result.shape.push_back(result.products.m);
  if (b.size() >= 2) result.shape.push_back(result.products.n);
  return result;
}

}  // namespace errbound::detail
