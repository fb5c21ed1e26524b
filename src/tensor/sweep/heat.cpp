#include <algorithm>
#include <array>
#include <cmath>

#include "number/sample_functions.hpp"
#include "tensor/sweep/analysis.hpp"
#include "tensor/sweep/heat_factors.hpp"
#include "tensor/sweep/sweep.hpp"

namespace errbound::detail::sweep {
namespace {

std::uint8_t kind_of(std::span<const kernels::Cell> cells, std::size_t width, std::size_t i) {
  using enum kernels::Cell;
  if (cells[i] != free) return cells[i] == fixed ? kind::kept : kind::hidden;
  const auto conducts = [&](std::size_t other) { return cells[other] != insulator ? 1 : 0; };
  return static_cast<std::uint8_t>(kind::computed + conducts(i - width) + conducts(i + width) +
                                   conducts(i - 1) + conducts(i + 1));
}

class Heat {
 public:
  Heat(std::span<const kernels::Cell> cells, std::size_t width, double alpha, double dt)
      : width_(width), alpha_(alpha), dt_(dt), layout_(cells.size(), width) {
    std::vector<std::uint8_t> highest(block_count(cells.size()));
    for_each_block(cells.size(), [&](std::size_t begin, std::size_t end) {
      std::uint8_t* const kinds = layout_.kinds.data();
      for (std::size_t i = begin; i < end; ++i) kinds[i] = kind_of(cells, width, i);
      highest[begin / block_cells] = *std::max_element(kinds + begin, kinds + end);
    });
    for (const std::uint8_t own : highest) highest_kind_ = std::max(highest_kind_, own);
  }

  const Layout& layout() const { return layout_; }

  std::optional<BoundStepping> for_proof(const Setting& setting) const {
    std::optional<Allowances> allowed = allowances(setting);
    if (!allowed) return std::nullopt;
    const std::optional<HeatFactors> factors =
        heat_factors(setting[setting.declared.compute], *allowed, width_, alpha_, dt_);
    if (!factors) return std::nullopt;
    // The quick rule charges this to the dividend, so it takes the largest divisor too.
    const auto [relative, absolute] = factors->quotient_error;
    const double by_quotient = (relative * allowed->operations.least_normal + absolute) * gain;
    allowed->ordinary_size *= 1 + by_quotient / allowed->floor;
    allowed->floor = sum_up(allowed->floor, by_quotient);
    const auto step = [own = *allowed, all = *factors](const Slice<double>& slice) {
      return bound_heat_step(own, all, slice);
    };
    // The clamp may pass a negative subnormal, which the memory may then round down.
    const Model& memory = setting.conversion(setting.declared.storage);
    const double subnormals = setting[setting.declared.compute].flush_below;
    const double lowest = memory.directed ? -format_up(memory.format, subnormals) : -subnormals;
    return BoundStepping{*allowed, step, {lowest, 1}};
  }

  /// The longest sum is a weight: 1, the quarter, and one term for each neighbour.
  std::uint64_t longest_unordered_sum(const Proof&) const {
    return highest_kind_ > kind::computed ? highest_kind_ - kind::computed + 2U : 0;
  }

  template <std::floating_point T>
  RunStepping<T> for_runs(const Setting& setting) const {
    const Model& model = setting[setting.declared.compute];
    const auto step_of = [this, &model](std::size_t run) -> RunStep<T> {
      return [own = run_of<T>(model, run)](const Finish<T>& finish, const Slice<T>& slice) {
        run_step(own, finish, slice);
      };
    };
    // A quarter of the limit is each dividend's own.
    const double own = limit_at(model, Operation::divide, 1, 1) / 4 / model.format.epsilon;
    return {step_of, 4 * variance_of_addition + own * own,
            floor_in_runs(allowances(setting).value())};
  }

 private:
  /// No weights total more, since the inner one is positive.
  static constexpr double gain = 20;

  static std::optional<Allowances> allowances(const Setting& setting) {
    return Allowances::of(setting, 5, 4, gain);
  }

  /// The weights are scaled too, so that each run rounds them in its own way. What that does, and
  /// what the reciprocal's approximation does, is the same in every cell and every step.
  template <std::floating_point T>
  HeatRun<T> run_of(const Model& model, std::size_t run) const {
    const double density = densities[(5 * run + 3) % sample_runs];
    // Every other run takes the scalars as they are written.
    const double real_outer =
        run % 2 == 0 ? alpha_ * dt_ : real_outer_weight(model, alpha_, dt_).high;
    const auto outer = static_cast<T>(real_outer * density);
    const auto inner = static_cast<T>((1 - real_outer / 4) * density);
    const auto width = static_cast<std::ptrdiff_t>(width_);
    std::array<Tap, 5> taps{{{-width, outer}, {-1, outer}, {0, inner}, {1, outer}, {width, outer}}};
    order_for_run(taps, run);
    HeatRun<T> own{.hottest = static_cast<T>(densities[run])};
    for (std::size_t j = 0; j < taps.size(); ++j) {
      own.offsets[j] = taps[j].offset;
      own.weights[j] = static_cast<T>(taps[j].weight);
    }
    for (std::size_t k = 0; k < heat_kinds; ++k) {
      const double weight = inner + static_cast<double>(k) * outer;
      const double gap = gap_at(model.format, weight);
      // As in sample_chains.hpp: the k + 1 additions of a weight, in an order that is not known.
      const auto additions = static_cast<double>(k + 1);
      Sample reciprocal;
      reciprocal.centre = {1 / weight};
      add_noise(reciprocal, gap * std::sqrt(additions / 8) / (weight * weight), 0);
      add_approximation(reciprocal, Operation::reciprocal, weight,
                        limit_at(model, Operation::reciprocal, weight, 1 / weight));
      double error = reciprocal.errors[run];
      // A weight that leans one way takes its reciprocal the other, whose own lean may be either.
      if (model.directed) error -= lean_of(model, 1, run) * gap * additions / 2 / (weight * weight);
      own.reciprocals[kind::computed + k] = static_cast<T>(1 / weight + error);
    }
    return own;
  }

  std::size_t width_;
  double alpha_;
  double dt_;
  Layout layout_;
  std::uint8_t highest_kind_ = 0;
};

}  // namespace

std::optional<Gathered> heat(const Job& job, const Stretch& stretch,
                             std::span<const kernels::Cell> cells, std::size_t width, double alpha,
                             double dt) {
  const DefaultEnvironment environment;
  kernels::require_heat_grid(stretch.size(), cells, width);
  return swept(job, stretch, Heat(cells, width, alpha, dt));
}

}  // namespace errbound::detail::sweep
