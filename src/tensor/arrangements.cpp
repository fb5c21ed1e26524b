// Where each element comes from, in the operations that only move elements.

#include <algorithm>
#include <bit>
#include <map>
#include <utility>

#include <fmt/format.h>

#include <errbound/error.hpp>
#include <errbound/tensor/shapes.hpp>

#include "tensor/size_limit.hpp"

namespace errbound::detail {
namespace {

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

}  // namespace errbound::detail
