// The way through a narrower memory, in a proof.

#include <utility>

#include "tensor/sweep/bound_steps.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/bound_store.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/balls-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

/// The ball keeps the unrounded values too, since a device may leave the conversion out.
template <bool Wide>
Seen store_in(Allowances allowed, Slice<double> slice) {
  Lattice memory = *allowed.memory;
  Mask is_in_range = hn::FirstN(doubles, lanes);
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += lanes) {
    Ball x = load<Wide>(slice.to + i, slice.stride);
    Ball kept = with_signs(rounded_to(allowed, memory, flushed(memory, x)), signs_of(x));
    const Mask computed = is_computed(kinds_at<double>(slice.kinds + i));
    is_in_range =
        hn::And(is_in_range, hn::IfThenElseZero(computed, size_of(kept)) <= all(memory.largest));
    store<Wide>(choose(computed, kept, x), slice.to + i, slice.stride);
  }
  return {.may_leave_scope = !hn::AllTrue(doubles, is_in_range)};
}

}  // namespace

Seen store_step(const Allowances& allowed, const Slice<double>& slice) {
  return allowed.is_wide ? store_in<true>(allowed, slice) : store_in<false>(allowed, slice);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(store_step);

Seen bound_store(const Allowances& allowed, const Slice<double>& slice) {
  return HWY_DYNAMIC_DISPATCH(store_step)(allowed, slice);
}

}  // namespace errbound::detail::sweep
#endif
