#pragma once

// cublasGemmEx on the CPU. It is column-major, and takes each liberty that cublas_api.h says its
// settings leave it, so that a setting which the declared arithmetic lacks gives `fail`.

#include <bit>
#include <cstdint>

#include <errbound/arithmetic/packed.hpp>

enum cublasStatus_t { CUBLAS_STATUS_SUCCESS, CUBLAS_STATUS_INVALID_VALUE };
enum cudaDataType { CUDA_R_32F, CUDA_R_16BF };
enum cublasOperation_t { CUBLAS_OP_N };
enum cublasGemmAlgo_t { CUBLAS_GEMM_DEFAULT };
enum cublasComputeType_t {
  CUBLAS_COMPUTE_32F,
  CUBLAS_COMPUTE_32F_PEDANTIC,
  CUBLAS_COMPUTE_32F_FAST_TF32,
};
enum cublasMath_t {
  CUBLAS_DEFAULT_MATH,
  CUBLAS_PEDANTIC_MATH,
  CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION,
};

using cublasHandle_t = cublasMath_t*;

inline const char* cublasGetStatusString(cublasStatus_t) { return "invalid value"; }

inline cublasStatus_t cublasCreate(cublasHandle_t* handle) {
  *handle = new cublasMath_t{CUBLAS_DEFAULT_MATH};
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasDestroy(cublasHandle_t handle) {
  delete handle;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasSetMathMode(cublasHandle_t handle, cublasMath_t mode) {
  *handle = mode;
  return CUBLAS_STATUS_SUCCESS;
}

inline cublasStatus_t cublasGemmEx(cublasHandle_t handle, cublasOperation_t, cublasOperation_t,
                                   int m, int n, int k, const void* alpha, const void* a,
                                   cudaDataType a_type, int lda, const void* b, cudaDataType b_type,
                                   int ldb, const void* beta, void* c, cudaDataType c_type, int ldc,
                                   cublasComputeType_t compute, cublasGemmAlgo_t) {
  using errbound::BFloat16;
  if (lda < m || ldb < k || ldc < m || *static_cast<const float*>(alpha) != 1 ||
      *static_cast<const float*>(beta) != 0) {
    return CUBLAS_STATUS_INVALID_VALUE;
  }
  const auto load = [compute](const void* matrix, cudaDataType type, int i) {
    if (type == CUDA_R_16BF) return static_cast<float>(static_cast<const BFloat16*>(matrix)[i]);
    const auto bits = std::bit_cast<std::uint32_t>(static_cast<const float*>(matrix)[i]);
    return std::bit_cast<float>(compute == CUBLAS_COMPUTE_32F_FAST_TF32 ? bits & ~0x1fffU : bits);
  };
  const bool sums_in_bf16 =
      c_type == CUDA_R_16BF && *handle != CUBLAS_MATH_DISALLOW_REDUCED_PRECISION_REDUCTION;
  for (int j = 0; j < n; ++j) {
    for (int i = 0; i < m; ++i) {
      float sum = 0;
      for (int l = 0; l < k; ++l) {
        sum += load(a, a_type, i + l * lda) * load(b, b_type, l + j * ldb);
        if (sums_in_bf16 && l % 64 == 63) sum = static_cast<float>(BFloat16(sum));
      }
      if (c_type == CUDA_R_16BF) {
        static_cast<BFloat16*>(c)[i + j * ldc] = BFloat16(sum);
      } else {
        static_cast<float*>(c)[i + j * ldc] = sum;
      }
    }
  }
  return CUBLAS_STATUS_SUCCESS;
}
