// What the steps need of vectors. Highway includes this once for each target.

#if defined(ERRBOUND_GRIDS_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef ERRBOUND_GRIDS_LANES
#undef ERRBOUND_GRIDS_LANES
#else
#define ERRBOUND_GRIDS_LANES
#endif

#include <cstdint>
#include <limits>

#include <hwy/highway.h>

#include "bulk/grids/layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::grids::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <std::floating_point T>
using Tag = hn::CappedTag<T, cell_group>;
template <std::floating_point T>
using Vector = hn::Vec<Tag<T>>;

template <std::floating_point T>
HWY_INLINE Vector<T> all(T x) {
  return hn::Set(Tag<T>(), x);
}

template <std::floating_point T>
HWY_INLINE Vector<T> kinds_at(const std::uint8_t* kinds) {
  const hn::Rebind<std::int32_t, Tag<T>> whole;
  const auto numbers = hn::PromoteTo(whole, hn::LoadU(hn::Rebind<std::uint8_t, Tag<T>>(), kinds));
  if constexpr (sizeof(T) == sizeof(std::int32_t)) {
    return hn::ConvertTo(Tag<T>(), numbers);
  } else {
    return hn::PromoteTo(Tag<T>(), numbers);
  }
}

/// The largest power of two not above |x|, or 0 for a subnormal of the host.
template <std::floating_point T>
HWY_INLINE Vector<T> binades(Vector<T> x) {
  return hn::And(x, all(std::numeric_limits<T>::infinity()));
}

}  // namespace errbound::bulk::grids::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
