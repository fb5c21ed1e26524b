#include "bulk/grids/band.hpp"

#include <bit>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "bulk/grids/sweep.hpp"
#include "number/host.hpp"
#include "number/sample_rounding.hpp"

namespace errbound::bulk::grids {
namespace {

using detail::densities;
using detail::PerRun;
using detail::sample_runs;

/// A run's direction of rounding. The host flushes, since it is slow on subnormals.
class RunModes {
 public:
  explicit RunModes(int rounding) : rounding_(rounding) {
    if (rounding_ != FE_TONEAREST) std::fesetround(rounding_);
#ifdef __SSE2_MATH__
    _mm_setcsr(_mm_getcsr() | flush_bits);
#endif
  }
  ~RunModes() {
#ifdef __SSE2_MATH__
    _mm_setcsr(_mm_getcsr() & ~flush_bits);
#endif
    if (rounding_ != FE_TONEAREST) std::fesetround(FE_TONEAREST);
  }
  RunModes(const RunModes&) = delete;
  RunModes& operator=(const RunModes&) = delete;

 private:
  static constexpr unsigned flush_bits = 0x8040;

  int rounding_;
};

int rounding_of(const detail::Model& model, std::size_t run) {
  if (!model.directed) return FE_TONEAREST;
  const double of_positive = detail::lean_of(model, 1, run);
  if (of_positive != detail::lean_of(model, -1, run)) return FE_TOWARDZERO;
  return of_positive > 0 ? FE_UPWARD : FE_DOWNWARD;
}

template <std::floating_point T>
class Runs {
 public:
  Runs(const detail::Setting& setting, const Stretch& stretch, const Layout& layout,
       const RunStepping<T>& stepping)
      : setting_(setting),
        stretch_(stretch),
        layout_(layout),
        stepping_(stepping),
        planes_(layout, sample_runs + 1) {
    for (std::size_t run = 0; run < sample_runs; ++run) carry_out(run);
  }

  /// As SampleRules::store. The runs' squares go to `squares`.
  Band band_at(std::size_t cell, const Bound& bound, const detail::Model& output,
               PerRun& squares) const {
    const double size = std::fabs(bound.reference);
    const double reach = detail::reach_of(bound).value();
    PerRun errors{};
    const bool has_errors = layout_.kinds[cell] >= kind::computed && reach != 0;
    if (has_errors) errors = errors_at(cell, bound.reference);
    const double mean_size = detail::mean_size(errors);
    const double farthest = size + 15 * mean_size;
    if (!(farthest <= output.format.largest)) return {detail::infinity, 0};
    const double unit = std::max(mean_size, std::numeric_limits<double>::min());
    const double per_unit = 1 / unit;
    const double mean = std::accumulate(errors.begin(), errors.end(), 0.0) / sample_runs;
    PerRun scatter{};
    for (std::size_t k = 0; k < sample_runs; ++k) {
      scatter[k] = (errors[k] - mean) * per_unit * ((errors[k] - mean) * per_unit);
    }
    const double variance =
        std::accumulate(scatter.begin(), scatter.end(), 0.0) / (sample_runs - 1);
    const double per_variance = variance > 0 ? 1 / variance : 0;
    for (std::size_t k = 0; k < sample_runs; ++k) squares[k] += scatter[k] * per_variance;
    // In f64 the reference is itself rounded.
    const bool whole_gap =
        output.directed || output.may_truncate || output.format.format == Format::f64;
    double rounding = detail::gap_at(output.format, farthest) * (whole_gap ? 1 : 0.5);
    if (size < output.flush_below) rounding = std::max(rounding, size);
    const double underflow =
        std::min(reach, stepping_.floor * static_cast<double>(stretch_.steps()));
    return {std::sqrt(variance) * unit, 2 * std::fabs(mean) + rounding + underflow};
  }

 private:
  /// The last step writes the run's own plane.
  T* state_after(std::size_t run, std::size_t steps) const {
    return planes_[(stretch_.steps() - steps) % 2 == 0 ? run : sample_runs];
  }

  void load(std::size_t run) const {
    T* const state = state_after(run, 0);
    for_each_block(layout_.size, [&](std::size_t begin, std::size_t end) {
      const auto copy = [&](auto values) {
        const auto density = static_cast<T>(densities[run]);
        const std::uint8_t* const kinds = layout_.kinds.data();
#pragma omp simd
        for (std::size_t i = begin; i < end; ++i) {
          state[i] = static_cast<T>(values[i]) * (kinds[i] == kind::hidden ? 0 : density);
        }
      };
      std::visit(copy, stretch_.start);
    });
  }

  Finish<T> finish_of(std::size_t run, std::size_t step) const {
    const detail::Formats formats = setting_.declared;
    Finish<T> finish;
    // Noise frees a run from a value on which it stagnates, so half the runs have none. Under
    // directed rounding the bias outweighs it.
    if (run % 2 == 1 && !setting_[formats.compute].directed) {
      finish.noise = static_cast<T>(std::numeric_limits<T>::epsilon() *
                                    std::sqrt(12 * 2 * stepping_.variance));
      finish.seed = static_cast<std::uint32_t>(detail::mixed(run, step));
    }
    if (formats.storage != formats.compute &&
        (stretch_.stores_last || step + 1 < stretch_.steps())) {
      const detail::Model& memory = setting_.conversion(formats.storage);
      finish.memory_epsilon = static_cast<T>(memory.format.epsilon);
      finish.memory_least_gap = static_cast<T>(memory.format.smallest_subnormal);
      finish.memory_truncates = memory.may_truncate && !memory.directed;
    }
    return finish;
  }

  void carry_out(std::size_t run) const {
    load(run);
    const RunStep<T> take_step = stepping_.step_of(run);
    const int rounding = rounding_of(setting_[setting_.declared.compute], run);
    const auto on_cells = [&](std::size_t step, std::ptrdiff_t begin, std::ptrdiff_t end) {
      const Finish<T> finish = finish_of(run, step);
      const RunModes modes(rounding);
      take_step(finish, {state_after(run, step), state_after(run, step + 1), 0,
                         layout_.kinds.data(), begin, end});
    };
    sweep(layout_, 2 * sizeof(T), stretch_.steps(), on_cells);
  }

  PerRun errors_at(std::size_t cell, double reference) const {
    // A density has 21 bits, so its product with either part is exact.
    const double high = std::bit_cast<double>(std::bit_cast<std::uint64_t>(reference) >> 26 << 26);
    const double low = reference - high;
    PerRun errors{};
    for (std::size_t k = 0; k < sample_runs; ++k) errors[k] = planes_[k][cell];
    for (std::size_t k = 0; k < sample_runs; ++k) {
      errors[k] = (errors[k] - densities[k] * high - densities[k] * low) * detail::spacings[k];
    }
    return errors;
  }

  const detail::Setting& setting_;
  const Stretch& stretch_;
  const Layout& layout_;
  const RunStepping<T>& stepping_;
  Planes<T> planes_;
};

}  // namespace

template <std::floating_point T>
Bands band_of(const detail::Setting& setting, const Stretch& stretch, const Layout& layout,
              const RunStepping<T>& stepping, const Output& proven) {
  const Runs<T> runs(setting, stretch, layout, stepping);
  const detail::Model& output = setting.conversion(proven.format);
  Bands bands{large_vector<Band>(layout.size)};
  std::vector<PerRun> totals(block_count(layout.size));
  for_each_block(layout.size, [&](std::size_t begin, std::size_t end) {
    PerRun squares{};
    for (std::size_t i = begin; i < end; ++i) {
      bands.elements[i] = runs.band_at(i, proven.bounds[i], output, squares);
    }
    totals[begin / block_cells] = squares;
  });
  for (const PerRun& squares : totals) {
    for (std::size_t k = 0; k < sample_runs; ++k) bands.squares[k] += squares[k];
  }
  return bands;
}

template Bands band_of(const detail::Setting&, const Stretch&, const Layout&,
                       const RunStepping<float>&, const Output&);
template Bands band_of(const detail::Setting&, const Stretch&, const Layout&,
                       const RunStepping<double>&, const Output&);

}  // namespace errbound::bulk::grids
