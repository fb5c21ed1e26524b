#include "heat/simd.hpp"

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

// Highway includes this file again for each target.
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "heat/simd.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace examples::heat::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

template <class D>
concept FloatTag = std::same_as < hn::TFromD<D>,
float > ;

template <FloatTag D>
hn::Mask<D> has_flag(D d, const std::uint8_t* flags, Flag wanted) {
  const hn::Rebind<std::uint8_t, D> bytes;
  const hn::RebindToSigned<D> words;
  const auto loaded = hn::PromoteTo(words, hn::LoadU(bytes, flags));
  return hn::RebindMask(d, hn::Eq(loaded, hn::Set(words, wanted)));
}

/// Advances one vector of cells. Masks stand in for the reference's branches: adding 0 is exact.
template <FloatTag D>
void advance(D d, const float* state, const std::uint8_t* flags, std::ptrdiff_t width, float inner,
             float outer, float* next) {
  const auto old = hn::LoadU(d, state);
  auto weight = hn::Set(d, inner);
  auto total = hn::Mul(weight, old);
  for (const std::ptrdiff_t offset : {-width, width, std::ptrdiff_t{-1}, std::ptrdiff_t{1}}) {
    const auto blocked = has_flag(d, flags + offset, insulator);
    const auto neighbour = hn::IfThenZeroElse(blocked, hn::LoadU(d, state + offset));
    weight = hn::Add(weight, hn::IfThenZeroElse(blocked, hn::Set(d, outer)));
    total = hn::MulAdd(hn::Set(d, outer), neighbour, total);
  }
  const auto mean = hn::Clamp(hn::Div(total, weight), hn::Zero(d), hn::Set(d, 1.0f));
  hn::StoreU(hn::IfThenElse(has_flag(d, flags, free_cell), mean, old), d, next);
}

SimdResult diffuse(const World& world) {
  const hn::ScalableTag<float> full;
  const hn::CappedTag<float, 1> single;
  const auto width = static_cast<std::ptrdiff_t>(world.width);
  const float outer = world.alpha * world.dt;
  const float inner = 1 - outer / 4;
  std::vector<float> state = world.state;
  std::vector<float> next = world.state;
  // The first and last rows never change. The rest is one run, with all its neighbours in the grid.
  const std::size_t end = state.size() - world.width;
  for (std::size_t step = 0; step < world.steps; ++step) {
    std::size_t i = world.width;
    for (; i + hn::Lanes(full) <= end; i += hn::Lanes(full)) {
      advance(full, &state[i], &world.flags[i], width, inner, outer, &next[i]);
    }
    for (; i < end; ++i) advance(single, &state[i], &world.flags[i], width, inner, outer, &next[i]);
    std::swap(state, next);
  }
  return {std::move(state), hwy::TargetName(HWY_TARGET)};
}

}  // namespace examples::heat::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace examples::heat {

HWY_EXPORT(diffuse);

SimdResult simd(const World& world) { return HWY_DYNAMIC_DISPATCH(diffuse)(world); }

}  // namespace examples::heat
#endif
