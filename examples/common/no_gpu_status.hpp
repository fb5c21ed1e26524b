#pragma once

namespace examples {

/// The exit status of a CUDA program that finds no GPU. Test drivers know it as "skipped".
inline constexpr int no_gpu_status = 77;

}  // namespace examples
