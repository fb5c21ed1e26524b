#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/alternatives.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/softmax.hpp>
#include <errbound/number/sum.hpp>

namespace errbound::detail {

/// (x - mean) / sqrt(variance + eps) gamma + beta, with the variance taken in a second pass.
/// gamma and beta may be empty. The declared order is that of both sums.
template <Real T>
std::vector<T> normalised_row(std::span<const T> x, const T& eps, std::span<const T> gamma,
                              std::span<const T> beta, bool subtracts_mean,
                              kernels::Passes /*passes*/) {
  using namespace math;
  if ((!gamma.empty() && gamma.size() != x.size()) || (!beta.empty() && beta.size() != x.size())) {
    throw Error("layernorm: gamma and beta must be as long as x");
  }
  const auto size = static_cast<T>(x.size());
  const T mean = subtracts_mean ? errbound::sum(x) / size : T(0);
  std::vector<T> centred;
  for (const T& value : x) centred.push_back(value - mean);
  const T squares = errbound::sum(x.size(), [&](std::size_t i) { return centred[i] * centred[i]; });
  const T deviation = sqrt(squares / size + eps);
  const T reciprocal = rsqrt(squares / size + eps);
  const auto normalised = [&](const T& y) { return either(y / deviation, y * reciprocal); };
  std::vector<T> result;
  for (std::size_t i = 0; i < x.size(); ++i) {
    T y = normalised(centred[i]);
    if (!gamma.empty()) {
      y = either(y * gamma[i],
                 either(normalised(centred[i] * gamma[i]), centred[i] * normalised(gamma[i])));
    }
    result.push_back(beta.empty() ? y : y + beta[i]);
  }
  return result;
}

}  // namespace errbound::detail
