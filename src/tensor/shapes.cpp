#include <errbound/tensor/shapes.hpp>

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <errbound/error.hpp>

namespace errbound::detail {
namespace {

/// No tensor is larger, so that sums of offsets stay far from `outside`.
constexpr std::int64_t most_elements = std::int64_t{1} << 48;

bool is_too_large(const Shape& shape) {
  std::size_t room = most_elements;
  for (const std::size_t extent : shape) room /= std::max<std::size_t>(extent, 1);
  return room == 0;
}

/// The axes of a row-major array.
std::vector<Axis> axes_of(const Shape& shape) {
  std::vector<Axis> axes(shape.size());
  std::int64_t stride = 1;
  for (std::size_t i = shape.size(); i-- > 0; stride *= signed_size(shape[i])) {
    axes[i] = {shape[i], stride};
  }
  return axes;
}

Move move_along(std::vector<Axis> axes, std::int64_t origin = 0) {
  Shape shape;
  for (const Axis& axis : axes) shape.push_back(axis.extent);
  if (is_too_large(shape)) refuse("tensor", {shape}, "is too large");
  return {shape, {std::move(axes), origin}};
}

/// Takes these indices of an axis. A negative one gives a zero.
Axis picked(const Axis& axis, std::vector<std::int64_t> indices) {
  for (std::int64_t& index : indices) index = index < 0 ? outside : index * axis.stride;
  return {indices.size(), 0, std::move(indices)};
}

/// The elements begin at `first`, and lie `gap` apart in `extent` places.
Axis spread(const Axis& axis, std::int64_t extent, std::int64_t first, std::int64_t gap = 1,
            bool repeats_edge = false) {
  const std::int64_t last = signed_size(axis.extent) - 1;
  if (first == 0 && gap == 1 && extent <= last + 1) {
    return {static_cast<std::size_t>(extent), axis.stride};
  }
  std::vector<std::int64_t> indices;
  for (std::int64_t place = -first; place < extent - first; ++place) {
    const bool is_inside = place % gap == 0 && place / gap <= last;
    indices.push_back(repeats_edge ? std::max<std::int64_t>(std::min(place, last), 0)
                      : is_inside  ? place / gap
                                   : -1);
  }
  return picked(axis, std::move(indices));
}

std::vector<std::int64_t> checked_indices(std::string_view operation, const Shape& shape,
                                          std::size_t axis, std::vector<std::int64_t> indices) {
  const std::int64_t extent = signed_size(shape[axis]);
  for (std::int64_t& index : indices) {
    if (index < -extent || index >= extent) {
      refuse(operation, {shape}, fmt::format("has no index {} along axis {}", index, axis));
    }
    if (index < 0) index += extent;
  }
  return indices;
}

/// The padded array, and the axes of its windows.
struct Windows {
  Move padded;
  std::vector<Axis> batch{};
  std::vector<Axis> positions{};
  std::vector<Axis> taps{};
  std::int64_t origin = 0;
};

Windows windows_of(std::string_view operation, const Shape& shape, const Shape& window,
                   const Sliding& sliding, bool repeats_edge) {
  const auto setting = [&](std::string_view name, const Integers& given, std::size_t i, int least) {
    if (given.size() != 1 && given.size() != window.size()) {
      throw Error(fmt::format("{}: the {} has {} values, not 1 or one for each axis", operation,
                              name, given.size()));
    }
    const std::int64_t value = given[i % given.size()];
    if (constexpr int most = 1 << 24; value < least || value > most) {
      throw Error(fmt::format("{}: the {} is {}, but it must be from {} to {}", operation, name,
                              value, least, most));
    }
    return value;
  };
  const std::size_t first = shape.size() - window.size();
  std::vector<Axis> axes = axes_of(shape);
  Windows windows;
  for (std::size_t i = 0; i < window.size(); ++i) {
    const std::int64_t stride = setting("stride", sliding.stride, i, 1);
    const std::int64_t margin = setting("padding", sliding.padding, i, 0);
    const std::int64_t dilation = setting("dilation", sliding.dilation, i, 1);
    const std::int64_t more = setting("output_padding", sliding.output_padding, i, 0);
    if (more >= (sliding.transposed ? std::max(stride, dilation) : 1)) {
      throw Error("conv: output_padding needs transposed, and a larger stride or dilation");
    }
    const std::int64_t reach = dilation * (signed_size(window[i]) - 1);
    const std::int64_t size = signed_size(shape[first + i]);
    // A transposed convolution slides the flipped window over inputs that lie `stride` apart.
    const std::int64_t before = sliding.transposed ? reach - margin : margin;
    const std::int64_t gap = sliding.transposed ? stride : 1;
    const std::int64_t step = sliding.transposed ? 1 : stride;
    const std::int64_t extent = (size - 1) * gap + 1 + 2 * before + more;
    if (size == 0 || reach < 0 || extent <= reach) {
      refuse(operation, {shape}, "has no room for a window of " + shape_text(window));
    }
    axes[first + i] = spread(axes[first + i], extent, before, gap, repeats_edge);
    windows.positions.push_back({static_cast<std::size_t>((extent - reach - 1) / step + 1), step});
    windows.taps.push_back({window[i], sliding.transposed ? -dilation : dilation});
  }
  windows.padded = move_along(std::move(axes));
  windows.batch = axes_of(windows.padded.shape);
  for (std::size_t i = 0; i < window.size(); ++i) {
    windows.positions[i].stride *= windows.batch[first + i].stride;
    windows.taps[i].stride *= windows.batch[first + i].stride;
    if (sliding.transposed) windows.origin -= windows.taps[i][window[i] - 1];
  }
  windows.batch.resize(first);
  return windows;
}

void add_axes(std::vector<Axis>& axes, const std::vector<Axis>& more) {
  axes.insert(axes.end(), more.begin(), more.end());
}

}  // namespace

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

bool is_identity(const Arrangement& arrangement, std::size_t size) {
  std::int64_t stride = 1;
  for (std::size_t i = arrangement.axes.size(); i-- > 0;) {
    const Axis& axis = arrangement.axes[i];
    if (!axis.offsets.empty() || (axis.extent != 1 && axis.stride != stride)) return false;
    stride *= signed_size(axis.extent);
  }
  return arrangement.origin == 0 && stride == signed_size(size);
}

Move broadcasting(std::string_view operation, const Shape& from, const Shape& to) {
  if (common_shape({from, to}) != to) {
    refuse(operation, {from}, "does not broadcast to " + shape_text(to));
  }
  std::vector<Axis> axes = axes_of(appended(Shape(to.size() - from.size(), 1), from));
  for (std::size_t i = 0; i < to.size(); ++i) {
    if (axes[i].extent != to[i]) axes[i] = {to[i], 0};
  }
  return move_along(std::move(axes));
}

Move transposing(const Shape& shape, const Integers& axes) {
  const std::vector<Axis> own = axes_of(shape);
  std::vector<Axis> result;
  std::vector<bool> is_taken(shape.size());
  for (const std::int64_t axis : axes) {
    result.push_back(own[axis_in("transpose", shape, axis)]);
    is_taken[axis_in("transpose", shape, axis)] = true;
  }
  if (axes.size() != shape.size() || std::count(is_taken.begin(), is_taken.end(), false) > 0) {
    refuse("transpose", {shape},
           fmt::format("needs each axis once, not ({})", fmt::join(axes, ", ")));
  }
  return move_along(std::move(result));
}

Move moving_axis(std::string_view operation, const Shape& shape, int from, int to) {
  std::vector<Axis> axes = axes_of(shape);
  const std::size_t source = axis_in(operation, shape, from);
  const Axis axis = axes[source];
  axes.erase(axes.begin() + signed_size(source));
  axes.insert(axes.begin() + signed_size(axis_in(operation, shape, to)), axis);
  return move_along(std::move(axes));
}

Move swapping(const Shape& shape, int first, int second) {
  std::vector<Axis> axes = axes_of(shape);
  std::swap(axes[axis_in("swapaxes", shape, first)], axes[axis_in("swapaxes", shape, second)]);
  return move_along(std::move(axes));
}

Move slicing(const Shape& shape, const Slice& slice, int axis) {
  if (slice.step == 0) throw Error("slice: the step is 0");
  std::vector<Axis> axes = axes_of(shape);
  Axis& own = axes[axis_in("slice", shape, axis)];
  const std::int64_t extent = signed_size(own.extent);
  const std::int64_t step = std::clamp(slice.step.value, -extent - 1, extent + 1);
  const std::int64_t lowest = step > 0 ? 0 : -1;
  const auto place = [&](std::optional<std::int64_t> given, bool is_low) {
    if (!given) return is_low ? lowest : lowest + extent;
    return std::clamp(*given < 0 ? *given + extent : *given, lowest, lowest + extent);
  };
  const std::int64_t start = place(slice.start, step > 0);
  const std::int64_t count =
      (place(slice.stop, step < 0) - start + step - (step > 0 ? 1 : -1)) / step;
  const std::int64_t origin = start * own.stride;
  own = {static_cast<std::size_t>(std::max<std::int64_t>(count, 0)), step * own.stride};
  return move_along(std::move(axes), origin);
}

Move gathering(const Shape& shape, const Integers& indices, int axis) {
  std::vector<Axis> axes = axes_of(shape);
  const std::size_t along = axis_in("gather", shape, axis);
  axes[along] = picked(axes[along], checked_indices("gather", shape, along, indices));
  return move_along(std::move(axes));
}

Move padding(const Shape& shape, std::int64_t before, std::int64_t after, int axis) {
  if (std::min(before, after) < 0 || std::max(before, after) > most_elements) {
    refuse("pad", {shape}, fmt::format("cannot take {} and {} zeros", before, after));
  }
  std::vector<Axis> axes = axes_of(shape);
  Axis& own = axes[axis_in("pad", shape, axis)];
  own = spread(own, before + signed_size(own.extent) + after, before);
  return move_along(std::move(axes));
}

Buckets scattering(const Shape& target, const Integers& indices, const Shape& values, int axis) {
  const std::size_t along = axis_in("scatter_add", target, axis);
  const std::size_t extent = target[along];
  Shape fitting = target;
  fitting[along] = indices.size();
  if (values != fitting) {
    refuse("scatter_add", {values}, "is not the shape of the values, " + shape_text(fitting));
  }
  std::vector<std::vector<std::int64_t>> terms(extent);
  for (std::size_t i = 0; i < extent; ++i) terms[i] = {signed_size(i)};
  std::int64_t next = signed_size(extent);
  for (const std::int64_t index : checked_indices("scatter_add", target, along, indices)) {
    terms[static_cast<std::size_t>(index)].push_back(next++);
  }
  std::map<std::size_t, std::vector<std::size_t>> by_width;
  for (std::size_t i = 0; i < extent; ++i) by_width[std::bit_ceil(terms[i].size())].push_back(i);
  const Shape batch = reduced("scatter_add", target, axis);
  Buckets buckets{{}, std::vector<std::size_t>(extent)};
  std::size_t place = 0;
  for (const auto& [width, members] : by_width) {
    std::vector<std::int64_t> sources;
    for (const std::size_t member : members) {
      terms[member].resize(width, -1);
      sources.insert(sources.end(), terms[member].begin(), terms[member].end());
      buckets.places[member] = place++;
    }
    buckets.rows.push_back({appended(batch, {members.size(), width}),
                            {{{element_count(batch), next}, picked({1, 1}, std::move(sources))}}});
  }
  return buckets;
}

std::vector<Move> pooling(std::string_view operation, const Shape& shape, const Integers& window,
                          const Sliding& sliding, bool repeats_edge) {
  const Shape extents(window.begin(), window.end());
  if (window.empty() || window.size() > shape.size() || is_too_large(extents)) {
    refuse(operation, {shape}, fmt::format("has no window of ({})", fmt::join(window, ", ")));
  }
  Windows windows = windows_of(operation, shape, extents, sliding, repeats_edge);
  for (std::size_t i = 0; i < window.size(); ++i) {
    if (2 * sliding.padding[i % sliding.padding.size()] > window[i]) {
      throw Error(fmt::format("{}: the padding is more than half the window", operation));
    }
  }
  add_axes(windows.batch, windows.positions);
  add_axes(windows.batch, windows.taps);
  Move all = move_along(std::move(windows.batch));
  all.shape = appended(leading(all.shape, window.size()), {element_count(extents)});
  return {std::move(windows.padded), std::move(all)};
}

Patches patches_of(const Shape& x, const Shape& w, const Sliding& sliding, std::int64_t groups) {
  if (w.size() < 3 || w.size() > 5 || (x.size() != w.size() && x.size() + 1 != w.size())) {
    refuse("conv", {x, w},
           "are not [batch, channels, ...] and [filters, channels, ...] with 1 to 3 more axes");
  }
  const Shape window(w.begin() + 2, w.end());
  const auto count = static_cast<std::size_t>(groups);
  if (groups < 1 || w[0] % count != 0 ||
      last_extent(x, window.size()) != (sliding.transposed ? w[0] : w[1] * count)) {
    refuse("conv", {x, w}, fmt::format("have channels that do not fit, with groups={}", groups));
  }
  const Shape batch = leading(x, window.size() + 1);
  const std::size_t channels = last_extent(x, window.size()) / count;
  const std::size_t taps = channels * element_count(window);
  Windows windows = windows_of("conv", x, window, sliding, false);
  const std::int64_t plane = windows.batch.back().stride;
  windows.batch.back() = {count, plane * signed_size(channels)};
  add_axes(windows.batch, windows.positions);
  windows.batch.push_back({channels, plane});
  add_axes(windows.batch, windows.taps);
  Move patches = move_along(std::move(windows.batch), windows.origin);
  const Shape positions = move_along(windows.positions).shape;
  patches.shape = appended(batch, {count, element_count(positions), taps});
  Move filters = transposing({count, w[0] / count, w[1], element_count(window)},
                             sliding.transposed ? Integers{0, 1, 3, 2} : Integers{0, 2, 3, 1});
  filters.shape = {count, taps, filters.shape.back()};
  const Shape shape = appended(appended(batch, {count * filters.shape.back()}), positions);
  return {{std::move(windows.padded), std::move(patches)}, std::move(filters), shape};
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
