#pragma once

#include <filesystem>

#include "common/cuda_runner.hpp"
#include "common/opencl_device.hpp"
#include "common/reporter.hpp"

namespace examples {

/// What an example works with.
struct Context {
  Reporter reporter;
  OpenClDevice opencl;
  CudaRunner cuda;
  std::filesystem::path data;  ///< Holds the input files.
};

void run_dot(Context& context);
void run_heat(Context& context);
void run_gradient(Context& context);
void run_train(Context& context);
void run_gemm(Context& context);

}  // namespace examples
