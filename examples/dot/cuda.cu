// nvcc -std=c++20 -arch=sm_75 [-use_fast_math] cuda.cu
//
// Reads a.npy, b.npy, blocks.npy and width.npy. The order is grid=BLOCKSxWIDTH.

#include "../common/block_sum.cuh"
#include "../common/standalone.cuh"

using namespace examples;

/// A grid-stride loop, then a tree in each block. The blocks add to `result` in any order.
__global__ void dot_blocks(const float* __restrict__ a, const float* __restrict__ b,
                           std::size_t size, float* __restrict__ result) {
  const std::size_t first = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  const std::size_t stride = std::size_t{gridDim.x} * blockDim.x;
  float sum = 0;
  for (std::size_t i = first; i < size; i += stride) sum += a[i] * b[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(result, sum);
}

npy::Array<float> compute(const std::string& directory) {
  const auto a = npy::read<float>(directory + "/a.npy", 1);
  const auto b = npy::read<float>(directory + "/b.npy", 1);
  const auto blocks = npy::read_number<std::int32_t>(directory + "/blocks.npy");
  const unsigned width = checked_width(npy::read_number<std::int32_t>(directory + "/width.npy"));
  require(a.shape == b.shape, "a and b differ in length");
  require(blocks > 0, "there must be at least one block");

  const DeviceArray<float> left(a.values);
  const DeviceArray<float> right(b.values);
  const DeviceArray<float> result(std::vector{0.0f});
  dot_blocks<<<static_cast<unsigned>(blocks), width>>>(left.get(), right.get(), a.values.size(),
                                                       result.get());
  require_launched();
  return {result.download(), {}};
}

int main(int argc, char** argv) { return run_standalone(argc, argv, compute); }
