#pragma once

// One element of a result against its bound. Whether it is outside depends on bits alone; the
// floating-point arithmetic here only measures.

#include <algorithm>
#include <cmath>

#include <errbound/arithmetic/format.hpp>
#include <errbound/verify/bits.hpp>
#include <errbound/verify/printed.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// An element of a result, which is some value in [lo, hi].
struct Observed {
  template <StorageType F>
  explicit Observed(const F& stored) : value(stored), lo(value), hi(value) {}
  explicit Observed(Bits stored) : value(stored), lo(stored), hi(stored) {}
  explicit Observed(const Printed& printed)
      : value(printed.value), lo(printed.lo), hi(printed.hi) {}

  Bits value;
  Bits lo;
  Bits hi;
};

ERRBOUND_LEAN inline bool is_outside(const Observed& got, const Bound& bound) {
  if (got.value.is_nan()) return !bound.may_be_nan;
  return std::max(got.lo.rank(), Bits(bound.lo).rank()) >
         std::min(got.hi.rank(), Bits(bound.hi).rank());
}

/// Among the values that the element may have.
inline Bits nearest_to(const Observed& got, Bits value) {
  return Bits::from_rank(std::max(got.lo.rank(), std::min(value.rank(), got.hi.rank())));
}

/// The least error that the element may have, over the half-width. A bound may reach less far on
/// one side, so for an element outside, that side's reach counts.
inline Bits share_used(const Observed& got, const Bound& bound, bool is_beyond, Bits width) {
  const Bits reference(bound.reference);
  // Which side it is on cannot be predicted, so that is no branch.
  const Bits nearest = nearest_to(got, reference);
  const bool above = nearest.rank() > reference.rank();
  const Bits end(above ? bound.hi : bound.lo);
  if (nearest.rank() == reference.rank() || !nearest.is_finite() || !reference.is_finite() ||
      !end.is_finite() || end.rank() == reference.rank()) {
    return is_beyond ? Bits::infinity() : Bits(0.0);
  }
  const double error = std::fabs(nearest.value() - bound.reference);
  const bool by_side = is_beyond || !width.is_finite() || width.rank() == 0;
  const Bits share(error / (by_side ? std::fabs(end.value() - bound.reference) : width.value()));
  if (share.is_finite() && share.rank() >= 0) return share;
  return is_beyond ? Bits::infinity() : Bits(1.0);
}

inline Bits share_used(const Observed& got, const Bound& bound, bool is_beyond) {
  return share_used(got, bound, is_beyond, reach_of(bound));
}

/// Two NaNs, or two equal infinities, are 0 apart.
inline Bits distance(Bits a, Bits b) {
  if (a.is_nan() || b.is_nan()) return a.is_nan() && b.is_nan() ? Bits(0.0) : Bits::infinity();
  if (a.rank() == b.rank()) return Bits(0.0);
  return a.is_finite() && b.is_finite() ? Bits(std::fabs(a.value() - b.value())) : Bits::infinity();
}

/// The least that the element may have.
ERRBOUND_LEAN inline Bits distance(const Observed& got, Bits value) {
  return distance(got.value.is_nan() || value.is_nan() ? got.value : nearest_to(got, value), value);
}

/// How wrong the element could be without showing: a half-width, plus what printing hides.
inline Bits blind_spot(const Observed& got, Bits width) {
  if (!width.is_finite() || !got.lo.is_finite() || !got.hi.is_finite()) return Bits::infinity();
  return Bits(width.value() + (got.hi.value() - got.lo.value()) / 2);
}

}  // namespace errbound::detail
