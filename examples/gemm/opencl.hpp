#pragma once

#include <clblast_c.h>

#include <stdexcept>
#include <string>
#include <vector>

#include "common/opencl_device.hpp"
#include "gemm/problem.hpp"

namespace examples::gemm {

inline std::vector<float> clblast(const OpenClDevice& device, const Problem<float>& problem) {
  const cl::Buffer a = device.upload(problem.a);
  const cl::Buffer b = device.upload(problem.b);
  const cl::Buffer c = device.upload(problem.c);
  cl_command_queue queue = device.queue();
  const CLBlastStatusCode status =
      CLBlastSgemm(CLBlastLayoutRowMajor, CLBlastTransposeNo, CLBlastTransposeNo, problem.m,
                   problem.n, problem.k, problem.alpha, a(), 0, problem.k, b(), 0, problem.n,
                   problem.beta, c(), 0, problem.n, &queue, nullptr);
  if (status != CLBlastSuccess) {
    throw std::runtime_error("CLBlastSgemm gave status " + std::to_string(status));
  }
  return device.download_floats(c);
}

}  // namespace examples::gemm
