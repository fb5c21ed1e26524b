#include "bench/grid_loops.hpp"

#include <algorithm>

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "bench/grid_loops.cpp"
#include <hwy/foreach_target.h>
#include <hwy/highway.h>

HWY_BEFORE_NAMESPACE();
namespace errbound::bench::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

// In both, the last vector of a row overlaps the one before.

void stencil_row(const double* from, double* to, std::size_t width) {
  const hn::ScalableTag<double> tag;
  const std::size_t lanes = hn::Lanes(tag);
  for (std::size_t next = 1; next + 1 < width; next += lanes) {
    const std::size_t i = std::min(next, width - 1 - lanes);
    auto sum = hn::LoadU(tag, from + i - width) * hn::Set(tag, five_weights[0]);
    sum = hn::MulAdd(hn::LoadU(tag, from + i - 1), hn::Set(tag, five_weights[1]), sum);
    sum = hn::MulAdd(hn::LoadU(tag, from + i), hn::Set(tag, five_weights[2]), sum);
    sum = hn::MulAdd(hn::LoadU(tag, from + i + 1), hn::Set(tag, five_weights[3]), sum);
    sum = hn::MulAdd(hn::LoadU(tag, from + i + width), hn::Set(tag, five_weights[4]), sum);
    hn::StoreU(sum, tag, to + i);
  }
}

void heat_row(const double* from, double* to, const std::uint8_t* flags, std::size_t width) {
  const hn::ScalableTag<double> tag;
  const hn::Rebind<std::uint8_t, decltype(tag)> bytes;
  const hn::Rebind<std::int32_t, decltype(tag)> words;
  const std::size_t lanes = hn::Lanes(tag);
  const auto outer = hn::Set(tag, heat_alpha * heat_dt);
  const auto inner = hn::Set(tag, 1 - heat_alpha * heat_dt / 4);
  const auto row = static_cast<std::ptrdiff_t>(width);
  for (std::size_t next = 1; next + 1 < width; next += lanes) {
    const auto i = static_cast<std::ptrdiff_t>(std::min(next, width - 1 - lanes));
    const auto own = hn::LoadU(tag, from + i);
    auto weight = inner;
    auto total = inner * own;
#pragma GCC unroll 4
    for (const std::ptrdiff_t other : {i - row, i + row, i - 1, i + 1}) {
      const auto flag = hn::PromoteTo(tag, hn::PromoteTo(words, hn::LoadU(bytes, flags + other)));
      const auto share = hn::IfThenZeroElse(flag == hn::Set(tag, 2), outer);
      weight += share;
      total = hn::MulAdd(share, hn::LoadU(tag, from + other), total);
    }
    const auto flag = hn::PromoteTo(tag, hn::PromoteTo(words, hn::LoadU(bytes, flags + i)));
    const auto mean = hn::Min(hn::Max(total / weight, hn::Zero(tag)), hn::Set(tag, 1));
    hn::StoreU(hn::IfThenElse(flag == hn::Zero(tag), mean, own), tag, to + i);
  }
}

}  // namespace errbound::bench::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::bench {

HWY_EXPORT(stencil_row);
HWY_EXPORT(heat_row);

void stencil_step_in_double(const double* from, double* to, std::size_t height, std::size_t width) {
#pragma omp parallel for schedule(static)
  for (std::size_t row = 1; row < height - 1; ++row) {
    HWY_DYNAMIC_DISPATCH(stencil_row)(from + row * width, to + row * width, width);
  }
}

void heat_step_in_double(const double* from, double* to, const std::uint8_t* flags,
                         std::size_t height, std::size_t width) {
#pragma omp parallel for schedule(static)
  for (std::size_t row = 1; row < height - 1; ++row) {
    HWY_DYNAMIC_DISPATCH(heat_row)
    (from + row * width, to + row * width, flags + row * width, width);
  }
}

}  // namespace errbound::bench
#endif
