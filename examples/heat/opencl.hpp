#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "common/opencl_device.hpp"
#include "heat/world.hpp"
#include "heat_source.hpp"

namespace examples::heat {

/// The two buffers after the last step.
struct Buffers {
  std::vector<float> current;
  std::vector<float> stale;  ///< One step behind.
};

inline Buffers opencl(OpenClDevice& device, const World& world) {
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl::Buffer, cl_ulong, cl_ulong, float, float> heat_step(
      device.build(opencl_source), "heat_step");
  const std::size_t size = world.state.size();
  const std::size_t width = device.group_width(heat_step.getKernel(), 256);
  const cl::EnqueueArgs grid = device.grid((size + width - 1) / width, width);
  const float outer = world.alpha * world.dt;
  const float inner = 1 - outer / 4;
  const cl::Buffer flags = device.upload(world.flags);
  cl::Buffer state = device.upload(world.state);
  cl::Buffer next = device.upload(world.state);
  for (std::size_t step = 0; step < world.steps; ++step) {
    heat_step(grid, state, next, flags, size, world.width, inner, outer);
    std::swap(state, next);
  }
  return {device.download_floats(state), device.download_floats(next)};
}

}  // namespace examples::heat
