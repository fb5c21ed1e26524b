#include "bulk/sums/block_totals.hpp"

#include <algorithm>
#include <array>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/sums/block_totals.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::sums {  // NOLINT(modernize-concat-nested-namespaces)
namespace HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

constexpr std::size_t most_lanes = 16;
template <std::floating_point T>
using Tag = hn::CappedTag<T, most_lanes>;
template <std::floating_point T>
using Vector = hn::Vec<Tag<T>>;

template <std::floating_point T>
HWY_INLINE std::array<T, most_lanes> lanes_of(Vector<T> x) {
  std::array<T, most_lanes> lanes{};
  hn::StoreU(x, Tag<T>(), lanes.data());
  return lanes;
}

/// a b - product, with one rounding.
template <std::floating_point T>
HWY_INLINE Vector<T> residual_of(Vector<T> a, Vector<T> b, Vector<T> product) {
#if HWY_NATIVE_FMA
  return hn::MulSub(a, b, product);
#else
  const auto x = lanes_of<T>(a);
  const auto y = lanes_of<T>(b);
  auto rest = lanes_of<T>(product);
  for (std::size_t i = 0; i < hn::Lanes(Tag<T>()); ++i) rest[i] = std::fma(x[i], y[i], -rest[i]);
  return hn::LoadU(Tag<T>(), rest.data());
#endif
}

/// Calls `step` on each vector of the block. Zeros fill the last.
template <bool has_b, std::floating_point T, class Step>
HWY_INLINE void for_each_vector(Block<T> block, Step& step) {
  const std::size_t lanes = hn::Lanes(Tag<T>());
  const std::size_t body = block.size - block.size % lanes;
  for (std::size_t i = 0; i < body; i += lanes) {
    block.fetch_beyond(i);
    step(block.a + i, has_b ? block.b + i : nullptr);
  }
  if (body == block.size) return;
  std::array<T, most_lanes> a{};
  std::array<T, most_lanes> b{};
  std::copy(block.a + body, block.a + block.size, a.data());
  if constexpr (has_b) std::copy(block.b + body, block.b + block.size, b.data());
  step(a.data(), b.data());
}

template <std::floating_point T, bool has_b>
class Totaller {
 public:
  HWY_INLINE Totaller(const Ordinary<T>& ordinary, T share) : ordinary_(ordinary), share_(share) {}

  HWY_INLINE void operator()(const T* first, const T* second) {
    const V a = hn::LoadU(d, first);
    V product = a;
    V residual = hn::Zero(d);
    V least = hn::Abs(a);
    V most = least;
    if constexpr (has_b) {
      const V b = hn::LoadU(d, second);
      product = hn::Mul(a, b);
      residual = residual_of<T>(a, b, product);
      most = hn::Max(least, hn::Abs(b));
      least = hn::Min(least, hn::Abs(b));
      add_roundings(product, residual);
    }
    const auto counts = hn::Gt(least, hn::Zero(d));
    count_ += hn::CountTrue(d, counts);
    largest_ = hn::Max(largest_, most);
    least_factor_ = hn::IfThenElse(counts, hn::Min(least_factor_, least), least_factor_);
    least_product_ =
        hn::IfThenElse(counts, hn::Min(least_product_, hn::Abs(product)), least_product_);
    positive_ = hn::Add(positive_, hn::Max(product, hn::Zero(d)));
    negative_ = hn::Sub(negative_, hn::Min(product, hn::Zero(d)));
    if constexpr (std::same_as<T, float>) {
      add_widened(first, second);
    } else {
      add_compensated(product, residual);
    }
  }

  HWY_INLINE BlockTotals totals(std::size_t size) const {
    BlockTotals all{.total = real_total(),
                    .positive = sum_of(positive_),
                    .negative = sum_of(negative_),
                    .above = reach_of(up_, down_),
                    .below = reach_of(down_, up_),
                    .largest_factor = hn::GetLane(hn::MaxOfLanes(d, largest_)),
                    .count = count_,
                    .additions = size / hn::Lanes(d) + hn::Lanes(d)};
    // Min and Max may drop a NaN, but the total keeps it.
    all.is_ordinary = std::isfinite(all.total.high) &&
                      all.largest_factor <= ordinary_.most_factor &&
                      all.positive + all.negative <= 2 * block_size * Ordinary<T>::most_product &&
                      hn::AllTrue(d, hn::Ge(least_factor_, hn::Set(d, ordinary_.least_factor))) &&
                      hn::AllTrue(d, hn::Ge(least_product_, hn::Set(d, ordinary_.least_product)));
    return all;
  }

 private:
  using V = Vector<T>;
  static constexpr Tag<T> d{};
  static constexpr Tag<double> wide{};

  /// Totals over the products whose residuals have one sign.
  struct Side {
    HWY_INLINE void add(hn::Mask<Tag<T>> is_here, V binade, V residual) {
      binades = hn::IfThenElse(is_here, hn::Add(binades, binade), binades);
      residuals = hn::IfThenElse(is_here, hn::Add(residuals, residual), residuals);
    }

    V binades;
    V residuals;
  };

  static HWY_INLINE double sum_of(V x) { return hn::GetLane(hn::SumOfLanes(d, x)); }

  /// Claim: the real product lies between `product` and its neighbour on the residual's side. A
  /// rounding passes neither, and moves by at most the share of their gap.
  HWY_INLINE void add_roundings(V product, V residual) {
    const hn::RebindToSigned<Tag<T>> bits;
    // Where the residual points toward zero, the gap is that of the neighbour's binade.
    const auto inward = hn::BroadcastSignBit(hn::BitCast(bits, hn::Xor(product, residual)));
    const V inner = hn::BitCast(d, hn::Add(hn::BitCast(bits, product), inward));
    const V binade = hn::And(inner, hn::Set(d, std::numeric_limits<T>::infinity()));
    up_.add(hn::Gt(residual, hn::Zero(d)), binade, residual);
    down_.add(hn::Lt(residual, hn::Zero(d)), binade, residual);
  }

  /// The total distance to the farthest rounding on one side. A whole gap counts from `product`.
  HWY_INLINE double reach_of(const Side& own, const Side& other) const {
    const double gaps = sum_of(own.binades) * std::numeric_limits<T>::epsilon();
    return (share_ < 1 ? gaps * share_ : gaps - std::fabs(sum_of(own.residuals))) +
           std::fabs(sum_of(other.residuals));
  }

  /// A double holds the product of two floats, so it does not matter whether MulAdd is fused.
  HWY_INLINE void add_widened(const float* first, const float* second) {
    const hn::Rebind<float, Tag<double>> narrow;
    Vector<double> part = hn::Zero(wide);
    const std::size_t lanes = hn::Lanes(d);
#pragma GCC unroll 2
    for (std::size_t i = 0; i < lanes; i += hn::Lanes(wide)) {
      const Vector<double> a = hn::PromoteTo(wide, hn::LoadU(narrow, first + i));
      if constexpr (has_b) {
        part = hn::MulAdd(a, hn::PromoteTo(wide, hn::LoadU(narrow, second + i)), part);
      } else {
        part = i == 0 ? a : hn::Add(a, part);
      }
    }
    high_ = hn::Add(high_, part);
  }

  /// Knuth's TwoSum.
  HWY_INLINE void add_compensated(Vector<double> term, Vector<double> residual) {
    const Vector<double> sum = hn::Add(high_, term);
    const Vector<double> taken = hn::Sub(sum, high_);
    const Vector<double> lost = hn::Add(hn::Sub(high_, hn::Sub(sum, taken)), hn::Sub(term, taken));
    low_ = hn::Add(low_, has_b ? hn::Add(lost, residual) : lost);
    high_ = sum;
  }

  HWY_INLINE detail::DoubleDouble real_total() const {
    if constexpr (std::same_as<T, float>) return {hn::GetLane(hn::SumOfLanes(wide, high_)), 0};
    const auto highs = lanes_of<double>(high_);
    detail::DoubleDouble total{0, hn::GetLane(hn::SumOfLanes(wide, low_))};
    for (std::size_t i = 0; i < hn::Lanes(wide); ++i) {
      const double sum = total.high + highs[i];
      const double taken = sum - total.high;
      total = {sum, total.low + ((total.high - (sum - taken)) + (highs[i] - taken))};
    }
    return total;
  }

  Ordinary<T> ordinary_;
  T share_;
  std::size_t count_ = 0;
  Vector<double> high_ = hn::Zero(wide);
  Vector<double> low_ = hn::Zero(wide);
  V positive_ = hn::Zero(d);
  V negative_ = hn::Zero(d);
  Side up_{hn::Zero(d), hn::Zero(d)};
  Side down_{hn::Zero(d), hn::Zero(d)};
  V largest_ = hn::Zero(d);
  V least_factor_ = hn::Set(d, std::numeric_limits<T>::max());
  V least_product_ = hn::Set(d, std::numeric_limits<T>::max());
};

/// The lowest bit of exact products that are normal or zero.
template <std::floating_point T, bool has_b>
struct GrainFinder {
  HWY_INLINE GrainFinder() : lowest(hn::Set(Tag<T>(), std::numeric_limits<T>::max())) {}

  HWY_INLINE void operator()(const T* first, const T* second) {
    const Tag<T> d;
    const hn::RebindToSigned<Tag<T>> bits;
    Vector<T> size = hn::LoadU(d, first);
    if constexpr (has_b) size = hn::Mul(size, hn::LoadU(d, second));
    size = hn::Abs(size);
    const auto less_one = hn::Sub(hn::BitCast(bits, size), hn::Set(bits, 1));
    const Vector<T> cleared = hn::And(size, hn::BitCast(d, less_one));
    const Vector<T> binade = hn::And(size, hn::Set(d, std::numeric_limits<T>::infinity()));
    const Vector<T> bit = hn::IfThenElse(hn::Eq(size, binade), size, hn::Sub(size, cleared));
    lowest = hn::IfThenElse(hn::Gt(size, hn::Zero(d)), hn::Min(lowest, bit), lowest);
  }

  Vector<T> lowest;
};

template <bool has_b, std::floating_point T>
HWY_INLINE double grain_of(Block<T> block, double mass) {
  const double least_of_use = mass * (std::numeric_limits<T>::epsilon() / 2);
  GrainFinder<T, has_b> finder;
  double grain = 0;
  // The first few terms of most data rule exactness out.
  for (std::size_t first = 0, size = 64; first < block.size; first += size, size *= 4) {
    const Block<T> part{block.a + first, has_b ? block.b + first : nullptr,
                        std::min(size, block.size - first)};
    for_each_vector<has_b>(part, finder);
    grain = hn::GetLane(hn::MinOfLanes(Tag<T>(), finder.lowest));
    if (grain < least_of_use) return 0;
  }
  return grain;
}

template <bool has_b, std::floating_point T>
BlockTotals add_up(Block<T> block, const Ordinary<T>& ordinary, T share) {
  Totaller<T, has_b> totaller(ordinary, share);
  for_each_vector<has_b>(block, totaller);
  BlockTotals all = totaller.totals(block.size);
  if (all.is_ordinary && all.above == 0 && all.below == 0) {
    all.grain = grain_of<has_b>(block, std::max(all.positive, all.negative));
  }
  return all;
}

BlockTotals add_singles(Block<float> block, const Ordinary<float>& ordinary, float share) {
  return block.b != nullptr ? add_up<true>(block, ordinary, share)
                            : add_up<false>(block, ordinary, share);
}

BlockTotals add_doubles(Block<double> block, const Ordinary<double>& ordinary, double share) {
  return block.b != nullptr ? add_up<true>(block, ordinary, share)
                            : add_up<false>(block, ordinary, share);
}

}  // namespace HWY_NAMESPACE
}  // namespace errbound::bulk::sums
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::sums {

HWY_EXPORT(add_singles);
HWY_EXPORT(add_doubles);

BlockTotals totals_of(Block<float> block, const Ordinary<float>& ordinary, float share) {
  return HWY_DYNAMIC_DISPATCH(add_singles)(block, ordinary, share);
}

BlockTotals totals_of(Block<double> block, const Ordinary<double>& ordinary, double share) {
  return HWY_DYNAMIC_DISPATCH(add_doubles)(block, ordinary, share);
}

}  // namespace errbound::bulk::sums
#endif
