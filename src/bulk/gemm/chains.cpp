#include "bulk/gemm/chains.hpp"

#include <limits>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bulk/gemm/chains.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace errbound::bulk::gemm::HWY_NAMESPACE {
namespace hn = hwy::HWY_NAMESPACE;

template <std::floating_point F>
using Tag = hn::CappedTag<F, panel_width<F>>;

template <std::floating_point F>
PartialSums<F> find_partial_sums(const Chains<F>& chains) {
  const Tag<F> d;
  using V = hn::Vec<Tag<F>>;
  PartialSums<F> found{};
  for (std::size_t column = 0; column < panel_width<F>; column += hn::Lanes(d)) {
    const F* const row = chains.row;
    const F* const panel = chains.panel + column;
    const V zero = hn::Zero(d);
    V lanes[16];   // NOLINT(modernize-avoid-c-arrays): std::array drops a vector's attributes
    V thirds[3];   // NOLINT(modernize-avoid-c-arrays)
    V fourths[4];  // NOLINT(modernize-avoid-c-arrays)
    V squares[2];  // NOLINT(modernize-avoid-c-arrays)
    for (V& own : lanes) own = zero;
    for (V& own : thirds) own = zero;
    for (V& own : squares) own = zero;
    V total = zero;
    V highest = zero;
    V lowest = zero;
    V largest = zero;
    for (std::size_t first = 0; first < chains.length; first += chain_step) {
#pragma GCC unroll 12
      for (std::size_t four = 0; four < chain_step; four += 4) {
        V part = zero;
#pragma GCC unroll 4
        for (std::size_t step = 0; step < 4; ++step) {
          const std::size_t i = four + step;
          const V term = hn::Mul(hn::Set(d, row[first + i]),
                                 hn::LoadU(d, panel + (first + i) * panel_width<F>));
          lanes[i % 16] = hn::Add(lanes[i % 16], term);
          thirds[i % 3] = hn::Add(thirds[i % 3], term);
          squares[i % 2] = hn::MulAdd(term, term, squares[i % 2]);
          part = step == 0 ? term : hn::Add(part, term);
        }
        total = hn::Add(total, part);
        highest = hn::Max(highest, total);
        lowest = hn::Min(lowest, total);
      }
      V now = hn::Max(hn::Abs(thirds[0]), hn::Max(hn::Abs(thirds[1]), hn::Abs(thirds[2])));
#pragma GCC unroll 4
      for (std::size_t j = 0; j < 4; ++j) {
        const V even = hn::Add(lanes[j], lanes[j + 8]);
        const V odd = hn::Add(lanes[j + 4], lanes[j + 12]);
        // |x| + |y| is at least the sum of two lanes, and either of them.
        now = hn::Max(now, hn::Add(hn::Abs(lanes[j]), hn::Abs(lanes[j + 8])));
        now = hn::Max(now, hn::Add(hn::Abs(lanes[j + 4]), hn::Abs(lanes[j + 12])));
        fourths[j] = hn::Add(even, odd);
        now = hn::Max(now, hn::Abs(fourths[j]));
      }
      now = hn::Max(now, hn::Abs(hn::Add(fourths[0], fourths[2])));
      now = hn::Max(now, hn::Abs(hn::Add(fourths[1], fourths[3])));
      largest = hn::Max(largest, now);
    }
    // One lane of each wider stride. The offset keeps them off the zeros of a sine.
    for (std::size_t width = 32; width <= 1024; width *= 2) {
      V lane = zero;
      for (std::size_t i = (width / 2 - 0x555) % width; i < chains.length; i += width) {
        lane = hn::MulAdd(hn::Set(d, row[i]), hn::LoadU(d, panel + i * panel_width<F>), lane);
        largest = hn::Max(largest, hn::Abs(lane));
      }
    }
    hn::StoreU(total, d, &found.total[column]);
    hn::StoreU(highest, d, &found.highest[column]);
    hn::StoreU(lowest, d, &found.lowest[column]);
    hn::StoreU(largest, d, &found.lane[column]);
    hn::StoreU(hn::Add(squares[0], squares[1]), d, &found.squares[column]);
  }
  return found;
}

template <std::floating_point F>
PerColumn<F> find_drifts(const Chains<F>& chains, const PerColumn<F>& gaps) {
  const Tag<F> d;
  using V = hn::Vec<Tag<F>>;
  PerColumn<F> found{};
  for (std::size_t column = 0; column < panel_width<F>; column += hn::Lanes(d)) {
    const F* const row = chains.row;
    const F* const panel = chains.panel + column;
    // Whatever is added to one of these is rounded to its gap.
    const V whole = hn::Mul(hn::LoadU(d, &gaps[column]),
                            hn::Set(d, F{1.5} / std::numeric_limits<F>::epsilon()));
    const V half = hn::Mul(whole, hn::Set(d, F{0.5}));
    const V quarter = hn::Mul(whole, hn::Set(d, F{0.25}));
    V lost = hn::Zero(d);
    V in_halves = lost;
    V in_quarters = lost;
    V farthest = lost;
    for (std::size_t first = 0; first < chains.length; first += chain_step) {
      V rests = hn::Zero(d);
      V halves = half;
      V quarters = quarter;
#pragma GCC unroll 8
      for (std::size_t i = 0; i < chain_step; ++i) {
        const V a = hn::Set(d, row[first + i]);
        const V b = hn::LoadU(d, panel + (first + i) * panel_width<F>);
        const V rest = hn::MulSub(a, b, hn::Sub(hn::MulAdd(a, b, whole), whole));
        rests = hn::Add(rests, rest);
        halves = hn::Add(halves, rest);
        quarters = hn::Add(quarters, rest);
      }
      lost = hn::Sub(lost, rests);
      in_halves = hn::Add(in_halves, hn::Sub(hn::Sub(halves, half), rests));
      in_quarters = hn::Add(in_quarters, hn::Sub(hn::Sub(quarters, quarter), rests));
      farthest = hn::IfThenElse(hn::Gt(hn::Abs(lost), hn::Abs(farthest)), lost, farthest);
      farthest = hn::IfThenElse(hn::Gt(hn::Abs(in_halves), hn::Abs(farthest)), in_halves, farthest);
      farthest =
          hn::IfThenElse(hn::Gt(hn::Abs(in_quarters), hn::Abs(farthest)), in_quarters, farthest);
    }
    hn::StoreU(farthest, d, &found[column]);
  }
  return found;
}

PartialSums<float> single_sums(const Chains<float>& chains) { return find_partial_sums(chains); }
PartialSums<double> double_sums(const Chains<double>& chains) { return find_partial_sums(chains); }
PerColumn<float> single_drifts(const Chains<float>& chains, const PerColumn<float>& gaps) {
  return find_drifts(chains, gaps);
}
PerColumn<double> double_drifts(const Chains<double>& chains, const PerColumn<double>& gaps) {
  return find_drifts(chains, gaps);
}

}  // namespace errbound::bulk::gemm::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bulk::gemm {

HWY_EXPORT(single_sums);
HWY_EXPORT(double_sums);
HWY_EXPORT(single_drifts);
HWY_EXPORT(double_drifts);

PartialSums<float> partial_sums(const Chains<float>& chains) {
  return HWY_DYNAMIC_DISPATCH(single_sums)(chains);
}
PartialSums<double> partial_sums(const Chains<double>& chains) {
  return HWY_DYNAMIC_DISPATCH(double_sums)(chains);
}
PerColumn<float> drifts(const Chains<float>& chains, const PerColumn<float>& gaps) {
  return HWY_DYNAMIC_DISPATCH(single_drifts)(chains, gaps);
}
PerColumn<double> drifts(const Chains<double>& chains, const PerColumn<double>& gaps) {
  return HWY_DYNAMIC_DISPATCH(double_drifts)(chains, gaps);
}

}  // namespace errbound::bulk::gemm
#endif
