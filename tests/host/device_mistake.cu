// This must not compile: a device cannot call std::span's members unless a flag allows it.

#include <span>

#include <errbound/number/dot.hpp>

__global__ void square(std::span<const float> x, float* result) { *result = errbound::dot(x, x); }
