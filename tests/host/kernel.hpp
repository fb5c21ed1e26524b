#pragma once

// A user's kernel, which every host compiler and nvcc build. truth.cpp has the same formulas.

#include <cstddef>

#include <errbound/number/dot.hpp>
#include <errbound/number/math.hpp>

namespace host {

inline constexpr std::size_t kernel_outputs = 7;
inline constexpr float limit = 4;

/// Needs n >= 4 and positive y.
template <errbound::Real T>
ERRBOUND_HOST_DEVICE void kernel(const T* x, const T* y, T tiny, T* out, int n) {
  using namespace errbound::math;
  T total = 0;
  for (int i = 0; i < n; ++i) total += x[i] * y[i];
  out[0] = total;
  out[1] = errbound::dot(errbound::strided(x, n / 2, 2), errbound::strided(y, n / 2));
  out[2] = errbound::sum(n, [&](int i) { return exp(x[i]); });
  out[3] = select(x[0] < y[0], sqrt(abs(x[0])), 1 - x[0]) / (2 + y[1]);
  out[4] = clamp(max(x[1], -limit) * y[2] + 0.1F, -limit, limit);
  out[5] = fma(log(y[2]), T(select(x[3] > 0, 1, -1)), rsqrt(y[3]));
  out[6] = tiny * y[0];
}

}  // namespace host
