#pragma once

#include <vector>

#include <errbound/arithmetic/profile.hpp>

namespace errbound {

/// `simd`, with the limits of Eigen 3.4's own functions of floats and doubles on x86-64.
/// docs/reference/eigen.md has the measurements.
inline Profile eigen_profile() {
  Profile result = profile("simd");
  result.name = "eigen";
  result.summary = "simd, with Eigen 3.4's own vector functions";
  for (const Format format : {Format::f32, Format::f64}) {
    const auto set = [&](Operation operation, const std::vector<Limit>& limits) {
      result[format][operation] = {Accuracy::Kind::from_exact, limits, false,
                                   Accuracy::Evidence::measured,
                                   "Eigen 3.4.0 with SSE2 and AVX2, plus a margin"};
    };
    const double smallest = info(format).smallest_normal;
    // An estimate and Newton's method, which gives NaN after an overflow.
    set(Operation::sqrt, {{.ulps = 6, .to = info(format).largest}});
    set(Operation::rsqrt, {{.ulps = 6}});
    // It stops falling at a subnormal value.
    set(Operation::exp, {{.ulps = 4.5, .absolute = smallest}});
    // A subnormal argument is read as the smallest normal one.
    for (const Operation logarithm : {Operation::log, Operation::log2}) {
      set(logarithm, {{.ulps = 4.5, .from = smallest}});
    }
    set(Operation::tanh, {{.ulps = 8}});
    // pow was seen to err by more as the exponent grows, and erf is unmeasured.
    set(Operation::pow, {});
    set(Operation::erf, {});
  }
  return result;
}

}  // namespace errbound
