#include "bulk/softmax/exp.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/softmax/exp.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

#include "bulk/softmax/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

void exponentiate_each(std::span<detail::DoubleDouble> values, bool for_f64) {
  for (detail::DoubleDouble& value : values) {
    const Pair x{all(value.high), all(value.low)};
    const Pair result = for_f64 ? scaled_exp<true>(x) : scaled_exp<false>(x);
    value = {hn::GetLane(result.high), hn::GetLane(result.low)};
  }
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::softmax {

HWY_EXPORT(exponentiate_each);

void exponentiate(std::span<detail::DoubleDouble> values, bool for_f64) {
  HWY_DYNAMIC_DISPATCH(exponentiate_each)(values, for_f64);
}

}  // namespace errbound::bulk::softmax
#endif
