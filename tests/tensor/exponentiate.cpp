#include "tensor/exponentiate.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/exponentiate.cpp"
#include <hwy/foreach_target.h>

#include "tensor/exp-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

DoubleDouble exponentiate_one(DoubleDouble x, bool for_f64) {
  const Pair result = for_f64 ? exp_of<true>({x.high, x.low}) : exp_of<false>({x.high, x.low});
  return {largest_of(result.high), largest_of(result.low)};
}

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::tuned {
HWY_EXPORT(exponentiate_one);
}

errbound::detail::DoubleDouble errbound::test::exponentiate(detail::DoubleDouble x, bool for_f64) {
  using namespace detail::tuned;
  return HWY_DYNAMIC_DISPATCH(exponentiate_one)(x, for_f64);
}
#endif
