#include "tensor/sweep/run_steps.hpp"

#include <algorithm>
#include <limits>
#include <ranges>
#include <vector>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/run_steps.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

/// In [-1/2, 1/2). Equal values get equal numbers, as they get equal roundings on a device.
template <std::floating_point T>
HWY_INLINE Vector<T> hashed(Vector<T> x, std::uint32_t seed) {
  const hn::RebindToUnsigned<Tag<T>> words;
  auto bits = hn::BitCast(words, x);
  if constexpr (sizeof(T) == sizeof(seed)) {
    bits = hn::ShiftRight<9>(hn::Mul(bits, hn::Set(words, seed | 1)));
  } else {
#if HWY_TARGET == HWY_SCALAR
    const auto product = hn::Set(words, (hn::GetLane(bits) & 0xffff'ffff) * (seed | 1));
#else
    const hn::Repartition<std::uint32_t, Tag<T>> halves;
    const auto product = hn::MulEven(hn::BitCast(halves, bits), hn::Set(halves, seed | 1));
#endif
    bits = hn::ShiftRight<12>(hn::ShiftLeft<32>(product));
  }
  return hn::Or(hn::BitCast(Tag<T>(), bits), all<T>(1)) - all<T>(1.5);
}

template <std::floating_point T>
HWY_INLINE Vector<T> with_noise(const Finish<T>& finish, Vector<T> x) {
  return finish.noise == 0 ? x : x + x * (hashed<T>(x, finish.seed) * all(finish.noise));
}

/// It rounds as the host's mode says.
template <std::floating_point T>
HWY_INLINE Vector<T> through_memory(const Finish<T>& finish, Vector<T> x) {
  if (finish.memory_epsilon == 0) return x;
  const auto gap = hn::CopySign(
      hn::Max(binades<T>(x) * all(finish.memory_epsilon), all(finish.memory_least_gap)), x);
  const auto shift = gap * all(1 / std::numeric_limits<T>::epsilon());
  const auto kept = (x + shift) - shift;
  if (!finish.memory_truncates) return kept;
  return hn::IfThenElse(hn::Abs(kept) > hn::Abs(x), kept - gap, kept);
}

template <std::floating_point T>
HWY_INLINE void put(const Finish<T>& finish, const Slice<T>& slice, std::ptrdiff_t i,
                    Vector<T> kinds, Vector<T> x) {
  const Tag<T> tag;
  hn::Store(hn::IfThenElse(kinds >= all<T>(kind::computed), through_memory(finish, x),
                           hn::Load(tag, slice.from + i)),
            tag, slice.to + i);
}

template <std::floating_point T, std::ranges::random_access_range Offsets,
          std::ranges::random_access_range Weights>
HWY_INLINE Vector<T> weighted_sum(const Offsets& offsets, const Weights& weights, const T* cell,
                                  bool fuses) {
  const Tag<T> tag;
  auto sum = hn::LoadU(tag, cell + offsets[0]) * all(weights[0]);
  const std::size_t count = offsets.size();
#pragma GCC unroll 6
  for (std::size_t j = 1; j < count; ++j) {
    const auto value = hn::LoadU(tag, cell + offsets[j]);
    sum = fuses ? hn::MulAdd(value, all(weights[j]), sum) : sum + value * all(weights[j]);
  }
  return sum;
}

template <std::floating_point T, std::ranges::random_access_range Offsets,
          std::ranges::random_access_range Weights>
HWY_NOINLINE void run_taps(std::span<const Tap> taps, Offsets offsets, Weights weights,
                           Finish<T> finish, Slice<T> slice) {
  for (std::size_t j = 0; j < offsets.size(); ++j) {
    offsets[j] = taps[j].offset;
    weights[j] = static_cast<T>(taps[j].weight);
  }
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += hn::MaxLanes(Tag<T>())) {
    const auto sum =
        with_noise(finish, weighted_sum(offsets, weights, slice.from + i, finish.fuses));
    if (HWY_LIKELY(are_all_computed<T>(slice.kinds + i))) {
      hn::Store(through_memory(finish, sum), Tag<T>(), slice.to + i);
    } else {
      put(finish, slice, i, kinds_at<T>(slice.kinds + i), sum);
    }
  }
}

template <std::size_t Count, std::floating_point T>
void run_fixed(std::span<const Tap> taps, const Finish<T>& finish, const Slice<T>& slice) {
  run_taps(taps, std::array<std::ptrdiff_t, Count>(), std::array<T, Count>(), finish, slice);
}

template <std::floating_point T>
void run_stencil(std::span<const Tap> taps, const Finish<T>& finish, const Slice<T>& slice) {
  switch (taps.size()) {
    case 3:
      return run_fixed<3>(taps, finish, slice);
    case 5:
      return run_fixed<5>(taps, finish, slice);
    case 7:
      return run_fixed<7>(taps, finish, slice);
    default:
      return run_taps(taps, std::vector<std::ptrdiff_t>(taps.size()), std::vector<T>(taps.size()),
                      finish, slice);
  }
}

template <std::floating_point T>
void run_heat(HeatRun<T> run, Finish<T> finish, Slice<T> slice) {
  for (std::ptrdiff_t i = slice.begin; i < slice.end; i += hn::MaxLanes(Tag<T>())) {
    const auto kinds = kinds_at<T>(slice.kinds + i);
    const auto reciprocal = looked_up(run.reciprocals, slice.kinds + i);
    const auto mean =
        with_noise(finish, weighted_sum(run.offsets, run.weights, slice.from + i, finish.fuses)) *
        reciprocal;
    put(finish, slice, i, kinds, hn::Min(hn::Max(mean, all<T>(0)), all(run.hottest)));
  }
}

}  // namespace

void stencil_f32(std::span<const Tap> taps, const Finish<float>& finish,
                 const Slice<float>& slice) {
  run_stencil(taps, finish, slice);
}
void stencil_f64(std::span<const Tap> taps, const Finish<double>& finish,
                 const Slice<double>& slice) {
  run_stencil(taps, finish, slice);
}
void heat_f32(const HeatRun<float>& run, const Finish<float>& finish, const Slice<float>& slice) {
  run_heat(run, finish, slice);
}
void heat_f64(const HeatRun<double>& run, const Finish<double>& finish,
              const Slice<double>& slice) {
  run_heat(run, finish, slice);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(stencil_f32);
HWY_EXPORT(stencil_f64);
HWY_EXPORT(heat_f32);
HWY_EXPORT(heat_f64);

void run_step(std::span<const Tap> taps, const Finish<float>& finish, const Slice<float>& slice) {
  HWY_DYNAMIC_DISPATCH(stencil_f32)(taps, finish, slice);
}
void run_step(std::span<const Tap> taps, const Finish<double>& finish, const Slice<double>& slice) {
  HWY_DYNAMIC_DISPATCH(stencil_f64)(taps, finish, slice);
}
void run_step(const HeatRun<float>& run, const Finish<float>& finish, const Slice<float>& slice) {
  HWY_DYNAMIC_DISPATCH(heat_f32)(run, finish, slice);
}
void run_step(const HeatRun<double>& run, const Finish<double>& finish,
              const Slice<double>& slice) {
  HWY_DYNAMIC_DISPATCH(heat_f64)(run, finish, slice);
}

}  // namespace errbound::detail::sweep
#endif
