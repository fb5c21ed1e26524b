#pragma once

// Standard problems for bounds over a range. The formulas and boxes are FPBench's, and the figures
// are FPTaylor's (commit efbbc83, default settings), which also charge the rounding of literals.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <numbers>
#include <span>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

namespace range_problems {

struct Problem {
  std::string_view name;
  double fptaylor;
  std::vector<double> lo;
  std::vector<double> hi;
};

/// Calls `visit(problem, formula)`, where the formula takes a span of any number type.
template <class Visit>
void each_of_fpbench(const Visit& visit) {
  visit(Problem{"doppler1", 9.91e-14, {-100, 20, -30}, {100, 20000, 50}}, [](auto x) {
    const auto s = 331.4 + 0.6 * x[2];
    return -s * x[1] / ((s + x[0]) * (s + x[0]));
  });
  visit(Problem{"rigidBody1", 2.13e-13, {-15, -15, -15}, {15, 15, 15}},
        [](auto x) { return -(x[0] * x[1]) - 2 * x[1] * x[2] - x[0] - x[2]; });
  const std::vector lo{-4.5, 0.4, 3.8};
  const std::vector hi{-0.3, 0.9, 7.8};
  visit(Problem{"turbine1", 1.24e-14, lo, hi}, [](auto x) {
    const auto& [v, w, r] = std::tie(x[0], x[1], x[2]);
    return 3 + 2 / (r * r) - 0.125 * (3 - 2 * v) * (w * w * r * r) / (1 - v) - 4.5;
  });
  visit(Problem{"turbine3", 6.93e-15, lo, hi}, [](auto x) {
    const auto& [v, w, r] = std::tie(x[0], x[1], x[2]);
    return 3 - 2 / (r * r) - 0.125 * (1 + 2 * v) * (w * w * r * r) / (1 - v) - 0.5;
  });
  visit(Problem{"verhulst", 1.79e-16, {0.1}, {0.3}},
        [](auto x) { return 4 * x[0] / (1 + x[0] / 1.11); });
  visit(Problem{"carbonGas", 4.96e-9, {0.1}, {0.5}}, [](auto x) {
    using T = typename decltype(x)::value_type;
    return (3.5e7 + 0.401 * (1000 / x[0]) * (1000 / x[0])) * (x[0] - T(1000) * 42.7e-6) -
           T(1.3806503e-23) * 1000 * 300;
  });
  visit(Problem{"sine", 4.38e-16, {-1.57079632679}, {1.57079632679}}, [](auto all) {
    const auto& x = all[0];
    return x - x * x * x / 6 + x * x * x * x * x / 120 - x * x * x * x * x * x * x / 5040;
  });
  visit(Problem{"sqroot", 4.86e-16, {0}, {1}}, [](auto all) {
    const auto& x = all[0];
    return 1 + 0.5 * x - 0.125 * x * x + 0.0625 * x * x * x - 0.0390625 * x * x * x * x;
  });
  visit(Problem{"kepler0", 5.85e-14, std::vector(6, 4.0), std::vector(6, 6.36)}, [](auto x) {
    const auto& [a, b, c, d, e, f] = std::tie(x[0], x[1], x[2], x[3], x[4], x[5]);
    return b * e + c * f - b * c - e * f + a * (-a + b + c - d + e + f);
  });
}

/// A radix-2 transform of real and imaginary parts in turn.
class Fft {
 public:
  explicit Fft(std::size_t size) : size_(size) {
    for (std::size_t k = 0; k < size / 2; ++k) {
      const double angle =
          -2 * std::numbers::pi * static_cast<double>(k) / static_cast<double>(size);
      twiddles_.emplace_back(std::cos(angle), std::sin(angle));
    }
  }

  template <std::copyable T>
  std::vector<T> operator()(std::span<const T> given) const {
    std::vector<T> x(given.begin(), given.end());
    std::vector<T> y = x;
    for (std::size_t half = size_ / 2; half > 0; half /= 2, x.swap(y)) {
      for (std::size_t i = 0; i < size_ / 2; ++i) {
        const std::size_t group = i / half;
        const T* const a = &x[2 * (i + group * half)];
        const T* const b = a + 2 * half;
        const auto [c, s] = twiddles_[group * half];
        const T re = b[0] * c - b[1] * s;
        const T im = b[0] * s + b[1] * c;
        y[2 * i] = a[0] + re;
        y[2 * i + 1] = a[1] + im;
        y[2 * i + size_] = a[0] - re;
        y[2 * i + size_ + 1] = a[1] - im;
      }
    }
    return x;
  }

 private:
  std::size_t size_;
  std::vector<std::pair<double, double>> twiddles_;
};

/// Yee's scheme in one dimension, with the weights of Satire's benchmark. Each cell takes six
/// operations in a step.
template <std::copyable T>
std::vector<T> fdtd(std::span<const T> electric, std::span<const T> magnetic, int steps) {
  std::vector<T> e(electric.begin(), electric.end());
  std::vector<T> h(magnetic.begin(), magnetic.end());
  for (int step = 0; step < steps; ++step) {
    for (std::size_t i = 1; i < e.size(); ++i) e[i] = e[i] - 0.5 * (h[i] - h[i - 1]);
    for (std::size_t i = 0; i + 1 < h.size(); ++i) h[i] = h[i] - 0.7 * (e[i + 1] - e[i]);
  }
  return h;
}

}  // namespace range_problems
