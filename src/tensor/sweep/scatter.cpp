#include "tensor/sweep/scatter.hpp"

#include <cstdint>
#include <limits>

#include "number/sample_rounding.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/scatter.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sweep/lanes-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

using V = Vector<double>;
constexpr Tag<double> doubles;

HWY_INLINE V values_at(const double* cell) { return hn::LoadU(doubles, cell); }
HWY_INLINE V values_at(const float* cell) {
  return hn::PromoteTo(doubles, hn::LoadU(hn::Rebind<float, Tag<double>>(), cell));
}

template <std::floating_point T>
void scatter_in(const T* states, std::ptrdiff_t stride, std::span<const double> references,
                Scatter& scatter, PerRun& squares) {
  const V zero = hn::Zero(doubles);
  std::array<V, sample_runs> totals;
  totals.fill(zero);
  for (std::size_t i = 0; i < references.size(); i += hn::Lanes(doubles)) {
    const V reference = values_at(&references[i]);
    // A density has 21 bits, so its product with either part is exact.
    const V high =
        hn::And(reference, hn::BitCast(doubles, hn::Set(hn::RebindToUnsigned<Tag<double>>(),
                                                        ~std::uint64_t{0} << 26)));
    const V low = reference - high;
    std::array<V, sample_runs> errors;
    V mean = zero;
    V mean_size = zero;
    const T* state = states + i;
    for (std::size_t k = 0; k < sample_runs; ++k, state += stride) {
      const V density = all(densities[k]);
      const V error = (values_at(state) - density * high - density * low) * all(spacings[k]);
      errors[k] = hn::IfThenZeroElse(hn::IsNaN(reference), error);
      mean += errors[k];
      mean_size += hn::Abs(errors[k]);
    }
    mean *= all(1.0 / sample_runs);
    mean_size *= all(1.0 / sample_runs);
    const V unit = hn::Max(mean_size, all(std::numeric_limits<double>::min()));
    const V per_unit = all(1.0) / unit;
    V variance = zero;
    for (V& error : errors) {
      error = (error - mean) * per_unit;
      error *= error;
      variance += error;
    }
    variance *= all(1.0 / (sample_runs - 1));
    const V per_variance = all(1.0) / variance;
    for (std::size_t k = 0; k < sample_runs; ++k) {
      totals[k] += hn::IfThenElseZero(variance > zero, errors[k] * per_variance);
    }
    hn::StoreU(mean, doubles, &scatter.mean[i]);
    hn::StoreU(mean_size, doubles, &scatter.mean_size[i]);
    hn::StoreU(hn::Sqrt(variance) * unit, doubles, &scatter.spread[i]);
  }
  for (std::size_t k = 0; k < sample_runs; ++k) {
    squares[k] += hn::GetLane(hn::SumOfLanes(doubles, totals[k]));
  }
}

}  // namespace

void scatter_f32(const float* states, std::ptrdiff_t stride, std::span<const double> references,
                 Scatter& scatter, PerRun& squares) {
  scatter_in(states, stride, references, scatter, squares);
}

void scatter_f64(const double* states, std::ptrdiff_t stride, std::span<const double> references,
                 Scatter& scatter, PerRun& squares) {
  scatter_in(states, stride, references, scatter, squares);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(scatter_f32);
HWY_EXPORT(scatter_f64);

void scatter_of(const float* states, std::ptrdiff_t stride, std::span<const double> references,
                Scatter& scatter, PerRun& squares) {
  HWY_DYNAMIC_DISPATCH(scatter_f32)(states, stride, references, scatter, squares);
}

void scatter_of(const double* states, std::ptrdiff_t stride, std::span<const double> references,
                Scatter& scatter, PerRun& squares) {
  HWY_DYNAMIC_DISPATCH(scatter_f64)(states, stride, references, scatter, squares);
}

}  // namespace errbound::detail::sweep
#endif
