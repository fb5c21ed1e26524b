#pragma once

// What the additions of a sum typically do, in any of the orders that kernels use: forward,
// backward, shuffled, in blocks or in strides. docs/typical.md describes the model.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <numbers>
#include <span>
#include <vector>

#include "number/sample_log.hpp"
#include "number/sample_rounding.hpp"
#include "number/setting.hpp"
#include "rules/resonance.hpp"

namespace errbound::detail {

/// The runs carry out the additions of a short chain. In a repeated step they carry out this many,
/// since all of them decide where a state stagnates.
inline constexpr std::uint64_t short_step = 128;

/// The ladder starts this many grids below that of the largest partial sums.
inline constexpr int rungs_below = 2;

/// Kept where both 2^exponent and its reciprocal are normal.
inline int scale_of(double x) {
  return std::clamp(static_cast<int>((hash_of(x) >> 52) & 0x7ff) - 1023, -1022, 1022);
}

/// The lowest rung's grid points in 2^scale.
inline double points_per_unit(const FormatInfo& format) {
  return power_of_two(format.precision - 1 + rungs_below);
}

/// Moves a chain, whose terms total `total`, to a larger scale.
inline void raise_scale(Chain& chain, const FormatInfo& format, double total, int scale) {
  if (scale <= chain.scale) return;
  const auto shift = static_cast<std::size_t>(scale - chain.scale);
  const double shrink = shift < 1023 ? power_of_two(chain.scale - scale) : 0;
  chain.scale = scale;
  chain.squares *= shrink * shrink;
  chain.sizes *= shrink;
  for (float* gaps : {&chain.drift, &chain.lanes_drift, &chain.joining_gap}) {
    *gaps *= static_cast<float>(shrink);
  }
  const auto count = static_cast<double>(chain.count);
  const double mean = total * power_of_two(-scale) / count;
  const double scatter = std::sqrt(std::max(chain.squares / count - mean * mean, 0.0));
  const std::size_t kept = chain.ladder.size() - std::min(shift, chain.ladder.size());
  for (std::size_t j = 0; j < kept; ++j) chain.ladder[j] = chain.ladder[j + shift];
  double points = points_per_unit(format) * power_of_two(-static_cast<int>(kept));
  for (std::size_t j = kept; j < chain.ladder.size(); ++j, points /= 2) {
    // On a new rung, terms that lie within half its grid err as their mean does. Others cancel.
    const double alike = scatter * points < 0.5 ? std::rint(mean * points) - mean * points : 0;
    chain.ladder[j] = static_cast<float>(alike * count);
  }
}

/// The largest so far counts, since a kernel may split the sum where the errors begin to cancel.
inline void note_drift(Chain& chain) {
  float gaps = 1.0F / (1 << rungs_below);
  for (std::size_t j = 0; j <= rungs_below; ++j, gaps *= 2) {
    if (std::fabs(chain.ladder[j] * gaps) > std::fabs(chain.drift))
      chain.drift = chain.ladder[j] * gaps;
  }
}

/// Raises the scale to the largest partial sum: as written, or of shuffled terms.
inline void cover_partial_sums(Chain& chain, const FormatInfo& format, double total) {
  int scale = scale_of(total);
  if (chain.squares >= 4) {
    scale = std::max(scale, std::min(chain.scale + scale_of(std::sqrt(chain.squares)), 1022));
  }
  raise_scale(chain, format, total, scale);
  note_drift(chain);
}

/// An accumulator is a multiple of its gap, so adding a term errs by what rounding that term to the
/// gap does, wherever in the sum it comes. The ladder totals those errors for each gap.
inline void climb_ladder(Chain& chain, double points, float times) {
  constexpr double above_all_rungs = 0x1p16;
  auto rung = static_cast<float>(points - whole(points / above_all_rungs) * above_all_rungs);
  static constexpr auto halves = [] {
    decltype(Chain::ladder) all{1};
    for (std::size_t j = 1; j < all.size(); ++j) all[j] = all[j - 1] / 2;
    return all;
  }();
  for (std::size_t j = 0; j < halves.size(); ++j) {
    const float own = rung * halves[j];
    chain.ladder[j] += times * (own + 0x1.8p23F - 0x1.8p23F - own);
  }
}

inline void cover_lanes(Chain& chain, const FormatInfo& format, double total,
                        const Resonance& lanes) {
  if (lanes.reach == 0) return;
  raise_scale(chain, format, total, scale_of(lanes.reach));
  const double gap = gap_at(format, power_of_two(chain.scale));
  chain.lanes_drift = std::max(chain.lanes_drift, static_cast<float>(lanes.drift / gap));
  chain.joining_gap =
      std::max(chain.joining_gap, static_cast<float>(gap_at(format, lanes.joining) / gap));
}

/// The log may have lost a chain's terms by its end, so resonance is sought as it grows: at 12, 16,
/// 24, 32, 48 terms and so on. This is the last such number.
inline std::uint32_t last_search(std::uint32_t logged) {
  return logged < least_resonant_terms ? 0 : logged & (std::bit_floor(logged) / 2 * 3);
}

/// `total` includes the term.
inline void log_term(Chain& chain, const Model& model, double total, double term) {
  TermLog& log = TermLog::of_this_thread();
  chain.entry = log.append(chain.entry, term);
  ++chain.logged;
  if (chain.logged != last_search(chain.logged) ||
      is_one_sided(total * power_of_two(-chain.scale), chain.sizes))
    return;
  const std::vector<double> terms = log.terms_up_to(chain.entry);
  cover_lanes(chain, model.format, total,
              resonance_of(model, terms, chain.logged / static_cast<double>(terms.size())));
}

/// `total` is that of the terms so far.
inline void add_term(Chain& chain, const FormatInfo& format, double total, double term,
                     std::uint64_t times) {
  const auto repeats = static_cast<double>(times);
  const int own_scale = scale_of(term * repeats);
  if (chain.count == 0) {
    chain.scale = own_scale;
    chain.serial = next_serial();
  }
  raise_scale(chain, format, total, own_scale);
  const double units = term * power_of_two(-chain.scale);
  chain.squares += repeats * units * units;
  chain.sizes += repeats * std::fabs(units);
  climb_ladder(chain, units * points_per_unit(format), static_cast<float>(repeats));
  if (chain.count < short_chain) {
    chain.seed = static_cast<std::uint32_t>(mixed(chain.seed, hash_of(term)));
  }
  chain.count += std::min(times, ~chain.count);
  cover_partial_sums(chain, format, total + term * repeats);
}

inline void add_chain(Chain& chain, const FormatInfo& format, double total, Chain other,
                      double other_total) {
  raise_scale(chain, format, total, other.scale);
  raise_scale(other, format, other_total, chain.scale);
  chain.squares += other.squares;
  chain.sizes += other.sizes;
  chain.rises += other.rises;
  if (std::fabs(other.drift) > std::fabs(chain.drift)) chain.drift = other.drift;
  chain.lanes_drift += other.lanes_drift;
  chain.joining_gap = std::max(chain.joining_gap, other.joining_gap);
  for (std::size_t j = 0; j < chain.ladder.size(); ++j) chain.ladder[j] += other.ladder[j];
  if (chain.count < short_chain) {
    chain.seed = static_cast<std::uint32_t>(mixed(chain.seed, other.seed));
  }
  chain.count += std::min(other.count, ~chain.count);
  cover_partial_sums(chain, format, total + other_total);
}

inline band::ChainErrors errors_of(const Model& model, const Sample& x, std::uint64_t depth) {
  const Chain& chain = x.chain;
  const auto count = static_cast<double>(chain.count);
  band::ChainErrors errors =
      band::chain_errors(model, count, chain.drift, static_cast<double>(depth), x.fusable);
  if (chain.count <= short_chain) return errors;
  // Since the search, the lanes have got more terms and larger gaps.
  const double searched = last_search(chain.logged);
  const double growth = searched > 0 ? chain.logged / searched : 1;
  const double in_lanes =
      growth * band::drift_in_lanes(growth * chain.lanes_drift, chain.joining_gap,
                                    std::min(count, static_cast<double>(depth)));
  if (in_lanes > std::fabs(errors.drift)) errors.drift = std::copysign(in_lanes, errors.drift);
  return errors;
}

inline void add_truncation(Sample& x, const TensorCore& core) {
  const Chain& chain = x.chain;
  const auto count = static_cast<double>(chain.count);
  const double unit = power_of_two(chain.scale);
  const band::Truncation cuts = band::truncation_on(
      core, count, std::fabs(x.centre.high) / unit / std::sqrt(count * chain.squares));
  for (double& error : x.errors) error -= std::copysign(cuts.loss * unit, x.centre.high);
  add_noise(x, cuts.noise * unit, chain.seed + 1);
}

/// The runs that are not quiet get all the noise.
inline void keep_half_quiet(Sample& x, const PerRun& before) {
  for (std::size_t k = 0; k < sample_runs; ++k) {
    x.errors[k] = before[k] + (is_quiet(k) ? 0 : std::numbers::sqrt2 * (x.errors[k] - before[k]));
  }
}

/// Gives the runs the errors of the additions, and makes the sum one number.
inline void close_chain(const Model& model, std::span<const TensorCore> cores, Sample& x,
                        std::uint64_t depth = ~std::uint64_t{0}) {
  if (x.chain.count == 0 && !x.fusable && !x.on_cores) return;
  if (x.chain.count >= 2) {
    if (x.chain.count > short_chain) cover_partial_sums(x.chain, model.format, x.centre.high);
    const double reach = power_of_two(x.chain.scale);
    const double gap = gap_at(model.format, reach);
    const band::ChainErrors errors = errors_of(model, x, depth);
    if (x.chain.count > short_chain) round_runs(model, x);
    const PerRun as_written = x.errors;
    add_noise(x, gap * drift_share * errors.drift, 0);
    double own = gap * std::sqrt(band::own_variance(errors));
    if (reach < 0x1p60 * model.flush_below) {
      own = std::hypot(own, band::flush_noise(model, static_cast<double>(x.chain.count), reach));
    }
    // Half its variance is shared with the sums that begin alike, as prefixes do. The other half is
    // not, since even the same terms may be added in two orders.
    add_noise(x, own / std::numbers::sqrt2, x.chain.seed);
    add_noise(x, own / std::numbers::sqrt2, mixed(x.chain.serial, x.chain.count));
    if (is_iterated(x)) keep_half_quiet(x, as_written);
    // A small total does not tell the sign of the partial sums. Such chains must not cancel.
    const double sign = std::fabs(x.centre.high) < reach / 2 ? 1 : x.centre.high;
    for (std::size_t k = 0; errors.lean > 0 && k < sample_runs; ++k) {
      x.errors[k] += gap * errors.lean * lean_of(model, sign, k);
    }
    if (x.on_cores && cores.empty()) {
      add_noise(x, gap, x.chain.seed + 1);  // Rounding to odd moves a whole gap for the least term.
    } else if (x.on_cores && x.chain.squares > 0) {
      add_truncation(x, coarsest(cores));
    }
    // Some order adds up all the terms of one sign first. If that overflows, nothing is typical.
    const double one_sign = (x.chain.sizes + std::fabs(x.centre.high) / reach) / 2;
    if (one_sign * (1 + model.format.epsilon) > model.format.largest / reach) forget_errors(x);
    x.held = model.format.format;
  }
  // A lone product has yet to meet the addition that may round to odd.
  x.on_cores = x.on_cores && cores.empty() && x.chain.count < 2;
  x.chain = {};
  x.fusable = false;
}

}  // namespace errbound::detail
