// The typical band, from sixteen real runs in the host's own float or double. A run's state is the
// real one times its density; see sample_rounding.hpp. This is a statistical model, and proves
// nothing.

#include <algorithm>
#include <array>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <vector>

#include "analysis/typical.hpp"
#include "number/host.hpp"
#include "number/sample_rounding.hpp"
#include "tensor/pages.hpp"
#include "tensor/sweep/scheme.hpp"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "tensor/sweep/band.cpp"
#include <hwy/foreach_target.h>

#include "tensor/sets-inl.hpp"

HWY_BEFORE_NAMESPACE();
namespace errbound::detail::sweep::HWY_NAMESPACE {
namespace {

using namespace tuned::HWY_NAMESPACE;

/// Gives the host a run's direction of rounding. It flushes too, since it is slow on subnormals.
void set_modes(const Model& model, std::size_t run) {
  if (model.directed) {
    const double of_positive = detail::lean_of(model, 1, run);
    const int either_sign = of_positive > 0 ? FE_UPWARD : FE_DOWNWARD;
    std::fesetround(of_positive == detail::lean_of(model, -1, run) ? either_sign : FE_TOWARDZERO);
  }
#ifdef __SSE2_MATH__
  _mm_setcsr(_mm_getcsr() | 0x8040);
#endif
}

/// The steps of one run. T is the format of the operations.
template <std::floating_point T>
class Run {
 public:
  Run(const Setting& setting, const Scheme& scheme, std::size_t run)
      : scheme_(scheme), memory_(setting.conversion(setting.declared.storage)), run_(run) {
    auto [taps, reciprocals] = scheme.constants_of(run);
    // Half the runs start from the largest weight, which errs most of the usual orders; the others
    // go forward or backward.
    const std::size_t order = (run + run / 4) % 4;
    if (order >= 2) std::reverse(taps.begin(), taps.end());
    if (order % 2 == 0) {
      std::stable_sort(taps.begin(), taps.end(),
                       [](const Tap& a, const Tap& b) { return a.size.centre > b.size.centre; });
    }
    for (const Tap& tap : taps) {
      terms_.emplace_back(tap.offset, tap.is_negative ? -tap.size.centre : tap.size.centre);
    }
    std::copy(reciprocals.begin(), reciprocals.end(), reciprocals_.begin());
    // Noise frees a run from a value on which it stagnates, so half the runs have none. Under
    // directed rounding the bias outweighs it.
    if (run % 2 == 1 && !setting[setting.declared.compute].directed) {
      noise_ = static_cast<T>(epsilon * std::sqrt(12 * 2 * scheme.variance));
    }
  }

  HWY_NOINLINE void take_step(std::size_t step, Slice<T> slice) const {
    const auto seed = static_cast<std::uint32_t>(mixed(run_, step) | 1);
    const bool fuses = run_ % 8 >= 4;  // If the host can.
    const bool is_mean = scheme_.mean.has_value();
    for (std::size_t i = slice.begin; i < slice.end; i += batch * width) {
      Batch sums = fuses ? sums_at<true>(slice.from + i) : sums_at<false>(slice.from + i);
      if (noise_ != 0) each(sums, [&](V x, std::size_t) HWY_ATTR { return with_noise(x, seed); });
      const std::uint8_t* const kinds = &scheme_.layout.kinds[i];
      const bool is_plain = are_all_computed<batch * width>(kinds);
      if (is_mean) {
        each(sums, [&](V x, std::size_t at) HWY_ATTR {
          return clamped(x * (is_plain ? all(reciprocals_[0]) : reciprocals_at(kinds + at)));
        });
      }
      if (slice.is_stored) each(sums, [&](V x, std::size_t) HWY_ATTR { return in_memory(x); });
      if (!is_plain) {
        each(sums, [&](V x, std::size_t at) HWY_ATTR {
          return hn::IfThenElse(kinds_at(kinds + at) >= all(kind::computed), x,
                                hn::Load(d, slice.from + i + at));
        });
      }
#pragma GCC unroll 8
      for (std::size_t k = 0; k < batch; ++k) hn::Store(sums[k], d, slice.to + i + k * width);
    }
  }

 private:
  using D = hn::CappedTag<T, 16>;
  using V = hn::Vec<D>;
  static constexpr D d{};
  static constexpr std::size_t width = hn::MaxLanes(d);
  /// So many vectors share the loads of each weight, and each branch.
  static constexpr std::size_t batch = std::min<std::size_t>(cell_group / width, 8);
  using Batch = std::array<V, batch>;
  static constexpr T epsilon = std::numeric_limits<T>::epsilon();

  static HWY_INLINE V all(T x) { return hn::Set(d, x); }

  /// Replaces each vector, which starts so many cells into the batch.
  template <std::invocable<V, std::size_t> Change>
  static HWY_INLINE void each(Batch& values, const Change& change) {
#pragma GCC unroll 8
    for (std::size_t k = 0; k < batch; ++k) values[k] = change(values[k], k * width);
  }

  static HWY_INLINE V kinds_at(const std::uint8_t* kinds) {
    const auto words = hn::PromoteTo(hn::Rebind<std::int32_t, D>(),
                                     hn::LoadU(hn::Rebind<std::uint8_t, D>(), kinds));
    if constexpr (std::same_as<T, float>) {
      return hn::ConvertTo(d, words);
    } else {
      return hn::PromoteTo(d, words);
    }
  }

  template <bool Fuses>
  HWY_INLINE Batch sums_at(const T* cell) const {
    Batch sums{};
    each(sums, [&](V, std::size_t at) HWY_ATTR {
      return hn::LoadU(d, cell + terms_.front().first + at) * all(terms_.front().second);
    });
    for (const std::pair<std::ptrdiff_t, T>& term : std::span(terms_).subspan(1)) {
      each(sums, [&](V sum, std::size_t at) HWY_ATTR {
        const V value = hn::LoadU(d, cell + term.first + at);
        return Fuses ? hn::MulAdd(value, all(term.second), sum) : sum + value * all(term.second);
      });
    }
    return sums;
  }

  /// A uniform relative error. Equal values get equal ones, as they get equal roundings on a
  /// device.
  HWY_INLINE V with_noise(V x, std::uint32_t seed) const {
    const hn::RebindToUnsigned<D> words;
    const auto bits = hn::BitCast(words, x);
    if constexpr (std::same_as<T, float>) {
      const auto hash = hn::BitCast(hn::RebindToSigned<D>(), hn::Mul(bits, hn::Set(words, seed)));
      return hn::MulAdd(x, hn::ConvertTo(d, hash) * all(noise_ * 0x1p-32F), x);
    } else {
#if HWY_TARGET == HWY_SCALAR
      const auto hash = hn::Set(words, hn::GetLane(bits) * seed);
#else
      const hn::Repartition<std::uint32_t, D> halves;
      const auto hash = hn::MulEven(hn::BitCast(halves, bits), hn::Set(halves, seed));
#endif
      const V fraction = hn::BitCast(d, hn::ShiftRight<12>(hn::ShiftLeft<32>(hash)));
      return hn::MulAdd(x * all(noise_), hn::Or(fraction, all(1)) - all(1.5), x);
    }
  }

  HWY_INLINE V reciprocals_at(const std::uint8_t* kinds) const {
    V found = all(reciprocals_[0]);
#pragma GCC unroll 4
    for (std::size_t k = 1; k < reciprocals_.size(); ++k) {
      found = hn::IfThenElse(kinds_at(kinds) == all(static_cast<T>(kind::computed + k)),
                             all(reciprocals_[k]), found);
    }
    return found;
  }

  HWY_INLINE V clamped(V x) const { return hn::Min(hn::Max(x, all(0)), all(hottest_)); }

  /// It rounds as the host's mode says.
  HWY_INLINE V in_memory(V x) const {
    const V binade = hn::And(x, all(std::numeric_limits<T>::infinity()));
    const V gap = hn::CopySign(hn::Max(binade * all(memory_epsilon_), all(memory_least_gap_)), x);
    const V shift = gap * all(1 / epsilon);
    const V kept = (x + shift) - shift;
    if (!memory_.may_truncate || memory_.directed) return kept;
    return hn::IfThenElse(hn::Abs(kept) > hn::Abs(x), kept - gap, kept);
  }

  const Scheme& scheme_;
  const Model& memory_;
  std::size_t run_;
  std::vector<std::pair<std::ptrdiff_t, T>> terms_;  ///< In the order in which they are added.
  ByKind<T> reciprocals_{};
  T noise_ = 0;
  T hottest_ = static_cast<T>(densities[run_]);
  T memory_epsilon_ = static_cast<T>(memory_.format.epsilon);
  T memory_least_gap_ = static_cast<T>(memory_.format.smallest_subnormal);
};

/// Each run ends in its own plane, and the last plane is spare.
template <std::floating_point T>
void carry_out(const Setting& setting, const Stretch& stretch, const Scheme& scheme,
               const Planes<T>& planes, std::size_t run) {
  const auto state_after = [&](std::size_t steps) {
    return planes[(stretch.steps() - steps) % 2 == 0 ? run : sample_runs];
  };
  tuned::in_shares(scheme.layout.size, block_cells, [&](std::size_t begin, std::size_t end) {
    const auto copy = [&, state = state_after(0)](auto values) HWY_ATTR {
      const auto density = static_cast<T>(densities[run]);
      const std::uint8_t* const kinds = scheme.layout.kinds.data();
#pragma omp simd
      for (std::size_t i = begin; i < end; ++i) {
        state[i] = static_cast<T>(values[i]) * (kinds[i] == kind::hidden ? 0 : density);
      }
    };
    std::visit(copy, stretch.start);
  });
  const Run<T> own(setting, scheme, run);
  const auto on_cells = [&](std::size_t step, std::size_t begin, std::size_t end) {
    const Model& model = setting[setting.declared.compute];
    const HostModes restored;
    set_modes(model, run);
    own.take_step(step, {state_after(step), state_after(step + 1), 0, begin, end,
                         scheme.allowed.memory && stretch.is_stored(step + 1)});
    if (model.directed) std::fesetround(FE_TONEAREST);
  };
  sweep(scheme.layout, 2 * sizeof(T), stretch.steps(), on_cells);
}

/// The most that a device loses to underflow in one step. The runs do not follow it there.
double underflow_of(const Scheme& scheme) {
  const Allowances& allowed = scheme.allowed;
  if (!allowed.memory) return allowed.floor / allowed.scale;
  // The runs flush, so they do not round to a memory's gaps that are subnormal, as bf16 has.
  const double normal = allowed.operations.least_normal;
  const double unseen = allowed.memory->least_gap < normal ? normal : 0;
  const double of_cell = std::max(allowed.memory->flush_below, unseen);
  return (allowed.floor + std::max(scheme.gain, 1.0) * of_cell) / allowed.scale;
}

/// As SampleRules::store, for the cells of a block. Returns their squares.
template <std::floating_point T>
HWY_NOINLINE PerRun fill_bands(const Planes<T>& runs, const Layout& layout, std::size_t begin,
                               std::size_t end, const Model& memory, double underflow,
                               std::span<const Bound> bounds, std::span<Band> bands) {
  std::array<Lanes, sample_runs> squares;
  squares.fill(0);
  for (std::size_t i = begin; i < end; i += lanes) {
    const std::size_t count = std::min(lanes, end - i);
    std::array<std::array<double, lanes>, 3> cells{};
    for (std::size_t j = 0; j < count; ++j) {
      cells[0][j] = bounds[i + j].reference;
      cells[1][j] = bounds[i + j].hi - bounds[i + j].lo;
      cells[2][j] = layout.kinds[i + j];
    }
    const Lanes reference = load(cells[0].data());
    const Lanes width = load(cells[1].data());
    const Mask has_errors = width > 0 && load(cells[2].data()) >= kind::computed;
    std::array<Lanes, sample_runs> errors;
    Lanes mean = 0;
    Lanes mean_size = 0;
    for (std::size_t k = 0; k < sample_runs; ++k) {
      errors[k] = where(has_errors, fma(reference, -densities[k], load(runs[k] + i)) * spacings[k]);
      mean += errors[k] * (1.0 / sample_runs);
      mean_size += abs(errors[k]) * (1.0 / sample_runs);
    }
    const Lanes unit = max(mean_size, std::numeric_limits<double>::min());
    const Lanes per_unit = 1 / unit;
    Lanes variance = 0;
    for (Lanes& error : errors) {
      error = (error - mean) * per_unit;
      variance += error * error * (1.0 / (sample_runs - 1));
    }
    const Lanes per_variance = 1 / variance;
    for (std::size_t k = 0; k < sample_runs; ++k) {
      squares[k] += where(variance > 0, errors[k] * errors[k] * per_variance);
    }
    const Lanes farthest = abs(reference) + 15 * mean_size;
    const Mask is_known = farthest <= memory.format.largest;
    const auto spreads = each_of(where(is_known, sqrt(variance) * unit, infinity));
    const auto slacks =
        each_of(where(is_known, 2 * abs(mean) + rounding_in(memory, abs(reference), farthest) +
                                    min(width, underflow)));
    for (std::size_t j = 0; j < count; ++j) bands[i + j] = {spreads[j], slacks[j]};
  }
  PerRun totals{};
  for (std::size_t k = 0; k < sample_runs; ++k) totals[k] = total_of(squares[k]);
  return totals;
}

template <std::floating_point T>
void add_band_in(const Setting& setting, const Stretch& stretch, const Scheme& scheme,
                 Output& output) {
  const Layout& layout = scheme.layout;
  const Planes<T> planes(layout, sample_runs + 1);
  for (std::size_t run = 0; run < sample_runs; ++run) {
    carry_out(setting, stretch, scheme, planes, run);
  }
  const double underflow = underflow_of(scheme) * static_cast<double>(stretch.steps());
  std::vector<Band> bands = tuned::large_vector<Band>(layout.size);
  std::vector<PerRun> of_blocks(tuned::parts_of(layout.size, block_cells));
  tuned::in_shares(layout.size, block_cells, [&](std::size_t begin, std::size_t end) {
    of_blocks[begin / block_cells] =
        fill_bands(planes, layout, begin, end, setting.conversion(output.format), underflow,
                   output.bounds, bands);
  });
  PerRun squares{};
  for (const PerRun& own : of_blocks) {
    for (std::size_t k = 0; k < sample_runs; ++k) squares[k] += own[k];
  }
  set_typical_band(output, std::move(bands), squares);
}

}  // namespace

void banded(const Setting& setting, const Stretch& stretch, const Scheme& scheme, Output& output) {
  (scheme.allowed.is_wide ? add_band_in<double> : add_band_in<float>)(setting, stretch, scheme,
                                                                      output);
}

}  // namespace errbound::detail::sweep::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace errbound::detail::sweep {

HWY_EXPORT(banded);

void add_band(const Setting& setting, const Stretch& stretch, const Scheme& scheme,
              Output& output) {
  HWY_DYNAMIC_DISPATCH(banded)(setting, stretch, scheme, output);
}

}  // namespace errbound::detail::sweep
#endif
