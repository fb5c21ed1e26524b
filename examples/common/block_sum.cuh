#pragma once

#include <cstdint>

#include "standalone.cuh"

namespace examples {

inline constexpr unsigned warp_width = 32;

/// The block widths that block_sum takes.
inline unsigned checked_width(std::int32_t width) {
  require(width > 0 && width <= 1024 && width % warp_width == 0,
          "the block's width must be a multiple of 32, up to 1024");
  return static_cast<unsigned>(width);
}

/// Lane 0 gets the sum.
__device__ inline float warp_sum(float value) {
  for (unsigned offset = warp_width / 2; offset > 0; offset /= 2) {
    value += __shfl_down_sync(0xffffffffU, value, offset);
  }
  return value;
}

/// Thread 0 gets the sum, by a tree of depth ceil(log2 width): adding the zeros is exact.
/// Every thread of the block must call this, and only once.
__device__ inline float block_sum(float value) {
  __shared__ float of_warp[warp_width];
  const unsigned lane = threadIdx.x % warp_width;
  const unsigned warp = threadIdx.x / warp_width;
  value = warp_sum(value);
  if (lane == 0) of_warp[warp] = value;
  __syncthreads();
  if (warp == 0) value = warp_sum(lane < blockDim.x / warp_width ? of_warp[lane] : 0.0f);
  return value;
}

}  // namespace examples
