#include "dot/simd.hpp"

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "dot/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace examples::dot::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

SimdResult multiply_and_add(std::span<const float> a, std::span<const float> b) {
  const hn::ScalableTag<float> d;
  const std::size_t lanes = hn::Lanes(d);
  // Four independent vectors hide the latency of the multiply-add.
  auto sum0 = hn::Zero(d);
  auto sum1 = hn::Zero(d);
  auto sum2 = hn::Zero(d);
  auto sum3 = hn::Zero(d);
  std::size_t i = 0;
  for (; i + 4 * lanes <= a.size(); i += 4 * lanes) {
    const float* x = &a[i];
    const float* y = &b[i];
    sum0 = hn::MulAdd(hn::LoadU(d, x), hn::LoadU(d, y), sum0);
    sum1 = hn::MulAdd(hn::LoadU(d, x + lanes), hn::LoadU(d, y + lanes), sum1);
    sum2 = hn::MulAdd(hn::LoadU(d, x + 2 * lanes), hn::LoadU(d, y + 2 * lanes), sum2);
    sum3 = hn::MulAdd(hn::LoadU(d, x + 3 * lanes), hn::LoadU(d, y + 3 * lanes), sum3);
  }
  float sum = hn::GetLane(hn::SumOfLanes(d, hn::Add(hn::Add(sum0, sum1), hn::Add(sum2, sum3))));
  for (; i < a.size(); ++i) sum += a[i] * b[i];
  return {sum, 4 * lanes, hwy::TargetName(HWY_TARGET)};
}

}  // namespace examples::dot::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace examples::dot {

HWY_EXPORT(multiply_and_add);

SimdResult simd(std::span<const float> a, std::span<const float> b) {
  return HWY_DYNAMIC_DISPATCH(multiply_and_add)(a, b);
}

}  // namespace examples::dot
#endif
