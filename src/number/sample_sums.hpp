#pragma once

// What the additions of a sum typically do, in any of the orders that kernels use: forward,
// backward, shuffled, in blocks or in strides. docs/proofs/band.md describes the model.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstdint>
#include <numbers>
#include <span>

#include "number/sample_chains.hpp"

namespace errbound::detail {

/// What closing needs of a chain. The squares and the sizes are in units of the reach.
struct ChainSummary {
  double reach;  ///< The binade of the largest partial sums.
  double squares;
  double sizes;
  std::uint32_t seed;
  band::ChainErrors errors;
};

inline ChainSummary summary_of_short(const Model& model, const Sample& x) {
  const Chain& chain = x.chain;
  const double per_unit = power_of_two(-chain.scale);
  double squares = 0;
  double sizes = 0;
  for (std::size_t i = 0; i < chain.count; ++i) {
    squares += chain.terms[i] * per_unit * (chain.terms[i] * per_unit);
    sizes += std::fabs(chain.terms[i] * per_unit);
  }
  const int scale = shuffled_scale(chain.scale, squares);
  const double shrink = power_of_two(chain.scale - scale);
  const auto count = static_cast<int>(chain.count);
  return {power_of_two(scale), squares * shrink * shrink, sizes * shrink,
          static_cast<std::uint32_t>(hash_of(std::fabs(x.centre.high)) * golden_ratio >> 32),
          band::chain_errors(model, count, 0, count, x.fusable)};
}

ERRBOUND_LEAN inline ChainSummary summary_of_long(const Model& model, const Sample& x,
                                                  std::uint64_t depth) {
  Chain chain = x.chain;
  cover_partial_sums(chain, model.format, x.centre.high);
  const Chain::Totals& totals = chain.totals;
  const auto count = static_cast<double>(chain.count);
  band::ChainErrors errors =
      band::chain_errors(model, count, totals.drift, static_cast<double>(depth), x.fusable);
  // Since the search, the lanes have got more terms and larger gaps.
  const double searched = last_search(chain.logged);
  const double growth = searched > 0 ? chain.logged / searched : 1;
  const double in_lanes =
      growth * band::drift_in_lanes(growth * totals.lanes_drift, totals.joining_gap,
                                    std::min(count, static_cast<double>(depth)));
  if (in_lanes > std::fabs(errors.drift)) errors.drift = std::copysign(in_lanes, errors.drift);
  return {power_of_two(chain.scale), totals.squares, totals.sizes, totals.seed, errors};
}

/// Of directed roundings and of tensor cores.
ERRBOUND_LEAN inline void add_bias(const Model& model, std::span<const TensorCore> cores,
                                   Simulated& x, double count, ChainSummary summary) {
  const double gap = gap_at(model.format, summary.reach);
  // A small total does not tell the sign of the partial sums. Such chains must not cancel.
  const double sign = std::fabs(x.centre.high) < summary.reach / 2 ? 1 : x.centre.high;
  for (std::size_t k = 0; summary.errors.lean > 0 && k < sample_runs; ++k) {
    x.errors[k] += gap * summary.errors.lean * lean_of(model, sign, k);
  }
  if (x.on_cores && cores.empty()) {
    add_noise(x, gap, summary.seed + 1);  // Rounding to odd moves a whole gap for the least term.
  } else if (x.on_cores && summary.squares > 0) {
    const double one_sided =
        std::fabs(x.centre.high) / summary.reach / std::sqrt(count * summary.squares);
    const band::Truncation cuts = band::truncation_on(coarsest(cores), count, one_sided);
    for (double& error : x.errors) error -= std::copysign(cuts.loss * summary.reach, x.centre.high);
    add_noise(x, cuts.noise * summary.reach, summary.seed + 1);
  }
}

/// Whether closing would leave its runs as they are. Two terms have only one order.
inline bool is_complete(const Model& model, const Sample& x) {
  if (x.chain.count != 2 || x.fusable || x.on_cores) return x.chain.count == 0;
  const double reach = power_of_two(x.chain.scale);
  return reach >= 0x1p60 * model.flush_below && 8 * reach < model.format.largest;
}

/// Gives `x`, a copy of the runs of a sum, the errors of the additions. `cores` gives the tensor
/// cores.
template <std::invocable Cores>
void close_chain(const Model& model, const Cores& cores, const Sample& sum, Simulated& x,
                 std::uint64_t depth) {
  const Chain& chain = sum.chain;
  if (chain.count > 0) {
    const ChainSummary summary =
        is_long(chain) ? summary_of_long(model, sum, depth) : summary_of_short(model, sum);
    const double gap = gap_at(model.format, summary.reach);
    const auto count = static_cast<double>(chain.count);
    const bool spares = is_iterated(x);
    if (is_long(chain)) {
      round_runs(model, x);
      add_noise(x, gap * drift_share * summary.errors.drift, 0, spares);
    }
    double own = gap * std::sqrt(band::own_variance(summary.errors));
    if (summary.reach < 0x1p60 * model.flush_below) [[unlikely]] {
      own = std::hypot(own, band::flush_noise(model, count, summary.reach));
    }
    // Half its variance is shared with the sums that begin alike, as prefixes do. The other half is
    // not, since even the same terms may be added in two orders.
    add_noise(x, own * (std::numbers::sqrt2 / 2), summary.seed, spares);
    add_noise(x, own * (std::numbers::sqrt2 / 2), (chain.count << 32) ^ chain.serial, spares);
    if (model.directed || x.on_cores) [[unlikely]]
      add_bias(model, cores(), x, count, summary);
    // Some order adds up all the terms of one sign first. If that overflows, nothing is typical.
    const double one_sign = summary.sizes / 2 * summary.reach + std::fabs(x.centre.high) / 2;
    if (one_sign * (1 + model.format.epsilon) > model.format.largest) forget_errors(x);
    x.held = model.format.format;
  }
  // A lone product has yet to meet the addition that may round to odd.
  x.on_cores = x.on_cores && chain.count == 0 && cores().empty();
  x.fusable = false;
}

}  // namespace errbound::detail
