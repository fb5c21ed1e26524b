// nvcc -std=c++20 -arch=sm_75 [-use_fast_math] cuda.cu
//
// Reads state.npy, flags.npy, alpha.npy, dt.npy and steps.npy.

#include <utility>

#include "../common/standalone.cuh"
#include "world.hpp"

using namespace examples;

/// One thread for each cell. No free cell is on the border, so its four neighbours exist.
__global__ void heat_step(const float* __restrict__ state, float* __restrict__ next,
                          const std::uint8_t* __restrict__ flags, std::size_t size,
                          std::size_t width, float inner, float outer) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= size) return;
  float value = state[i];
  if (flags[i] == heat::free_cell) {
    const std::size_t neighbours[] = {i - width, i + width, i - 1, i + 1};
    float weight = inner;
    float total = inner * value;
    for (const std::size_t neighbour : neighbours) {
      if (flags[neighbour] == heat::insulator) continue;
      weight += outer;
      total += outer * state[neighbour];
    }
    value = fminf(fmaxf(total / weight, 0.0f), 1.0f);
  }
  next[i] = value;
}

bool has_closed_border(const std::vector<std::uint8_t>& flags, std::size_t width) {
  for (std::size_t i = 0; i < flags.size(); ++i) {
    const bool on_border = i < width || i + width >= flags.size() || (i + 1) % width <= 1;
    if (on_border && flags[i] == heat::free_cell) return false;
  }
  return true;
}

npy::Array<float> compute(const std::string& directory) {
  const auto start = npy::read<float>(directory + "/state.npy", 2);
  const auto flags = npy::read<std::uint8_t>(directory + "/flags.npy", 2);
  const auto alpha = npy::read_number<float>(directory + "/alpha.npy");
  const auto dt = npy::read_number<float>(directory + "/dt.npy");
  const auto steps = npy::read_number<std::int32_t>(directory + "/steps.npy");
  const std::size_t size = start.values.size();
  const std::size_t width = start.shape[1];
  require(start.shape == flags.shape, "state and flags differ in shape");
  require(has_closed_border(flags.values, width), "a cell on the border is free");
  require(steps >= 0, "steps is negative");

  constexpr unsigned threads = 256;
  const float outer = alpha * dt;
  const float inner = 1 - outer / 4;
  const DeviceArray<std::uint8_t> cells(flags.values);
  DeviceArray<float> state(start.values);
  DeviceArray<float> next(size);
  for (std::int32_t step = 0; step < steps; ++step) {
    heat_step<<<blocks_for(size, threads), threads>>>(state.get(), next.get(), cells.get(), size,
                                                      width, inner, outer);
    require_launched();
    std::swap(state, next);
  }
  return {state.download(), start.shape};
}

int main(int argc, char** argv) { return run_standalone(argc, argv, compute); }
