#pragma once

#include <cstdint>

namespace examples::gemm {

/// What the cuBLAS program reads from mode.npy.
enum class CublasMode : std::int32_t {
  f32,   ///< Plain f32 throughout.
  tf32,  ///< f32, but the factors may be cut to TF32 and go through tensor cores.
  bf16,  ///< The inputs and the result are bf16, and the sums f32.
};

}  // namespace examples::gemm
