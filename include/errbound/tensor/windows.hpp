#pragma once

// Operations that slide a window over the last axes.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include <errbound/number/stencil.hpp>
#include <errbound/tensor/estimates.hpp>
#include <errbound/tensor/linear.hpp>

namespace errbound {

enum class ConvAlgorithm : std::uint8_t { direct, winograd, fft };

namespace detail {

/// A convolution by way of a transform.
struct Transformed {
  ConvAlgorithm algorithm;
  std::int64_t tile;
  Shape x;
  Shape w;
  Shape result;
  Sliding sliding;
  std::size_t groups;
};

/// Widens the direct convolution's estimates, so that they hold that algorithm too.
ERRBOUND_API Estimates transformed(Target target, const Transformed& how, Estimates direct,
                                   const Estimates& x, const Estimates& w);
/// By how much, for any inputs of these sizes.
ERRBOUND_API double transformed(Target target, const Transformed& how, RangeRules::Sizes x,
                                RangeRules::Sizes w);

template <Real T>
Tensor<T> moved(Tensor<T> x, const std::vector<Move>& moves) {
  for (const Move& move : moves) x = moved(x, move);
  return x;
}

template <Real T>
bool is_all_finite(const Tensor<T>& x) {
  return x.size() == 0 || is_always(amin(isfinite(reshape(x, -1))).elements().front() == 1);
}

}  // namespace detail

/// As in PyTorch. Each of the lists has one value for all the spatial axes, or one for each.
template <Real T>
struct Convolution {
  std::optional<Tensor<T>> bias{};  ///< One for each filter. The accumulators begin at it.
  Integers stride = 1;
  Integers padding = 0;
  Integers dilation = 1;
  detail::AnyInteger groups = 1;
  bool transposed = false;  ///< If so, w is [channels, filters / groups, ...].
  Integers output_padding = 0;
  ConvAlgorithm algorithm = ConvAlgorithm::direct;
  detail::AnyInteger tile = 8;  ///< The most inputs along an axis of one of Winograd's tiles.
};

/// x is [batch, channels, ...] or [channels, ...], and w is [filters, channels / groups, ...], with
/// 1 to 3 spatial axes. The weights are not flipped.
template <Real A, Real B, Real T = std::common_type_t<A, B>>
Tensor<T> conv(const Tensor<A>& x, const Tensor<B>& w,
               const std::type_identity_t<Convolution<T>>& options = {},
               Order order = detail::ambient_order<T>()) {
  const detail::Sliding sliding{options.stride, options.padding, options.dilation,
                                options.transposed, options.output_padding};
  const detail::Patches plan = detail::patches_of(x.shape(), w.shape(), sliding, options.groups);
  const Tensor<T> patches = detail::moved<T>(x, plan.of_x);
  const Tensor<T> filters = detail::moved<T>(w, plan.of_w);
  const std::size_t groups = filters.shape().front();
  const std::size_t each = filters.shape().back();
  detail::Optional<T> start;
  if (options.bias) {
    start =
        reshape(detail::stretched<T>("conv", *options.bias, {groups * each}), {groups, 1, each});
  }
  Tensor<T> result = detail::multiplied(patches, filters, start, order);
  // A kernel may skip the padding, and then an infinite weight makes no NaN there.
  if (!detail::is_identity(plan.of_x.front().arrangement, x.size()) && !detail::is_all_finite(w)) {
    const auto by_filter = [](const Tensor<T>& rows) {
      return reshape(rows,
                     detail::appended(detail::leading(rows.shape(), 1), {1, rows.shape().back()}));
    };
    const Tensor<T> is_inside = detail::moved(broadcast_to(Tensor<T>(1), x.shape()), plan.of_x);
    const Tensor<T> weights = reshape(swapaxes(filters, 1, 2), {groups, 1, each, -1});
    result = either(
        detail::dot_rows(by_filter(patches), where(by_filter(is_inside), weights, 0), start, order),
        result);
  }
  result = reshape(swapaxes(result, -1, -2), plan.shape);
  if (options.algorithm == ConvAlgorithm::direct || x.size() == 0 || result.size() == 0) {
    return result;
  }
  const detail::Transformed how{options.algorithm, options.tile, x.shape(), w.shape(),
                                plan.shape,        sliding,      groups};
  const detail::Target target = detail::target_in<T>();
  if constexpr (detail::RangedType<T>) {
    return detail::widened(
        result, detail::transformed(target, how, detail::sizes_of<T>(x), detail::sizes_of<T>(w)));
  } else {
    return detail::tensor_of<T>(
        detail::transformed(target, how, detail::estimates_of(result), detail::estimates_of<T>(x),
                            detail::estimates_of<T>(w)),
        plan.shape);
  }
}

/// Over as many of the last axes as the window has. The stride is the window's size by default.
template <Real T>
Tensor<T> max_pool(const Tensor<T>& x, const Integers& window, const Integers& stride = {},
                   const Integers& padding = 0) {
  const detail::Sliding sliding{stride.empty() ? window : stride, padding};
  return amax(detail::moved(x, detail::pooling("max_pool", x.shape(), window, sliding, true)));
}

/// The same. The padding is zeros, which count.
template <Real T>
Tensor<T> avg_pool(const Tensor<T>& x, const Integers& window, const Integers& stride = {},
                   const Integers& padding = 0) {
  const detail::Sliding sliding{stride.empty() ? window : stride, padding};
  return mean(detail::moved(x, detail::pooling("avg_pool", x.shape(), window, sliding, false)));
}

/// In each step a cell becomes the weighted sum of the window centred on it, over as many of the
/// last axes as the weights have. Cells whose window would leave the grid keep their value.
template <Real T>
Tensor<T> stencil(const Tensor<T>& x, const std::type_identity_t<Tensor<T>>& weights,
                  std::size_t steps = 1) {
  const std::size_t axes = weights.shape().size();
  const auto refuse = [&](const std::string& cause) {
    detail::refuse("stencil", {x.shape(), weights.shape()}, "do not fit: " + cause);
  };
  if (axes > std::min<std::size_t>(3, x.shape().size())) refuse("the weights have too many axes");
  kernels::Extents grid{1, 1, 1};
  kernels::Extents window{1, 1, 1};
  for (std::size_t i = 0; i < axes; ++i) {
    grid[2 - i] = detail::last_extent(x.shape(), i);
    window[2 - i] = detail::last_extent(weights.shape(), i);
    if (window[2 - i] % 2 == 0) refuse("each extent of the weights must be odd");
    if (window[2 - i] > grid[2 - i]) refuse("the weights are larger than the grid");
  }
  if (steps == 0) return x;
  const auto tuned = [&](const auto& rows, std::size_t) {
    return detail::tuned::stencil(rows, grid, weights.source(), window, steps);
  };
  const auto twin = [&](auto one) {
    if constexpr (detail::RangedType<T>) {
      if (one.is_summary())
        return std::vector{detail::swept<T>(one.any(), weights.elements(), steps)};
    }
    return detail::swept<T>(detail::values_in(one), grid, weights.elements(), window, steps);
  };
  const Tensor<T> grids = reshape(x, {-1, grid[0] * grid[1] * grid[2]});
  return reshape(detail::each_row("stencil", grids, -1, tuned, twin), x.shape());
}

}  // namespace errbound
