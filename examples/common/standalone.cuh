#pragma once

// What the stand-alone CUDA programs share: errors, device memory, launches and the command line.

#include <cuda_runtime.h>

#include <cstddef>
#include <cstdio>
#include <memory>
#include <stdexcept>
#include <string>
#include <type_traits>
#include <vector>

#include "no_gpu_status.hpp"
#include "npy.hpp"

namespace examples {

inline void require(bool holds, const std::string& otherwise) {
  if (!holds) throw std::runtime_error(otherwise);
}

inline void require_success(cudaError_t status, const std::string& action) {
  require(status == cudaSuccess, action + ": " + cudaGetErrorString(status));
}

template <class T>
concept Copyable = std::is_trivially_copyable_v<T>;

template <Copyable T>
class DeviceArray {
 public:
  explicit DeviceArray(std::size_t size) : size_(size) {
    T* data = nullptr;
    require_success(cudaMalloc(&data, size * sizeof(T)), "allocating GPU memory");
    data_.reset(data);
  }

  explicit DeviceArray(const std::vector<T>& values) : DeviceArray(values.size()) {
    require_success(cudaMemcpy(get(), values.data(), size_ * sizeof(T), cudaMemcpyHostToDevice),
                    "copying to the GPU");
  }

  T* get() const { return data_.get(); }

  /// Waits for the kernels launched so far, and reports their faults.
  std::vector<T> download() const {
    std::vector<T> values(size_);
    require_success(cudaMemcpy(values.data(), get(), size_ * sizeof(T), cudaMemcpyDeviceToHost),
                    "copying from the GPU");
    return values;
  }

 private:
  struct Free {
    void operator()(T* data) const { cudaFree(data); }
  };

  std::unique_ptr<T, Free> data_;
  std::size_t size_;
};

/// The blocks of `width` threads that cover `size` elements.
inline unsigned blocks_for(std::size_t size, unsigned width) {
  return static_cast<unsigned>((size + width - 1) / width);
}

inline void require_launched() { require_success(cudaGetLastError(), "launching a kernel"); }

/// Empty if there is a GPU. Any other fault is an error, and no reason to skip.
inline std::string why_no_gpu() {
  int count = 0;
  const cudaError_t status = cudaGetDeviceCount(&count);
  if (status == cudaErrorNoDevice || status == cudaErrorInsufficientDriver ||
      status == cudaErrorStubLibrary) {
    return cudaGetErrorString(status);
  }
  require_success(status, "counting the GPUs");
  cudaDeviceProp device{};
  require_success(cudaGetDeviceProperties(&device, 0), "asking for the GPU's properties");
  if (device.major * 10 + device.minor >= 75) return {};
  return std::string(device.name) + " is older than sm_75";
}

/// The main function of `PROGRAM INPUT_DIRECTORY RESULT.npy`.
inline int run_standalone(int argc, char** argv,
                          npy::Array<float> (*compute)(const std::string& directory)) try {
  require(argc == 3, std::string("usage: ") + argv[0] + " INPUT_DIRECTORY RESULT.npy");
  if (const std::string reason = why_no_gpu(); !reason.empty()) {
    std::fprintf(stderr, "no usable GPU: %s\n", reason.c_str());
    return no_gpu_status;
  }
  const npy::Array<float> result = compute(argv[1]);
  npy::write_file(argv[2], npy::encode(result.values, result.shape));
  return 0;
} catch (const std::exception& error) {
  std::fprintf(stderr, "%s\n", error.what());
  return 2;
}

}  // namespace examples
