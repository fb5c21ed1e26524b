#pragma once

#include <cstddef>
#include <vector>

#include <errbound/arithmetic/order.hpp>

#include "common/opencl_device.hpp"
#include "dot_source.hpp"

namespace examples::dot {

struct GroupSums {
  std::vector<float> sums;
  errbound::Order order;  ///< Of the whole dot product, once the host has added the sums.
};

inline GroupSums opencl(OpenClDevice& device, const std::vector<float>& a,
                        const std::vector<float>& b) {
  cl::KernelFunctor<cl::Buffer, cl::Buffer, cl_ulong, cl::Buffer, cl::LocalSpaceArg> dot_groups(
      device.build(opencl_source), "dot_groups");
  const std::size_t groups = 64;
  const std::size_t width = device.group_width(dot_groups.getKernel(), 1024);
  const cl::Buffer left = device.upload(a);
  const cl::Buffer right = device.upload(b);
  const cl::Buffer sums = device.allocate_floats(groups);
  dot_groups(device.grid(groups, width), left, right, a.size(), sums,
             cl::Local(width * sizeof(float)));
  return {device.download_floats(sums), errbound::Order::grid(groups, width)};
}

}  // namespace examples::dot
