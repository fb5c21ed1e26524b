#include "gradient/simd.hpp"

#include <concepts>
#include <cstdint>
#include <limits>
#include <utility>

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "gradient/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>
// This must follow foreach_target.h.
#include <hwy/contrib/math/math-inl.h>

HWY_BEFORE_NAMESPACE();
namespace examples::gradient::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
concept FloatTag = std::same_as < hn::TFromD<D>,
float > ;

/// For one vector of samples: the softmax of their scores, less 1 for their own class.
/// The rows of `x` are features and those of `residuals` are classes; each has all the samples.
template <FloatTag D>
void find_residuals(D d, const Problem& problem, const float* x, const std::int32_t* y,
                    float* residuals) {
  const std::size_t row = problem.samples;
  auto largest = hn::Set(d, -std::numeric_limits<float>::infinity());
  for (std::size_t k = 0; k < problem.classes; ++k) {
    auto score = hn::Zero(d);
    for (std::size_t j = 0; j < problem.features; ++j) {
      const auto weight = hn::Set(d, problem.w[k * problem.features + j]);
      score = hn::MulAdd(hn::LoadU(d, x + j * row), weight, score);
    }
    hn::StoreU(score, d, residuals + k * row);
    largest = hn::Max(largest, score);
  }
  auto total = hn::Zero(d);
  for (std::size_t k = 0; k < problem.classes; ++k) {
    const auto odds = hn::Exp(d, hn::Sub(hn::LoadU(d, residuals + k * row), largest));
    hn::StoreU(odds, d, residuals + k * row);
    total = hn::Add(total, odds);
  }
  const hn::RebindToSigned<D> words;
  for (std::size_t k = 0; k < problem.classes; ++k) {
    const auto is_own = hn::Eq(hn::LoadU(words, y), hn::Set(words, static_cast<std::int32_t>(k)));
    const auto truth = hn::IfThenElseZero(hn::RebindMask(d, is_own), hn::Set(d, 1.0f));
    const auto probability = hn::Div(hn::LoadU(d, residuals + k * row), total);
    hn::StoreU(hn::Sub(probability, truth), d, residuals + k * row);
  }
}

/// One vector of accumulators, then a scalar tail.
float sum_products(const float* a, const float* b, std::size_t size) {
  const hn::ScalableTag<float> d;
  auto sums = hn::Zero(d);
  std::size_t i = 0;
  for (; i + hn::Lanes(d) <= size; i += hn::Lanes(d)) {
    sums = hn::MulAdd(hn::LoadU(d, a + i), hn::LoadU(d, b + i), sums);
  }
  float sum = hn::GetLane(hn::SumOfLanes(d, sums));
  for (; i < size; ++i) sum += a[i] * b[i];
  return sum;
}

SimdResult differentiate(const Problem& problem, std::size_t summed) {
  const hn::ScalableTag<float> full;
  const hn::CappedTag<float, 1> single;
  const std::size_t samples = problem.samples;
  const std::size_t features = problem.features;
  // Transposed, so that the lanes of a vector hold consecutive samples.
  std::vector<float> x(problem.x.size());
  for (std::size_t i = 0; i < samples; ++i) {
    for (std::size_t j = 0; j < features; ++j) x[j * samples + i] = problem.x[i * features + j];
  }
  std::vector<float> residuals(problem.classes * samples);
  std::size_t i = 0;
  for (; i + hn::Lanes(full) <= samples; i += hn::Lanes(full)) {
    find_residuals(full, problem, &x[i], &problem.y[i], &residuals[i]);
  }
  for (; i < samples; ++i) find_residuals(single, problem, &x[i], &problem.y[i], &residuals[i]);

  std::vector<float> result(problem.w.size());
  for (std::size_t weight = 0; weight < result.size(); ++weight) {
    const float sum = sum_products(&residuals[weight / features * samples],
                                   &x[weight % features * samples], summed);
    result[weight] = sum / static_cast<float>(samples) + problem.lambda * problem.w[weight];
  }
  return {std::move(result), hn::Lanes(full), hwy::TargetName(HWY_TARGET)};
}

}  // namespace examples::gradient::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace examples::gradient {

HWY_EXPORT(differentiate);

SimdResult simd(const Problem& problem, std::size_t summed) {
  return HWY_DYNAMIC_DISPATCH(differentiate)(problem, summed);
}

}  // namespace examples::gradient
#endif
