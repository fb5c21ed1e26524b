// The kernel is compiled for a device in float, and analysed on the host. No GPU is needed.

#include <cstdio>
#include <span>
#include <vector>

#include <cuda_bf16.h>
#include <cuda_fp16.h>
#include <cuda_fp8.h>

#include <errbound/errbound.hpp>

#include "kernel.hpp"

constexpr float one_half = 0.5F;

/// The spellings that kernel.hpp lacks. CUDA has many of them in the global namespace too.
template <class T>
__host__ __device__ T spellings(T x, T y) {
  using namespace errbound::math;
  const T pair[2] = {x, y};
  errbound::Rebind<T, double> total = errbound::sum(pair, errbound::Order::grid(1, 2));
  total += errbound::dot(pair, pair, one_half) + errbound::sum(errbound::repeated(one_half, 3));
  total +=
      min(x, y) + max(x, one_half) + min(1, y) + clamp(x, 0, one_half) + fmin(x, y) + fmaxf(x, 0);
  total += fabs(x) + fabsf(x) + floor(y) + ceil(y) + trunc(y) + round(y) + stored(x + y);
  total += sqrtf(y) + rsqrtf(y) + expf(x) + exp2(x) + expm1(x) + log(y) + log2(y) + log1p(y);
  int exponent = 0;
  T sine = 0;
  T cosine = 0;
  sincos(x, &sine, &cosine);
  total += coshf(x) + atan2(x, y) + erfinv(x) + normcdff(x) + sinpi(x) + exp10(x) + fmod(x, y) +
           copysign(sine, cosine) + ldexp(frexp(x, &exponent), 2) + fdim(x, y) + rint(x);
  total += sin(x) + cos(x) + tanh(x) + erf(x) + pow(y, x) + powf(y, 2) + fmaf(x, y, one_half) +
           fma(x, x, T(one_half));
  total += select(isnan(x) | isinf(y), one_half, y) + (isfinite(x) ? x : 0) + T(x > y);
  return T(total);
}

template <class T>
__host__ __device__ void everything(const T* x, const T* y, T* out, int n) {
  host::kernel(x, y, T(one_half), out, n);
  out[host::kernel_outputs] = spellings(x[0], y[0]);
}

template <class T>
__global__ void on_device(const T* x, const T* y, T* out, int n) {
  everything(x, y, out, n);
}
template __global__ void on_device(const float*, const float*, float*, int);
template __global__ void on_device(const double*, const double*, double*, int);

template <class In, class Acc>
__host__ __device__ void scaled_dot(const In* x, Acc scale, In* out, int n) {
  *out = In(scale * errbound::dot(errbound::strided(x, n), errbound::strided(x, n), Acc(0)));
}

template <class In>
__global__ void narrow_on_device(const In* x, float scale, In* out, int n) {
  scaled_dot(x, scale, out, n);
}
template __global__ void narrow_on_device(const __half*, float, __half*, int);
template __global__ void narrow_on_device(const __nv_fp8_e4m3*, float, __nv_fp8_e4m3*, int);

/// CUDA's own conversions give the inputs and the result.
template <class In>
bool judges_narrow() {
  const std::vector<In> x{In(0.3F), In(-1.1F), In(0.7F)};
  In result;
  scaled_dot(x.data(), 0.9F, &result, 3);
  const errbound::Tolerance tolerance = errbound::analyze<In>(
      {}, [](auto... args) { scaled_dot(args...); }, errbound::in(x.data(), 3),
      errbound::as<float>(0.9F), errbound::out(&result, 1), 3);
  return check(tolerance, result).verdict == errbound::Verdict::pass &&
         check(tolerance, In(float(result) * 1.5F)).verdict == errbound::Verdict::fail;
}

int main() {
  using errbound::in;
  const std::vector<float> x{0.3F, -1.1F, 0.7F, 2.2F};
  const std::vector<float> y{1.3F, 0.2F, 1.9F, 0.6F};
  std::vector<float> result(host::kernel_outputs + 1);
  everything(x.data(), y.data(), result.data(), 4);

  const auto kernel = [](auto... args) { everything(args...); };
  const errbound::Runs runs =
      errbound::runs<float>({}, kernel, in(x.data(), 4), in(y.data(), 4), errbound::out(8), 4);
  const auto verdict = [&] {
    return errbound::verify<float>({}, kernel, in(x.data(), 4), in(y.data(), 4),
                                   errbound::out(result.data(), result.size()), 4)
        .verdict;
  };
  const bool passes = verdict() == errbound::Verdict::pass && check(runs.tolerance, result);
  result.back() *= 1.001F;
  const bool fails = verdict() == errbound::Verdict::fail;
  // The host may use standard containers, which a device could not.
  const auto mixed = [](auto a, auto b) { return errbound::sum(a) * errbound::dot(a, b); };
  const bool on_host = bool(errbound::verify<float>({}, mixed(x, y), mixed, x, y)) &&
                       mixed(std::span(x), std::span(y)) == mixed(x, y);
  std::printf("%s 1 nvcc: the kernel's own result passes\n", passes ? "ok" : "not ok");
  std::printf("%s 2 nvcc: a wrong result fails\n", fails ? "ok" : "not ok");
  std::printf("%s 3 nvcc: the host sums standard containers\n", on_host ? "ok" : "not ok");
  const bool narrow = judges_narrow<__half>() && judges_narrow<__nv_bfloat16>() &&
                      judges_narrow<__nv_fp8_e4m3>() && judges_narrow<__nv_fp8_e5m2>();
  std::printf("%s 4 nvcc: CUDA's narrow types are judged\n1..4\n", narrow ? "ok" : "not ok");
}
