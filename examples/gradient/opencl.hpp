#pragma once

#include <cstddef>
#include <vector>

#include <errbound/arithmetic/order.hpp>

#include "common/opencl_device.hpp"
#include "gradient/problem.hpp"
#include "gradient_source.hpp"

namespace examples::gradient {

struct OpenClResult {
  std::vector<float> gradient;
  errbound::Order order;  ///< Of the sums over the samples.
};

/// Only the first `summed` samples enter the sums; any number but all of them is the planted bug.
inline OpenClResult opencl(OpenClDevice& device, const Problem& problem, std::size_t summed) {
  using cl::Buffer;
  const cl::Program program = device.build(opencl_source);
  cl::KernelFunctor<Buffer, Buffer, Buffer, cl_ulong, cl_ulong, cl_ulong, Buffer> find_residuals(
      program, "find_residuals");
  cl::KernelFunctor<Buffer, Buffer, Buffer, cl_ulong, cl_ulong, cl_ulong, float, Buffer,
                    cl::LocalSpaceArg>
      sum_gradient(program, "sum_gradient");
  const std::size_t width = device.group_width(sum_gradient.getKernel(),
                                               device.group_width(find_residuals.getKernel(), 64));
  const Buffer x = device.upload(problem.x);
  const Buffer y = device.upload(problem.y);
  const Buffer w = device.upload(problem.w);
  const Buffer residuals = device.allocate_floats(problem.classes * problem.samples);
  const Buffer result = device.allocate_floats(problem.w.size());
  find_residuals(device.grid((problem.samples + width - 1) / width, width), x, y, w,
                 problem.samples, problem.features, problem.classes, residuals);
  sum_gradient(device.grid(problem.w.size(), width), x, residuals, w, problem.samples, summed,
               problem.features, problem.lambda, result, cl::Local(width * sizeof(float)));
  return {device.download_floats(result), errbound::Order::grid(1, width)};
}

}  // namespace examples::gradient
