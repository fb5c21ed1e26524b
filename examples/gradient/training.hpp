#pragma once

// Gradient descent with a fixed step, on the scalar, SIMD and OpenCL gradients. Its errors cancel
// from step to step, so one proven bound holds all three after a thousand steps.

#include <cmath>
#include <concepts>
#include <cstddef>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/train.hpp>

#include "common/example.hpp"
#include "gradient/opencl.hpp"
#include "gradient/simd.hpp"

namespace examples::gradient {

inline constexpr int training_steps = 1000;
inline constexpr float training_rate = 0.5f;

inline std::vector<float> scalar(const Problem& problem) {
  return errbound::kernels::gradient<float>(problem.x, problem.y, problem.w, problem.lambda,
                                            errbound::kernels::Shift::by_maximum);
}

/// Each feature with mean 0 and variance 1, and a column of ones for the bias; at zero weights.
inline Problem standardised(const Problem& raw) {
  Problem problem = raw;
  problem.features = raw.features + 1;
  problem.x.assign(raw.samples * problem.features, 1);
  problem.w.assign(raw.classes * problem.features, 0);
  problem.lambda = 1.0f / 16;
  const auto samples = static_cast<double>(raw.samples);
  for (std::size_t j = 0; j < raw.features; ++j) {
    const auto column = errbound::strided(&raw.x[j], raw.samples, raw.features);
    double mean = 0;
    double variance = 0;
    for (const double value : column) mean += value / samples;
    for (const double value : column) variance += (value - mean) * (value - mean) / samples;
    for (std::size_t i = 0; i < raw.samples; ++i) {
      problem.x[i * problem.features + j] =
          static_cast<float>((column[i] - mean) / std::sqrt(variance));
    }
  }
  return problem;
}

template <std::invocable<const Problem&> Gradient>
std::vector<float> trained(Problem problem, const Gradient& gradient_at) {
  for (int step = 0; step < training_steps; ++step) {
    const std::vector<float> slope = gradient_at(problem);
    for (std::size_t i = 0; i < slope.size(); ++i) problem.w[i] -= training_rate * slope[i];
  }
  return problem.w;
}

inline void verify_training(Context& context, const Problem& problem) {
  const auto step = [&](auto w, auto x, auto lambda, auto rate) {
    return errbound::kernels::train_step(w, x, problem.y, lambda, rate,
                                         errbound::kernels::Shift::by_maximum);
  };
  errbound::Tolerance tolerance =
      errbound::iterate<float>(errbound::profile(), step, problem.w, training_steps, problem.x,
                               problem.lambda, training_rate);
  tolerance.outputs[0].shape = {problem.classes, problem.features};
  const auto report = [&](const auto& gradient_at) {
    return check(tolerance, trained(problem, gradient_at));
  };

  Reporter& reporter = context.reporter;
  reporter.begin("train, 1000 steps on the standardised iris data");
  reporter.expect_pass("scalar", report(scalar));
  reporter.expect_pass("SIMD",
                       report([](const Problem& at) { return simd(at, at.samples).gradient; }));
  reporter.expect_pass("OpenCL", report([&](const Problem& at) {
                         return opencl(context.opencl, at, at.samples).gradient;
                       }));
  reporter.expect_fail("SIMD, planted bug: the last sample lost",
                       report([](const Problem& at) { return simd(at, at.samples - 1).gradient; }));
}

}  // namespace examples::gradient
