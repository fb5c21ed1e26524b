// nvcc -std=c++20 -arch=sm_75 cublas.cu -lcublas
//
// Reads a.npy, b.npy and mode.npy, and writes a b. In the mode bf16 the files are float32 too, and
// hold only bf16 values.

#include <cublas_v2.h>

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>

#include "../common/standalone.cuh"
#include "cublas_mode.hpp"

using namespace examples;
using gemm::CublasMode;

void require_done(cublasStatus_t status, const std::string& action) {
  require(status == CUBLAS_STATUS_SUCCESS, action + ": " + cublasGetStatusString(status));
}

struct Extents {
  int m;
  int n;
  int k;
};

/// All that cuBLAS is told about the arithmetic. example.cpp declares the same to errbound.
struct Precision {
  cudaDataType storage;
  cublasComputeType_t compute;
  cublasMath_t math;
};

// Only the pedantic types promise standard arithmetic, whatever the environment asks for.
constexpr Precision plain_f32{CUDA_R_32F, CUBLAS_COMPUTE_32F_PEDANTIC, CUBLAS_PEDANTIC_MATH};
// The other fast types may cut the factors to f16 or bf16.
constexpr Precision cut_to_tf32{CUDA_R_32F, CUBLAS_COMPUTE_32F_FAST_TF32, CUBLAS_DEFAULT_MATH};
// Without the flag, the slices of a split sum may be added up in the result's format.
constexpr Precision stored_in_bf16{CUDA_R_16BF, CUBLAS_COMPUTE_32F,
                                   CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION};

template <Copyable T>
std::vector<T> multiply(const std::vector<T>& a, const std::vector<T>& b, Extents size,
                        Precision precision) {
  cublasHandle_t handle = nullptr;
  require_done(cublasCreate(&handle), "starting cuBLAS");
  const std::unique_ptr<std::remove_pointer_t<cublasHandle_t>, decltype(&cublasDestroy)> owner(
      handle, cublasDestroy);
  require_done(cublasSetMathMode(handle, precision.math), "setting the math mode");

  const DeviceArray<T> left(a);
  const DeviceArray<T> right(b);
  const DeviceArray<T> product(static_cast<std::size_t>(size.m) * size.n);
  const float alpha = 1;  // These have the type of the computation, not of the storage.
  const float beta = 0;
  // cuBLAS is column-major, so it sees each matrix transposed, and (a b)^T is b^T a^T.
  require_done(cublasGemmEx(handle, CUBLAS_OP_N, CUBLAS_OP_N, size.n, size.m, size.k, &alpha,
                            right.get(), precision.storage, size.n, left.get(), precision.storage,
                            size.k, &beta, product.get(), precision.storage, size.n,
                            precision.compute, CUBLAS_GEMM_DEFAULT),
               "multiplying");
  return product.download();
}

/// A bf16 is the upper half of a float. Rounding here would be an error that the bound lacks.
std::vector<std::uint16_t> to_bf16(const std::vector<float>& values) {
  std::vector<std::uint16_t> halves;
  for (const float value : values) {
    const auto bits = std::bit_cast<std::uint32_t>(value);
    require((bits & 0xffff) == 0, "a.npy and b.npy must hold only bf16 values in this mode");
    halves.push_back(static_cast<std::uint16_t>(bits >> 16));
  }
  return halves;
}

std::vector<float> from_bf16(const std::vector<std::uint16_t>& halves) {
  std::vector<float> values;
  for (const std::uint32_t half : halves) values.push_back(std::bit_cast<float>(half << 16));
  return values;
}

int extent(std::size_t size) {
  require(size <= std::size_t{std::numeric_limits<int>::max()}, "a matrix is too large");
  return static_cast<int>(size);
}

npy::Array<float> compute(const std::string& directory) {
  const auto a = npy::read<float>(directory + "/a.npy", 2);
  const auto b = npy::read<float>(directory + "/b.npy", 2);
  require(a.shape[1] == b.shape[0], "the shapes of a and b do not fit");
  const Extents size{extent(a.shape[0]), extent(b.shape[1]), extent(a.shape[1])};
  const npy::Shape shape{a.shape[0], b.shape[1]};
  switch (CublasMode{npy::read_number<std::int32_t>(directory + "/mode.npy")}) {
    case CublasMode::f32:
      return {multiply(a.values, b.values, size, plain_f32), shape};
    case CublasMode::tf32:
      return {multiply(a.values, b.values, size, cut_to_tf32), shape};
    case CublasMode::bf16:
      return {from_bf16(multiply(to_bf16(a.values), to_bf16(b.values), size, stored_in_bf16)),
              shape};
  }
  throw std::runtime_error("mode.npy must hold 0 for f32, 1 for TF32 or 2 for bf16");
}

int main(int argc, char** argv) { return run_standalone(argc, argv, compute); }
