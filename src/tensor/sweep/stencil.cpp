// A stencil as a scheme.

#include <algorithm>
#include <bit>
#include <cmath>
#include <vector>

#include "analysis/iterate/deviations.hpp"
#include "tensor/sweep/scheme.hpp"

namespace errbound::detail::sweep {
namespace {

bool is_in_scope(const Setting& setting, const Stretch& stretch, std::span<const Tap> taps) {
  const Formats formats = setting.declared;
  // No weight may be flushed, or make the host's products underflow.
  const double least = std::max({setting[formats.compute].flush_below, 0x1p-100,
                                 setting.conversion(formats.storage).flush_below});
  for (const Tap& tap : taps) {
    if (!(least <= tap.size.centre && tap.size.centre <= 0x1p100)) return false;
    // There `iterate` follows how the errors of both signs cancel.
    if (tap.is_negative && stretch.steps() > 1 &&
        stretch.size() <= Deviations::most_dense_elements) {
      return false;
    }
  }
  // The padding of an end that lies on a value of the format would cost a whole gap.
  return taps.size() > (setting[formats.compute].directed ? 2 : 0);
}

}  // namespace

std::optional<Gathered> stencil(const Job& job, const Stretch& stretch, kernels::Extents grid,
                                std::span<const double> weights, kernels::Extents window) {
  const DefaultEnvironment environment;
  const Setting& setting = job.setting;
  const std::vector<std::size_t> places = box_indices(grid, {}, window);
  const std::size_t centre = places[places.size() / 2];
  std::vector<Tap> taps;
  double gain = 0;
  for (std::size_t i = 0; i < weights.size(); ++i) {
    if (weights[i] == 0) continue;
    const double size = std::fabs(weights[i]);
    taps.push_back({static_cast<std::ptrdiff_t>(places[i] - centre), {size}, weights[i] < 0});
    gain = sum_up(gain, size);
  }
  if (!is_in_scope(setting, stretch, taps)) return std::nullopt;
  const std::uint64_t depth = setting.declared.sums_as_trees && setting.order == Order::any()
                                  ? std::bit_width(taps.size() - 1)
                                  : depth_of(setting.order, weights.size());
  const std::optional<Allowances> allowed = Allowances::of(setting, taps.size(), depth, gain);
  if (!allowed) return std::nullopt;

  Scheme scheme{{stretch.size(), centre}, *allowed, taps};
  const std::vector<std::size_t> rows =
      box_indices(grid, {}, {grid[0] - window[0] + 1, grid[1] - window[1] + 1, 1});
  for (std::size_t first = 0; first < stretch.size(); first += grid[0] * grid[1] * grid[2]) {
    for (const std::size_t row : rows) {
      std::fill_n(&scheme.layout.kinds[first + row + centre], grid[2] - window[2] + 1,
                  kind::computed);
    }
  }
  scheme.constants_of = [&](std::size_t) { return RunConstants{taps}; };
  scheme.variance =
      static_cast<double>(std::min<std::uint64_t>(depth, taps.size() - 1)) * variance_of_addition;
  scheme.gain = gain;

  std::optional<Swept> all = swept(job, stretch, scheme);
  if (!all) return std::nullopt;
  if (use_declared_order() == Order::any() && all->most_terms > 2) {
    note_unordered_sum(all->most_terms);
  }
  return std::move(all->gathered);
}

}  // namespace errbound::detail::sweep
