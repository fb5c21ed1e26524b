#pragma once

// The scalar and the SIMD build of one L-BFGS trainer gave different weights on the iris data.
// Such a solver amplifies rounding, so no rounding bound can compare the two. What can be proven is
// how far each is from the optimum.

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <fmt/core.h>

#include <errbound/errbound.hpp>
#include <errbound/io/array.hpp>
#include <errbound/kernels/biased_gradient.hpp>

#include "common/example.hpp"
#include "gradient/problem.hpp"

namespace examples::gradient {

inline void certify_reported_weights(Context& context, const Problem& data) {
  using errbound::Verdict;
  // The trainer minimises (cross-entropy summed over the samples + |w|^2 / 2 + |w|_1) / samples,
  // with a free bias for each class. The biases were not reported, so certify finds the best.
  const double penalty = 1 / static_cast<double>(data.samples);
  const errbound::Objective objective{
      .strong_convexity = penalty, .l1 = penalty, .biases = data.classes, .shift_invariant = true};
  const auto gradient = [&](auto parameters, auto x, auto lambda) {
    return errbound::kernels::biased_gradient(x, data.y, parameters, lambda);
  };
  const auto certify = [&](const std::vector<double>& w) {
    return errbound::certify(objective, 1e-4, w, gradient, data.x, penalty);
  };
  const auto read = [&](const std::string& file) {
    return errbound::read_array(context.data / file).rounded_to(errbound::Format::f64);
  };
  const std::vector<double> scalar = read("iris-w-scalar.txt");
  const std::vector<double> simd = read("iris-w-simd.txt");

  Reporter& reporter = context.reporter;
  reporter.begin("gradient, weights that a trainer reported");
  const errbound::Certificate of_scalar = certify(scalar);
  const errbound::Certificate of_simd = certify(simd);
  reporter.expect(Verdict::fail, "the scalar build's weights", of_scalar);
  reporter.expect(Verdict::fail, "the SIMD build's weights", of_simd);
  reporter.expect(Verdict::pass, "the optimum, to 8 decimals", certify(read("iris-w-optimum.txt")));

  double gap = 0;
  for (std::size_t i = 0; i < simd.size(); ++i) gap = std::hypot(gap, scalar[i] - simd[i]);
  reporter.note(fmt::format(
      "  The two builds differ by {:.3f}. Neither has converged, and that allows up to {:.3f}.",
      gap, of_scalar.radius() + of_simd.radius()));
}

}  // namespace examples::gradient
