#pragma once

// Factors that are quantised in blocks, each with a scale.

#include <array>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include <errbound/tensor/estimates.hpp>
#include <errbound/tensor/moving.hpp>

namespace errbound {

/// Those that end in `up` round their scale up, as NVIDIA's libraries do, so that nothing is
/// clipped.
enum class BlockFormat : std::uint8_t { q8_0, mxfp8, mxfp8_up, mxfp4, mxfp4_up, nvfp4 };

inline constexpr std::array<std::string_view, 6> block_format_names{"q8_0",  "mxfp8",    "mxfp8-up",
                                                                    "mxfp4", "mxfp4-up", "nvfp4"};

constexpr std::string_view name(BlockFormat format) {
  return block_format_names[static_cast<std::size_t>(format)];
}

namespace detail {

/// Along rows of `length` elements.
ERRBOUND_API Estimates block_scaled(Target target, BlockFormat format, std::size_t length,
                                    const Estimates& x);

}  // namespace detail

/// The values that x stands for once it is quantised along an axis: that of the product's sum.
template <Real T>
Tensor<T> block_scaled(const Tensor<T>& x, BlockFormat format, int axis = -1) {
  if constexpr (detail::RangedType<T>) {
    throw Error(
        "block-scaled factors take no range, since a tie can move each by a whole step; give the "
        "range of the quantised values to a plain product");
  } else {
    const Tensor<T> rows = detail::move_axis("block_scaled", x, axis, -1);
    const Tensor<T> values =
        detail::tensor_of<T>(detail::block_scaled(detail::target_in<T>(), format,
                                                  rows.shape().back(), detail::estimates_of(rows)),
                             rows.shape());
    return detail::move_axis("block_scaled", values, -1, axis);
  }
}

}  // namespace errbound
