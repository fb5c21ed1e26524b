#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "analysis/iterate/deviations.hpp"
#include "rules/rounding.hpp"
#include "tensor/sweep/analysis.hpp"

namespace errbound::detail::sweep {
namespace {

class Stencil {
 public:
  Stencil(const Stretch& stretch, kernels::Extents grid, std::span<const double> weights,
          kernels::Extents window)
      : stretch_(stretch),
        window_size_(weights.size()),
        places_(box_indices(grid, {}, window)),
        layout_(stretch.size(), centre()) {
    for (std::size_t i = 0; i < weights.size(); ++i) {
      if (weights[i] == 0) continue;
      const double size = std::fabs(weights[i]);
      taps_.push_back(
          {static_cast<std::ptrdiff_t>(places_[i] - centre()), weights[i], binade(size) == size});
      gain_ = sum_up(gain_, size);
    }
    const std::vector<std::size_t> rows =
        box_indices(grid, {}, {grid[0] - window[0] + 1, grid[1] - window[1] + 1, 1});
    for (std::size_t first = 0; first < layout_.size; first += grid[0] * grid[1] * grid[2]) {
      for (const std::size_t row : rows) {
        std::fill_n(&layout_.kinds[first + row + centre()], grid[2] - window[2] + 1,
                    kind::computed);
      }
    }
  }

  const Layout& layout() const { return layout_; }

  std::optional<BoundStepping> for_proof(const Setting& setting) const {
    const std::optional<Allowances> allowed = allowances(setting);
    if (!allowed || !is_in_scope(setting)) return std::nullopt;
    return BoundStepping{*allowed, [this, own = *allowed](const Slice<double>& slice) {
                           return bound_stencil_step(own, taps_, slice);
                         }};
  }

  static std::uint64_t longest_unordered_sum(const Proof& proof) {
    return use_declared_order() == Order::any() && proof.most_terms > 2 ? proof.most_terms : 0;
  }

  template <std::floating_point T>
  RunStepping<T> for_runs(const Setting& setting) const {
    const auto step_of = [this](std::size_t run) -> RunStep<T> {
      std::vector<Tap> taps = taps_;
      order_for_run(taps, run);
      return
          [taps](const Finish<T>& finish, const Slice<T>& slice) { run_step(taps, finish, slice); };
    };
    const auto additions =
        static_cast<double>(std::min<std::uint64_t>(depth(setting), taps_.size() - 1));
    const Allowances allowed = allowances(setting).value();
    return {step_of, additions * variance_of_addition, floor_in_runs(allowed, gain_)};
  }

 private:
  std::size_t centre() const { return places_[places_.size() / 2]; }

  /// Throws Error if no sum of the window has the declared order.
  std::uint64_t depth(const Setting& setting) const {
    if (setting.declared.sums_as_trees && setting.order == Order::any()) {
      return std::bit_width(taps_.size() - 1);
    }
    return depth_of(setting.order, window_size_);
  }

  std::optional<Allowances> allowances(const Setting& setting) const {
    return taps_.empty() ? std::nullopt
                         : Allowances::of(setting, taps_.size(), depth(setting), gain_);
  }

  bool is_in_scope(const Setting& setting) const {
    const Formats formats = setting.declared;
    // No weight may be flushed, or make the host's products underflow.
    const double least = std::max({setting[formats.compute].flush_below, 0x1p-100,
                                   setting.conversion(formats.storage).flush_below});
    for (const Tap& tap : taps_) {
      if (!(least <= std::fabs(tap.weight) && std::fabs(tap.weight) <= 0x1p100)) return false;
      // There `iterate` follows how the errors of both signs cancel.
      if (tap.weight < 0 && stretch_.steps() > 1 &&
          layout_.size <= Deviations::most_dense_elements) {
        return false;
      }
    }
    // The padding of an end that lies on a value of the format would cost a whole gap.
    return taps_.size() > 2 || !setting[formats.compute].directed;
  }

  const Stretch& stretch_;
  std::size_t window_size_;
  std::vector<std::size_t> places_;  ///< Of the window's cells, from its corner.
  Layout layout_;
  std::vector<Tap> taps_;
  double gain_ = 0;
};

}  // namespace

std::optional<Gathered> stencil(const Job& job, const Stretch& stretch, kernels::Extents grid,
                                std::span<const double> weights, kernels::Extents window) {
  const DefaultEnvironment environment;
  return swept(job, stretch, Stencil(stretch, grid, weights, window));
}

}  // namespace errbound::detail::sweep
