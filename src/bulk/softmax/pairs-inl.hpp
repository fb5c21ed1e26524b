// Vectors of doubles, and their sums and products without error (Knuth's and Dekker's; see Joldes,
// Muller and Popescu, ACM TOMS 44, 2017). It is included once for each of Highway's targets.

#if defined(ERRBOUND_SOFTMAX_PAIRS) == defined(HWY_TARGET_TOGGLE)
#ifdef ERRBOUND_SOFTMAX_PAIRS
#undef ERRBOUND_SOFTMAX_PAIRS
#else
#define ERRBOUND_SOFTMAX_PAIRS
#endif

#include <hwy/highway.h>

#include <cstddef>
#include <cstdint>

#include "bulk/softmax/row.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::softmax::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, most_lanes>;
using V = hn::Vec<Tag>;
using Mask = hn::Mask<Tag>;
inline constexpr Tag tag;
inline constexpr hn::RebindToUnsigned<Tag> bits_tag;

HWY_INLINE std::size_t lanes() { return hn::Lanes(tag); }
HWY_INLINE V all(double x) { return hn::Set(tag, x); }
HWY_INLINE V load(const double* from) { return hn::LoadU(tag, from); }
HWY_INLINE void store(V x, double* to) { hn::StoreU(x, tag, to); }
HWY_INLINE double total_of(V x) { return hn::GetLane(hn::SumOfLanes(tag, x)); }
HWY_INLINE double largest_of(V x) { return hn::GetLane(hn::MaxOfLanes(tag, x)); }

/// The real sum of two doubles.
struct Pair {
  V high;
  V low;

  HWY_INLINE Pair operator-() const { return {hn::Neg(high), hn::Neg(low)}; }
};

HWY_INLINE Pair exact_sum(V a, V b) {
  const V high = a + b;
  const V from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

/// For |large| >= |small|.
HWY_INLINE Pair exact_ordered_sum(V large, V small) {
  const V high = large + small;
  return {high, small - (high - large)};
}

/// Exact short of underflow, for factors below 2^995.
HWY_INLINE Pair exact_product(V a, V b) {
  const V high = a * b;
#if HWY_NATIVE_FMA
  return {high, hn::MulSub(a, b, high)};
#else
  const V a_spread = a * all(0x1p27 + 1);
  const V b_spread = b * all(0x1p27 + 1);
  const V a_high = a_spread - (a_spread - a);
  const V b_high = b_spread - (b_spread - b);
  const V a_low = a - a_high;
  const V b_low = b - b_high;
  return {high, a_high * b_high - high + a_high * b_low + a_low * b_high + a_low * b_low};
#endif
}

/// The least double that is not below x.
///
/// Claim: adding (2^-53 + 2^-105) |s| to s gives the next double, if |s| >= 2^-969 (Rump,
/// Zimmermann, Boldo and Melquiond, BIT 49, 2009).
HWY_INLINE V double_up(Pair rounded) {
  const V step = hn::IfThenElseZero(rounded.low > all(0), all(0x1p-53 + 0x1p-105));
  return hn::MulAdd(hn::Abs(rounded.high), step, rounded.high);
}

/// The gap of a format at x.
HWY_INLINE V gap_at(const Grid& grid, V x) {
  const V binade = hn::And(x, all(detail::infinity));
  return hn::Max(binade * all(grid.epsilon), all(grid.smallest_subnormal));
}

/// The least multiple of `gap` that is not below x. The gap is a normal power of two.
HWY_INLINE V multiple_up(V x, V gap) {
  const auto inverse = hn::Set(bits_tag, std::uint64_t{2046} << 52) - hn::BitCast(bits_tag, gap);
  return hn::Ceil(x * hn::BitCast(tag, inverse)) * gap;
}

}  // namespace errbound::bulk::softmax::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif
