#include "tensor/sweep/band.hpp"

#include <array>
#include <cfenv>
#include <cstdint>
#include <limits>
#include <vector>

#include "number/host.hpp"
#include "number/sample_rounding.hpp"
#include "tensor/sweep/scatter.hpp"
#include "tensor/sweep/sweep.hpp"

namespace errbound::detail::sweep {
namespace {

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

int rounding_of(const Model& model, std::size_t run) {
  if (!model.directed) return FE_TONEAREST;
  const double of_positive = lean_of(model, 1, run);
  if (of_positive != lean_of(model, -1, run)) return FE_TOWARDZERO;
  return of_positive > 0 ? FE_UPWARD : FE_DOWNWARD;
}

template <std::floating_point T>
class Runs {
 public:
  Runs(const Setting& setting, const Stretch& stretch, const Layout& layout,
       const RunStepping<T>& stepping)
      : setting_(setting),
        stretch_(stretch),
        layout_(layout),
        stepping_(stepping),
        planes_(layout, sample_runs + 1) {
    for (std::size_t run = 0; run < sample_runs; ++run) carry_out(run);
  }

  /// Of up to Scatter::cells cells, from the start of a group.
  void fill_bands(std::size_t first, std::span<const Bound> bounds, std::span<Band> bands,
                  const Model& output, PerRun& squares) const {
    std::array<double, Scatter::cells> references{};
    references.fill(not_a_number);
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      if (layout_.kinds[first + i] >= kind::computed && bounds[i].lo != bounds[i].hi) {
        references[i] = bounds[i].reference;
      }
    }
    Scatter scatter{};
    scatter_of(planes_[0] + first, planes_.stride(),
               std::span(references).first(whole_groups(bounds.size())), scatter, squares);
    // As SampleRules::store. In f64 the reference is itself rounded.
    const bool whole_gap =
        output.directed || output.may_truncate || output.format.format == Format::f64;
    const double most_underflow = stepping_.floor * static_cast<double>(stretch_.steps());
    for (std::size_t i = 0; i < bounds.size(); ++i) {
      const Bound& bound = bounds[i];
      const double size = std::fabs(bound.reference);
      const double farthest = size + 15 * scatter.mean_size[i];
      double rounding = gap_at(output.format, farthest) * (whole_gap ? 1 : 0.5);
      if (size < output.flush_below) rounding = std::max(rounding, size);
      const double underflow = std::min(bound.hi - bound.lo, most_underflow);
      bands[i] =
          farthest <= output.format.largest
              ? Band{scatter.spread[i], 2 * std::fabs(scatter.mean[i]) + rounding + underflow}
              : Band{infinity, 0};
    }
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

  Finish<T> finish_of(std::size_t run, bool is_stored) const {
    const Formats formats = setting_.declared;
    Finish<T> finish;
    finish.fuses = run % 8 >= 4;
    // Noise frees a run from a value on which it stagnates, so half the runs have none. Under
    // directed rounding the bias outweighs it.
    if (run % 2 == 1 && !setting_[formats.compute].directed) {
      finish.noise = static_cast<T>(std::numeric_limits<T>::epsilon() *
                                    std::sqrt(12 * 2 * stepping_.variance));
    }
    if (formats.storage != formats.compute && is_stored) {
      const Model& memory = setting_.conversion(formats.storage);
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
    const std::array finishes{finish_of(run, true), finish_of(run, stretch_.stores_last)};
    const auto on_cells = [&](std::size_t step, std::ptrdiff_t begin, std::ptrdiff_t end) {
      Finish<T> finish = finishes[step + 1 < stretch_.steps() ? 0 : 1];
      finish.seed = static_cast<std::uint32_t>(mixed(run, step));
      const RunModes modes(rounding);
      take_step(finish, {state_after(run, step), state_after(run, step + 1), 0,
                         layout_.kinds.data(), begin, end});
    };
    sweep(layout_, 2 * sizeof(T), stretch_.steps(), on_cells);
  }

  const Setting& setting_;
  const Stretch& stretch_;
  const Layout& layout_;
  const RunStepping<T>& stepping_;
  Planes<T> planes_;
};

}  // namespace

template <std::floating_point T>
Bands band_of(const Setting& setting, const Stretch& stretch, const Layout& layout,
              const RunStepping<T>& stepping, const Output& proven) {
  const Runs<T> runs(setting, stretch, layout, stepping);
  const Model& output = setting.conversion(proven.format);
  Bands bands{tuned::large_vector<Band>(layout.size)};
  std::vector<PerRun> totals(block_count(layout.size));
  for_each_block(layout.size, [&](std::size_t begin, std::size_t end) {
    PerRun squares{};
    for (std::size_t first = begin; first < end; first += Scatter::cells) {
      const std::size_t count = std::min(Scatter::cells, end - first);
      runs.fill_bands(first, std::span(proven.bounds).subspan(first, count),
                      std::span(bands.elements).subspan(first, count), output, squares);
    }
    totals[begin / block_cells] = squares;
  });
  for (const PerRun& squares : totals) {
    for (std::size_t k = 0; k < sample_runs; ++k) bands.squares[k] += squares[k];
  }
  return bands;
}

template Bands band_of(const Setting&, const Stretch&, const Layout&, const RunStepping<float>&,
                       const Output&);
template Bands band_of(const Setting&, const Stretch&, const Layout&, const RunStepping<double>&,
                       const Output&);

}  // namespace errbound::detail::sweep
