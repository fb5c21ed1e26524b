#pragma once

// A row of a norm, by any algorithm of its family. docs/proofs/families.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <span>
#include <utility>
#include <vector>

#include <errbound/error.hpp>
#include <errbound/number/softmax.hpp>

namespace errbound::detail {

/// Where Welford's updates and their merges may bring a row's moments.
struct Moments {
  Ends mean;
  Ends variance;
};
ERRBOUND_API Moments moments_of(Target target, std::span<const Bound> values, Order order);

/// The typical error that the last merges give the mean, and the deviation. The updates err as a
/// sum does, unless they are a few gaps or the row has a trend. Then a run in f32 tells.
template <std::invocable<std::size_t> At>
double moment_noise(double epsilon, double mean, double variance, std::size_t n, const At& at) {
  const double gap = epsilon * std::hypot(mean, std::sqrt(variance));
  const double span = std::max(std::pow(n, 1.5) * gap, std::fabs(at(n - 1) - at(0)) / 3);
  if (epsilon != 0x1p-23 || !(span * span > variance)) return gap / 2;
  float run = 0;
  for (std::size_t i = 0; i < n; ++i) run += (float(at(i)) - run) / float(i + 1);
  return std::hypot(gap, run - mean) / 2;
}

/// Adds Welford's algorithms to the moments that two passes give.
template <Real T>
void cover_welford(std::span<const T> x, T& mean, T& variance) {
  if constexpr (BoundedType<T>) {
    // After an infinity, every algorithm gives NaN.
    if (const Bound own = variance.bound(); Bits(own.lo).rank() > Bits(own.hi).rank()) return;
    std::vector<Bound> bounds;
    for (const T& value : x) bounds.push_back(value.bound());
    const Moments moments = moments_of(Access::target<T>(), bounds, ambient_order<T>());
    mean = either(mean, either(T(moments.mean.lo), T(moments.mean.hi)));
    variance = either(variance, either(T(moments.variance.lo), T(moments.variance.hi)));
  } else if constexpr (SampledType<T>) {
    const SavedEnvironment flags;  // Or the kernel would seem to compute in plain floats.
    const double centre = mean.bound().reference;
    const double square = variance.bound().reference;
    const double noise = moment_noise(epsilon_of(Access::target<T>()), centre, square, x.size(),
                                      [x](std::size_t i) { return x[i].bound().reference; });
    mean = disturbed(mean, noise, centre + square);
    variance = disturbed(variance, noise * std::sqrt(square), centre - 2 * square);
  }
}

/// The mean and the variance, or 0 and the mean square.
template <Real T>
std::pair<T, T> moments_of_row(std::span<const T> x, bool subtracts_mean, bool covers_welford) {
  const auto size = static_cast<T>(x.size());
  T mean = subtracts_mean ? errbound::sum(x) / size : T(0);
  T variance = errbound::sum(x.size(),
                             [&](std::size_t i) {
                               const T centred = completed(x[i] - mean);
                               return centred * centred;
                             }) /
               size;
  if (covers_welford) cover_welford(x, mean, variance);
  return {mean, variance};
}

template <RangedType T>
std::pair<T, T> moments_of_row(const RangedRow<T>& x, bool subtracts_mean, bool covers_welford) {
  return moments_of(x, T(0), subtracts_mean, covers_welford);
}

/// The mean, or 0, and eps more than the mean square about it.
template <Real T>
std::pair<T, T> moments_of(std::span<const T> x, const T& eps, bool subtracts_mean,
                           bool covers_welford) {
  const auto [mean, variance] = moments_of_row(x, subtracts_mean, covers_welford);
  return {mean, variance + eps};
}

/// (x - mean) / sqrt(variance + eps) gamma + beta, or the same with a mean of 0. gamma and beta may
/// be empty. The declared order is that of both sums. The row is a span, or else a RangedRow.
template <Real T, class Values>
std::vector<T> normalised_row(const Values& row, const T& eps, std::span<const T> gamma,
                              std::span<const T> beta, bool subtracts_mean,
                              kernels::Passes passes) {
  using namespace math;
  const std::span<const T> x = values_in(row);
  if ((!gamma.empty() && gamma.size() != x.size()) || (!beta.empty() && beta.size() != x.size())) {
    throw Error("a norm's gamma and beta must be as long as x");
  }
  if (x.empty()) return {};
  const bool folds = subtracts_mean && is_any_algorithm<T>(passes);
  const auto [mean, spread] = moments_of(row, eps, subtracts_mean, folds);
  const T deviation = sqrt(spread);
  const T reciprocal = rsqrt(spread);
  const auto normalised = [&](const T& y) { return equivalent(y / deviation, y * reciprocal); };
  // Claim: in x a - mean a + beta, x and the mean each meet a product, and each term may meet an
  // addition before they cancel. Those are roundings at the scale of a.
  const auto folded = [&](const T& y) { return folds ? loosened(y, beta.empty() ? 1 : 2) : y; };
  const auto underflowing = [&](const T& y) { return folds ? loosened(y, 0, 3) : y; };
  const T subtracted = folded(mean);
  std::vector<T> result;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const T centred = folded(x[i]) - subtracted;
    T y = underflowing(normalised(centred));
    if constexpr (RangedType<T>) y = row.within_root_of_size(y, eps);
    if (!gamma.empty()) {
      y = underflowing(equivalent(y * gamma[i], equivalent(normalised(centred * gamma[i]),
                                                           centred * normalised(gamma[i]))));
    }
    if (!beta.empty()) y += folds ? loosened(beta[i], 1) : beta[i];
    if constexpr (BoundedType<T>) {
      const T factor = gamma.empty() ? reciprocal : reciprocal * max(abs(gamma[i]), T(1));
      const T terms = (abs(x[i]) + abs(mean)) * factor + (beta.empty() ? T(0) : abs(beta[i]));
      if (folds) y = unless_overflowed(y, terms);
    }
    result.push_back(y);
  }
  return result;
}

}  // namespace errbound::detail
