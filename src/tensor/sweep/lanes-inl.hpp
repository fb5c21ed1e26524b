// What the steps need of vectors. Highway includes this once for each target.
// Structs of vectors are never `const` locals, which GCC 12 would keep in memory.

#if defined(ERRBOUND_SWEEP_LANES) == defined(HWY_TARGET_TOGGLE)
#ifdef ERRBOUND_SWEEP_LANES
#undef ERRBOUND_SWEEP_LANES
#else
#define ERRBOUND_SWEEP_LANES
#endif

#include <array>
#include <cstdint>
#include <cstring>
#include <limits>

#include <hwy/highway.h>

#include "tensor/sweep/layout.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {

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

/// Whether a vector's cells are all of the kind `computed` itself. It needs no vector unit.
template <std::floating_point T>
HWY_INLINE bool are_all_computed(const std::uint8_t* kinds) {
  static constexpr auto computed = [] {
    std::array<std::uint8_t, hn::MaxLanes(Tag<T>())> bytes{};
    bytes.fill(kind::computed);
    return bytes;
  }();
  return std::memcmp(kinds, computed.data(), computed.size()) == 0;
}

/// Cells that are not computed get any entry.
template <std::floating_point T>
HWY_INLINE Vector<T> looked_up(const ByKind<T>& table, const std::uint8_t* kinds) {
  const Tag<T> tag;
  [[maybe_unused]] const hn::RebindToSigned<Tag<T>> indices;
  [[maybe_unused]] const auto words = hn::PromoteTo(
      hn::Rebind<std::int32_t, Tag<T>>(), hn::LoadU(hn::Rebind<std::uint8_t, Tag<T>>(), kinds));
  if constexpr (hn::MaxLanes(tag) < kind::count) {
    Vector<T> own = kinds_at<T>(kinds);
    Vector<T> found = all(table[kind::computed]);
#pragma GCC unroll 4
    for (std::size_t k = kind::computed + 1; k < kind::count; ++k) {
      found = hn::IfThenElse(own == all(static_cast<T>(k)), all(table[k]), found);
    }
    return found;
  } else if constexpr (sizeof(T) == sizeof(std::int32_t)) {
    return hn::TableLookupLanes(hn::LoadU(tag, table.data()), hn::IndicesFromVec(tag, words));
  } else {
    return hn::TableLookupLanes(hn::LoadU(tag, table.data()),
                                hn::IndicesFromVec(tag, hn::PromoteTo(indices, words)));
  }
}

/// The largest power of two not above |x|, or 0 for a subnormal of the host.
template <std::floating_point T>
HWY_INLINE Vector<T> binades(Vector<T> x) {
  return hn::And(x, all(std::numeric_limits<T>::infinity()));
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
