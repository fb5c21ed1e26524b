// Vectors of doubles that read as formulas, and exact sums and products of them (Knuth's and
// Dekker's; see Joldes, Muller and Popescu, ACM TOMS 44, 2017).
//
// A source includes one `-inl` header, once for each of Highway's targets. Each of them includes
// only one other, so none needs a guard.

#include <hwy/highway.h>

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <span>

#include "tensor/block.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::tuned::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

using Tag = hn::CappedTag<double, most_lanes>;
inline constexpr Tag tag;
inline constexpr hn::RebindToSigned<Tag> bits_tag;
inline constexpr hn::Rebind<float, Tag> floats_tag;
inline constexpr std::size_t lanes = hn::MaxLanes(tag);

struct Lanes {
  Lanes() = default;
  HWY_INLINE Lanes(hn::Vec<Tag> given) : raw(given) {}
  HWY_INLINE Lanes(double x) : raw(hn::Set(tag, x)) {}
  hn::Vec<Tag> raw;
};

struct Mask {
  hn::Mask<Tag> raw;
};

HWY_INLINE Lanes load(const double* from) { return hn::LoadU(tag, from); }
HWY_INLINE Lanes load(const float* from) { return hn::PromoteTo(tag, hn::LoadU(floats_tag, from)); }
HWY_INLINE void store(Lanes x, double* to) { hn::StoreU(x.raw, tag, to); }
HWY_INLINE void store(Lanes x, float* to) {
  hn::StoreU(hn::DemoteTo(floats_tag, x.raw), floats_tag, to);
}

HWY_INLINE Lanes operator+(Lanes a, Lanes b) { return hn::Add(a.raw, b.raw); }
HWY_INLINE Lanes operator-(Lanes a, Lanes b) { return hn::Sub(a.raw, b.raw); }
HWY_INLINE Lanes operator*(Lanes a, Lanes b) { return hn::Mul(a.raw, b.raw); }
HWY_INLINE Lanes operator/(Lanes a, Lanes b) { return hn::Div(a.raw, b.raw); }
HWY_INLINE Lanes operator-(Lanes x) { return hn::Neg(x.raw); }
HWY_INLINE void operator+=(Lanes& a, Lanes b) { a = a + b; }
/// Of the bits.
HWY_INLINE Lanes operator|(Lanes a, Lanes b) { return hn::Or(a.raw, b.raw); }

HWY_INLINE Mask operator<(Lanes a, Lanes b) { return {hn::Lt(a.raw, b.raw)}; }
HWY_INLINE Mask operator<=(Lanes a, Lanes b) { return {hn::Le(a.raw, b.raw)}; }
HWY_INLINE Mask operator>(Lanes a, Lanes b) { return b < a; }
HWY_INLINE Mask operator>=(Lanes a, Lanes b) { return b <= a; }
HWY_INLINE Mask operator==(Lanes a, Lanes b) { return {hn::Eq(a.raw, b.raw)}; }
HWY_INLINE Mask operator!(Mask a) { return {hn::Not(a.raw)}; }
HWY_INLINE Mask operator&&(Mask a, Mask b) { return {hn::And(a.raw, b.raw)}; }
HWY_INLINE Mask operator||(Mask a, Mask b) { return {hn::Or(a.raw, b.raw)}; }
HWY_INLINE Mask all_lanes(bool value) { return {hn::FirstN(tag, value ? lanes : 0)}; }
/// The lanes from `i` on that are below `count`.
HWY_INLINE Mask before(std::size_t count, std::size_t i) {
  return {hn::FirstN(tag, std::min(count - i, lanes))};
}
HWY_INLINE bool any(Mask mask) { return !hn::AllFalse(tag, mask.raw); }
HWY_INLINE Mask has_bits(Lanes x) {
  return !Mask{hn::RebindMask(tag, hn::Eq(hn::BitCast(bits_tag, x.raw), hn::Zero(bits_tag)))};
}

HWY_INLINE Lanes where(Mask mask, Lanes a, Lanes b) {
  return hn::IfThenElse(mask.raw, a.raw, b.raw);
}
/// Or 0.
HWY_INLINE Lanes where(Mask mask, Lanes x) { return hn::IfThenElseZero(mask.raw, x.raw); }
/// With a NaN, either operand.
HWY_INLINE Lanes min(Lanes a, Lanes b) { return hn::Min(a.raw, b.raw); }
HWY_INLINE Lanes max(Lanes a, Lanes b) { return hn::Max(a.raw, b.raw); }
HWY_INLINE Lanes abs(Lanes x) { return hn::Abs(x.raw); }
HWY_INLINE Lanes sqrt(Lanes x) { return hn::Sqrt(x.raw); }
HWY_INLINE Lanes rint(Lanes x) { return hn::Round(x.raw); }
HWY_INLINE Lanes ceil(Lanes x) { return hn::Ceil(x.raw); }
HWY_INLINE Lanes copysign(Lanes size, Lanes sign) { return hn::CopySign(size.raw, sign.raw); }
/// Fused where that is quick.
HWY_INLINE Lanes mul_add(Lanes a, Lanes b, Lanes c) { return hn::MulAdd(a.raw, b.raw, c.raw); }

HWY_INLINE std::array<double, lanes> each_of(Lanes x) {
  std::array<double, lanes> all{};
  store(x, all.data());
  return all;
}
HWY_INLINE double total_of(Lanes x) { return hn::GetLane(hn::SumOfLanes(tag, x.raw)); }
HWY_INLINE double largest_of(Lanes x) { return hn::GetLane(hn::MaxOfLanes(tag, x.raw)); }
HWY_INLINE double least_of(Lanes x) { return hn::GetLane(hn::MinOfLanes(tag, x.raw)); }
HWY_INLINE std::uint64_t bits_of_all(Lanes x) {
  std::uint64_t bits = 0;
  for (const double own : each_of(x)) bits |= std::bit_cast<std::uint64_t>(own);
  return bits;
}

/// Calls `visit` with the index of each element from `i` on that is in the mask and below `count`.
template <std::invocable<std::size_t> Visit>
HWY_INLINE void for_each_in(Mask mask, std::size_t i, std::size_t count, const Visit& visit) {
  if (HWY_LIKELY(!any(mask))) return;
  const std::array<double, lanes> is_set = each_of(where(mask, 1));
  for (std::size_t j = 0; j < lanes && i + j < count; ++j) {
    if (is_set[j] != 0) visit(i + j);
  }
}

/// Calls `visit` with each vector of the values. Zeros follow the last.
template <std::invocable<Lanes> Visit>
HWY_INLINE void for_lanes(std::span<const double> values, const Visit& visit) {
  std::size_t i = 0;
  for (; i + lanes <= values.size(); i += lanes) visit(load(&values[i]));
  if (i < values.size()) visit(where(before(values.size(), i), load(&values[i])));
}

/// Always fused.
HWY_INLINE Lanes fma(Lanes a, Lanes b, Lanes c) {
#if HWY_NATIVE_FMA
  return mul_add(a, b, c);
#else
  std::array<double, lanes> all = each_of(a);
  for (std::size_t j = 0; j < lanes; ++j) all[j] = std::fma(all[j], each_of(b)[j], each_of(c)[j]);
  return load(all.data());
#endif
}

HWY_INLINE Lanes plus_bits(Lanes x, hn::Vec<decltype(bits_tag)> bits) {
  return hn::BitCast(tag, hn::Add(hn::BitCast(bits_tag, x.raw), bits));
}

/// The largest power of two not above |x|, or 0 for a subnormal double.
HWY_INLINE Lanes binade(Lanes x) { return hn::And(x.raw, hn::Set(tag, infinity)); }

/// Of a power of two from 2^-1022 to 2^1022.
HWY_INLINE Lanes inverse_of_power(Lanes x) {
  return plus_bits(0x1p1023, hn::Sub(hn::Zero(bits_tag), hn::BitCast(bits_tag, x.raw)));
}

/// The largest power of two of which x is a multiple; infinite for 0.
HWY_INLINE Lanes step_of(Lanes x) {
  const Lanes size = abs(x);
  const Lanes cleared = hn::And(size.raw, plus_bits(size, hn::Set(bits_tag, -1)).raw);
  return where(size == 0, infinity, where(size == binade(size), size, size - cleared));
}

/// The real sum of two doubles.
struct Pair {
  Lanes high;
  Lanes low;
};

HWY_INLINE Pair exact_sum(Lanes a, Lanes b) {
  const Lanes high = a + b;
  const Lanes from_b = high - a;
  return {high, (a - (high - from_b)) + (b - from_b)};
}

/// For |large| >= |small|.
HWY_INLINE Pair exact_ordered_sum(Lanes large, Lanes small) {
  const Lanes high = large + small;
  return {high, small - (high - large)};
}

/// Exact for products above 2^-960.
HWY_INLINE Pair exact_product(Lanes a, Lanes b) {
  const Lanes high = a * b;
  return {high, fma(a, b, -high)};
}

// Each of these errs by less than 2^-102 of its operands' sizes, or of their product or quotient.
HWY_INLINE Pair operator-(Pair x) { return {-x.high, -x.low}; }
HWY_INLINE Pair operator+(Pair a, Pair b) {
  const Pair highs = exact_sum(a.high, b.high);
  return exact_sum(highs.high, highs.low + (a.low + b.low));
}
HWY_INLINE Pair operator*(Pair a, Pair b) {
  const Pair highs = exact_product(a.high, b.high);
  return exact_ordered_sum(highs.high, highs.low + mul_add(a.high, b.low, a.low * b.high));
}
HWY_INLINE Pair operator/(Pair a, Pair b) {
  const Lanes high = a.high / b.high;
  return exact_ordered_sum(high, (fma(-high, b.high, a.high) + (a.low - high * b.low)) / b.high);
}

/// The least double that is not below a rounded result, where `low` has the sign of the rest.
HWY_INLINE Lanes double_up(Pair x) {
  const Lanes away = std::bit_cast<double>(std::int64_t{1});
  const Lanes step = where(x.high > 0, away, std::bit_cast<double>(std::int64_t{-1}));
  return plus_bits(x.high, hn::BitCast(bits_tag, where(x.low > 0, step).raw));
}

HWY_INLINE Lanes sum_up(Lanes a, Lanes b) { return double_up(exact_sum(a, b)); }
HWY_INLINE Lanes sum_down(Lanes a, Lanes b) { return -sum_up(-a, -b); }
/// Short of underflow, as is the next. The divisor is positive.
HWY_INLINE Lanes product_up(Lanes a, Lanes b) { return double_up(exact_product(a, b)); }
HWY_INLINE Lanes quotient_up(Lanes a, Lanes b) {
  const Lanes high = a / b;
  return double_up({high, fma(-high, b, a)});
}

/// Claim: it is at least the real value of a formula of sums and products of sizes, which the host
/// has evaluated as x with up to 30 roundings on any path, short of underflow.
inline constexpr double padding = 1 + 0x1p-48;
HWY_INLINE Lanes padded(Lanes x) { return x * padding; }

}  // namespace errbound::detail::tuned::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();
