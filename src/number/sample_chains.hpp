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

#include "number/names.hpp"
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

ERRBOUND_LEAN inline void move_to_scale(Chain& chain, const FormatInfo& format, double total,
                                        int scale) {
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

/// Moves a long chain, whose terms total `total`, to a larger scale.
inline void raise_scale(Chain& chain, const FormatInfo& format, double total, int scale) {
  if (scale > chain.scale) move_to_scale(chain, format, total, scale);
}

/// That of shuffled terms, which have these squares.
inline int shuffled_scale(int scale, double squares) {
  return std::min(scale + std::max(scale_of(squares), 0) / 2, 1022);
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
  raise_scale(chain, format, total,
              std::max(scale_of(total), shuffled_scale(chain.scale, chain.squares)));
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
#pragma omp simd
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

/// The log may have lost a chain's terms by its end, so resonance is sought as it grows: at 12, 24,
/// 48 terms and so on. This is the last such number.
inline std::uint32_t last_search(std::uint32_t logged) {
  return logged < least_resonant_terms ? 0 : std::bit_floor(logged / 3) * 3;
}

ERRBOUND_LEAN inline void seek_resonance(Chain& chain, const Model& model, double total) {
  if (is_one_sided(total * power_of_two(-chain.scale), chain.sizes)) return;
  const std::span<const double> terms = TermLog::of_this_thread().terms_up_to(chain.entry, chain.logged);
  cover_lanes(chain, model.format, total,
              resonance_of(model, terms, chain.logged / static_cast<double>(terms.size())));
}

/// `total` includes the term.
inline void log_term(Chain& chain, const Model& model, double total, double term) {
  chain.entry = TermLog::of_this_thread().append(chain.entry, term);
  ++chain.logged;
  if (chain.logged == last_search(chain.logged)) seek_resonance(chain, model, total);
}

/// To a long chain. `total` is that of the terms so far.
inline void add_term(Chain& chain, const FormatInfo& format, double total, double term,
                     std::uint64_t times) {
  const auto repeats = static_cast<double>(times);
  raise_scale(chain, format, total, scale_of(term * repeats));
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

inline bool is_long(const Chain& chain) { return chain.count > short_chain; }

/// To a short chain that has room.
inline void keep_term(Chain& chain, double term) {
  static_assert(short_chain == std::tuple_size_v<decltype(Chain::terms)>);
  if (chain.count == 0) {
    chain.scale = scale_of(term);
    chain.serial = static_cast<std::uint32_t>(next_name());
  }
  chain.terms[chain.count++] = term;
  chain.scale = std::max(chain.scale, scale_of(term));
}

/// A short chain, in the form of a long one.
ERRBOUND_LEAN inline Chain lengthened(const Chain& chain, const Model& model, bool is_logged) {
  Chain own{.scale = scale_of(chain.terms.front()),
            .serial = chain.serial,
            .rises = chain.rises,
            .ladder = {}};
  double total = 0;
  for (const double term : std::span(chain.terms).first(chain.count)) {
    add_term(own, model.format, total, term, 1);
    total += term;
    if (is_logged) log_term(own, model, total, term);
  }
  raise_scale(own, model.format, total, chain.scale);
  return own;
}

/// Both are in the long form.
ERRBOUND_LEAN inline void add_chain(Chain& chain, const FormatInfo& format, double total,
                                    Chain other, double other_total) {
  raise_scale(chain, format, total, other.scale);
  raise_scale(other, format, other_total, chain.scale);
  chain.squares += other.squares;
  chain.sizes += other.sizes;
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

/// Gives the chain of `total`, which has some terms, those of `term` too. `sum` is the new total.
inline void join(Sample& total, const Sample& term, std::uint64_t times, double sum,
                 const Model& model, bool may_stride) {
  Chain& chain = total.chain;
  const Chain& other = term.chain;
  chain.rises += other.rises;
  const std::uint64_t more = other.count == 0 ? times : other.count;
  if (!is_long(chain) && more <= short_chain - chain.count) {
    for (std::size_t i = 0; i < more; ++i) {
      keep_term(chain, other.count == 0 ? term.centre.high : other.terms[i]);
    }
    chain.scale = std::max({chain.scale, scale_of(sum), other.count == 0 ? chain.scale : other.scale});
    chain.entry = chain.rises < 2 ? 0 : ~next_name();
    return;
  }
  // The shorter of two chains is one term in the log of the longer.
  const bool is_shorter = chain.logged < other.logged;
  const double before = total.centre.high;
  if (!is_long(chain)) chain = lengthened(chain, model, may_stride && !is_shorter);
  if (other.count == 0) {
    add_term(chain, model.format, before, term.centre.high, times);
  } else {
    add_chain(chain, model.format, before, is_long(other) ? other : lengthened(other, model, false),
              term.centre.high);
  }
  if (is_shorter) {
    chain.entry = other.entry;
    chain.logged = other.logged;
  }
  if (may_stride) log_term(chain, model, sum, is_shorter ? before : term.centre.high);
}

/// Fills in what closing reads of a short chain.
inline void tally_terms(Chain& chain, double total) {
  const double per_unit = power_of_two(-chain.scale);
  double squares = 0;
  double sizes = 0;
  for (std::size_t i = 0; i < chain.count; ++i) {
    squares += chain.terms[i] * per_unit * (chain.terms[i] * per_unit);
    sizes += std::fabs(chain.terms[i] * per_unit);
  }
  const int scale = shuffled_scale(chain.scale, squares);
  const double shrink = power_of_two(chain.scale - scale);
  chain.scale = scale;
  chain.squares = squares * shrink * shrink;
  chain.sizes = sizes * shrink;
  chain.seed = static_cast<std::uint32_t>(hash_of(std::fabs(total)) * 0x9e37'79b9'7f4a'7c15 >> 32);
}

inline band::ChainErrors errors_of(const Model& model, const Sample& x, std::uint64_t depth) {
  const Chain& chain = x.chain;
  const auto count = static_cast<double>(chain.count);
  band::ChainErrors errors =
      band::chain_errors(model, count, chain.drift, static_cast<double>(depth), x.fusable);
  if (!is_long(chain)) return errors;
  // Since the search, the lanes have got more terms and larger gaps.
  const double searched = last_search(chain.logged);
  const double growth = searched > 0 ? chain.logged / searched : 1;
  const double in_lanes =
      growth * band::drift_in_lanes(growth * chain.lanes_drift, chain.joining_gap,
                                    std::min(count, static_cast<double>(depth)));
  if (in_lanes > std::fabs(errors.drift)) errors.drift = std::copysign(in_lanes, errors.drift);
  return errors;
}

ERRBOUND_LEAN inline void add_truncation(Sample& x, const TensorCore& core) {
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
    if (is_long(x.chain)) {
      cover_partial_sums(x.chain, model.format, x.centre.high);
    } else {
      tally_terms(x.chain, x.centre.high);
    }
    const double reach = power_of_two(x.chain.scale);
    const double gap = gap_at(model.format, reach);
    const band::ChainErrors errors = errors_of(model, x, depth);
    if (is_long(x.chain)) round_runs(model, x);
    const PerRun as_written = x.errors;
    add_noise(x, gap * drift_share * errors.drift, 0);
    double own = gap * std::sqrt(band::own_variance(errors));
    if (reach < 0x1p60 * model.flush_below) {
      own = std::hypot(own, band::flush_noise(model, static_cast<double>(x.chain.count), reach));
    }
    // Half its variance is shared with the sums that begin alike, as prefixes do. The other half is
    // not, since even the same terms may be added in two orders.
    add_noise(x, own * (std::numbers::sqrt2 / 2), x.chain.seed);
    add_noise(x, own * (std::numbers::sqrt2 / 2), mixed(x.chain.serial, x.chain.count));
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
    const double one_sign = x.chain.sizes / 2 * reach + std::fabs(x.centre.high) / 2;
    if (one_sign * (1 + model.format.epsilon) > model.format.largest) forget_errors(x);
    x.held = model.format.format;
  }
  // A lone product has yet to meet the addition that may round to odd.
  x.on_cores = x.on_cores && cores.empty() && x.chain.count < 2;
  x.chain = {};
  x.fusable = false;
}

}  // namespace errbound::detail
