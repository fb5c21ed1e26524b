// nvcc -std=c++20 -arch=sm_75 [-use_fast_math] cuda.cu
//
// Reads x.npy, y.npy, w.npy, lambda.npy and width.npy. The order is grid=1xWIDTH.

#include <cmath>

#include "../common/block_sum.cuh"
#include "../common/standalone.cuh"

using namespace examples;

/// One thread for each sample: the softmax of its scores, less 1 for its own class.
/// `residuals` is classes by samples, so that neighbouring threads write side by side.
__global__ void find_residuals(const float* __restrict__ x, const std::int32_t* __restrict__ y,
                               const float* __restrict__ w, std::size_t samples,
                               std::size_t features, std::size_t classes,
                               float* __restrict__ residuals) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  if (i >= samples) return;
  float* own = residuals + i;
  float largest = -INFINITY;
  for (std::size_t k = 0; k < classes; ++k) {
    float score = 0;
    for (std::size_t j = 0; j < features; ++j) score += x[i * features + j] * w[k * features + j];
    own[k * samples] = score;
    largest = fmaxf(largest, score);
  }
  float total = 0;
  for (std::size_t k = 0; k < classes; ++k) {
    own[k * samples] = expf(own[k * samples] - largest);
    total += own[k * samples];
  }
  const auto own_class = static_cast<std::size_t>(y[i]);
  for (std::size_t k = 0; k < classes; ++k) {
    own[k * samples] = own[k * samples] / total - (k == own_class ? 1.0f : 0.0f);
  }
}

/// One block for each weight: a strided loop over the samples, then a tree.
__global__ void sum_gradient(const float* __restrict__ x, const float* __restrict__ residuals,
                             const float* __restrict__ w, std::size_t samples, std::size_t features,
                             float lambda, float* __restrict__ gradient) {
  const std::size_t weight = blockIdx.x;
  const std::size_t k = weight / features;
  const std::size_t j = weight % features;
  float sum = 0;
  for (std::size_t i = threadIdx.x; i < samples; i += blockDim.x) {
    sum += residuals[k * samples + i] * x[i * features + j];
  }
  sum = block_sum(sum);
  if (threadIdx.x == 0) gradient[weight] = sum / static_cast<float>(samples) + lambda * w[weight];
}

npy::Array<float> compute(const std::string& directory) {
  const auto x = npy::read<float>(directory + "/x.npy", 2);
  const auto y = npy::read<std::int32_t>(directory + "/y.npy", 1);
  const auto w = npy::read<float>(directory + "/w.npy", 2);
  const auto lambda = npy::read_number<float>(directory + "/lambda.npy");
  const unsigned width = checked_width(npy::read_number<std::int32_t>(directory + "/width.npy"));
  const std::size_t samples = x.shape[0];
  const std::size_t features = x.shape[1];
  const std::size_t classes = w.shape[0];
  require(y.shape[0] == samples && w.shape[1] == features, "the shapes of x, y and w do not fit");
  for (const std::int32_t label : y.values) {
    require(label >= 0 && static_cast<std::size_t>(label) < classes,
            "y names a class that w lacks");
  }

  const DeviceArray<float> inputs(x.values);
  const DeviceArray<std::int32_t> labels(y.values);
  const DeviceArray<float> weights(w.values);
  const DeviceArray<float> residuals(classes * samples);
  const DeviceArray<float> result(classes * features);
  find_residuals<<<blocks_for(samples, width), width>>>(
      inputs.get(), labels.get(), weights.get(), samples, features, classes, residuals.get());
  require_launched();
  sum_gradient<<<static_cast<unsigned>(classes * features), width>>>(
      inputs.get(), residuals.get(), weights.get(), samples, features, lambda, result.get());
  require_launched();
  return {result.download(), w.shape};
}

int main(int argc, char** argv) { return run_standalone(argc, argv, compute); }
