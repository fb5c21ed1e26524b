#pragma once

// What a sum keeps of its terms as it grows. docs/proofs/band.md describes the model.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <span>

#include "arithmetic/saturating_sum.hpp"
#include "number/names.hpp"
#include "number/per_thread.hpp"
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
  const auto bits = std::bit_cast<std::uint64_t>(x);
  return std::clamp(static_cast<int>((bits >> 52) & 0x7ff) - 1023, -1022, 1022);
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
  chain.totals.squares *= shrink * shrink;
  chain.totals.sizes *= shrink;
  for (float* gaps : {&chain.totals.drift, &chain.totals.lanes_drift, &chain.totals.joining_gap}) {
    *gaps *= static_cast<float>(shrink);
  }
  const auto count = static_cast<double>(chain.count);
  const double mean = total * power_of_two(-scale) / count;
  const double scatter = std::sqrt(std::max(chain.totals.squares / count - mean * mean, 0.0));
  const std::size_t kept = chain.totals.ladder.size() - std::min(shift, chain.totals.ladder.size());
  for (std::size_t j = 0; j < kept; ++j) chain.totals.ladder[j] = chain.totals.ladder[j + shift];
  double points = points_per_unit(format) * power_of_two(-static_cast<int>(kept));
  for (std::size_t j = kept; j < chain.totals.ladder.size(); ++j, points /= 2) {
    // On a new rung, terms that lie within half its grid err as their mean does. Others cancel.
    const double alike = scatter * points < 0.5 ? std::rint(mean * points) - mean * points : 0;
    chain.totals.ladder[j] = static_cast<float>(alike * count);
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
    if (std::fabs(chain.totals.ladder[j] * gaps) > std::fabs(chain.totals.drift))
      chain.totals.drift = chain.totals.ladder[j] * gaps;
  }
}

/// Raises the scale to the largest partial sum: as written, or of shuffled terms.
inline void cover_partial_sums(Chain& chain, const FormatInfo& format, double total) {
  raise_scale(chain, format, total,
              std::max(scale_of(total), shuffled_scale(chain.scale, chain.totals.squares)));
  note_drift(chain);
}

/// An accumulator is a multiple of its gap, so adding a term errs by what rounding that term to the
/// gap does, wherever in the sum it comes. The ladder totals those errors for each gap.
inline void climb_ladder(Chain& chain, double points, float times) {
  constexpr double above_all_rungs = 0x1p16;
  auto rung = static_cast<float>(points - whole(points / above_all_rungs) * above_all_rungs);
  static constexpr auto halves = [] {
    decltype(Chain::Totals::ladder) all{1};
    for (std::size_t j = 1; j < all.size(); ++j) all[j] = all[j - 1] / 2;
    return all;
  }();
#pragma omp simd
  for (std::size_t j = 0; j < halves.size(); ++j) {
    const float own = rung * halves[j];
    chain.totals.ladder[j] += times * (own + 0x1.8p23F - 0x1.8p23F - own);
  }
}

inline void cover_lanes(Chain& chain, const FormatInfo& format, double total,
                        const Resonance& lanes) {
  if (lanes.reach == 0) return;
  raise_scale(chain, format, total, scale_of(lanes.reach));
  const double gap = gap_at(format, power_of_two(chain.scale));
  chain.totals.lanes_drift =
      std::max(chain.totals.lanes_drift, static_cast<float>(lanes.drift / gap));
  chain.totals.joining_gap =
      std::max(chain.totals.joining_gap, static_cast<float>(gap_at(format, lanes.joining) / gap));
}

/// The log may have lost a chain's terms by its end, so resonance is sought as it grows: at 12, 16,
/// 24, 32 terms and so on, and later at each doubling. This is the last such number.
inline std::uint32_t last_search(std::uint32_t logged) {
  if (logged >= 3 << 11) return std::bit_floor(logged / 3) * 3;
  return logged < least_resonant_terms ? 0 : logged & (std::bit_floor(logged) / 2 * 3);
}

ERRBOUND_LEAN inline void seek_resonance(Chain& chain, const Model& model, double total) {
  if (is_one_sided(total * power_of_two(-chain.scale), chain.totals.sizes)) return;
  const std::span<const double> terms =
      per_thread<TermLog>().terms_up_to(chain.entry, chain.logged);
  cover_lanes(chain, model.format, total,
              resonance_of(model, terms, chain.logged / static_cast<double>(terms.size())));
}

/// `total` includes the term.
inline void log_term(Chain& chain, const Model& model, double total, double term) {
  chain.entry = per_thread<TermLog>().append(chain.entry, term);
  ++chain.logged;
  if (chain.logged == last_search(chain.logged)) seek_resonance(chain, model, total);
}

/// To a long chain. `total` is that of the terms so far.
inline void add_term(Chain& chain, const FormatInfo& format, double total, double term,
                     std::uint64_t times) {
  const auto repeats = static_cast<double>(times);
  raise_scale(chain, format, total, scale_of(term * repeats));
  const double units = term * power_of_two(-chain.scale);
  chain.totals.squares += repeats * units * units;
  chain.totals.sizes += repeats * std::fabs(units);
  climb_ladder(chain, units * points_per_unit(format), static_cast<float>(repeats));
  if (chain.count < short_chain) {
    chain.totals.seed = static_cast<std::uint32_t>(mixed(chain.totals.seed, hash_of(term)));
  }
  chain.count = saturating_sum(chain.count, times);
  cover_partial_sums(chain, format, total + term * repeats);
}

inline bool is_long(const Chain& chain) { return chain.count > short_chain; }

/// A number that is no sum is one term.
inline std::uint64_t terms_in(const Sample& x) { return std::max<std::uint64_t>(x.chain.count, 1); }

inline bool stay_short(const Sample& a, const Sample& b) {
  return std::max(a.chain.count, b.chain.count) < short_chain &&
         terms_in(a) + terms_in(b) <= short_chain;
}

/// Threads may get the same one, which does no harm.
inline std::uint32_t next_serial() {
  std::atomic<std::uint32_t>& serials = running().serials;
  const std::uint32_t own = serials.load(std::memory_order_relaxed) + 1;
  serials.store(own, std::memory_order_relaxed);
  return own;
}

/// Their own, and one more if b is of a later generation than all of a, or a is so for a chain b.
inline std::uint32_t rises_in_sum(const Sample& a, const Sample& b) {
  const bool rises =
      a.generation < b.generation || (b.chain.count > 0 && b.generation < a.generation);
  return a.chain.rises + b.chain.rises + (rises ? 1 : 0);
}

/// The chain of a + sign b, which is `sum` and stays short. It may be that of a.
inline void join_short(Chain& chain, const Sample& a, const Sample& b, double sign, double sum) {
  static_assert(short_chain == std::tuple_size_v<decltype(Chain::terms)>);
  std::size_t count = 0;
  int scale = scale_of(sum);
  const auto keep = [&](const Sample& x, double factor) {
    const std::uint64_t own = x.chain.count;
    scale = std::max(scale, own == 0 ? scale_of(x.centre.high) : x.chain.scale);
    if (own == 0) chain.terms[count++] = factor * x.centre.high;
    for (std::size_t i = 0; i < own && i < short_chain - 1; ++i) {
      chain.terms[count++] = factor * x.chain.terms[i];
    }
  };
  keep(a, 1);
  keep(b, sign);
  chain.serial = a.chain.count == 0 ? next_serial() : a.chain.serial;
  chain.rises = rises_in_sum(a, b);
  chain.entry = chain.rises < 2 ? 0 : ~next_name();
  chain.count = count;
  chain.scale = scale;
}

/// A short chain, in the form of a long one.
ERRBOUND_LEAN inline Chain lengthened(const Sample& x, const Model& model, bool is_logged) {
  const Chain& chain = x.chain;
  const auto terms = std::span(chain.count == 0 ? &x.centre.high : chain.terms.data(), terms_in(x));
  Chain own{.scale = scale_of(terms.front()),
            .serial = chain.count == 0 ? next_serial() : chain.serial,
            .rises = chain.rises,
            .totals = {}};
  double total = 0;
  for (const double term : terms) {
    add_term(own, model.format, total, term, 1);
    total += term;
    if (is_logged) log_term(own, model, total, term);
  }
  if (chain.count > 0) raise_scale(own, model.format, total, chain.scale);
  return own;
}

/// Both are in the long form.
ERRBOUND_LEAN inline void add_chain(Chain& chain, const FormatInfo& format, double total,
                                    Chain other, double other_total) {
  raise_scale(chain, format, total, other.scale);
  raise_scale(other, format, other_total, chain.scale);
  chain.totals.squares += other.totals.squares;
  chain.totals.sizes += other.totals.sizes;
  if (std::fabs(other.totals.drift) > std::fabs(chain.totals.drift))
    chain.totals.drift = other.totals.drift;
  chain.totals.lanes_drift += other.totals.lanes_drift;
  chain.totals.joining_gap = std::max(chain.totals.joining_gap, other.totals.joining_gap);
  for (std::size_t j = 0; j < chain.totals.ladder.size(); ++j)
    chain.totals.ladder[j] += other.totals.ladder[j];
  if (chain.count < short_chain) {
    chain.totals.seed = static_cast<std::uint32_t>(mixed(chain.totals.seed, other.totals.seed));
  }
  chain.count = saturating_sum(chain.count, other.count);
  cover_partial_sums(chain, format, total + other_total);
}

/// Gives the chain of `total` the terms of `term` too, with which it is long. `sum` is the new
/// total.
inline void join_long(Sample& total, const Sample& term, std::uint64_t times, double sum,
                      const Model& model, bool may_stride) {
  Chain& chain = total.chain;
  const Chain& other = term.chain;
  chain.rises = rises_in_sum(total, term);
  // The shorter of two chains is one term in the log of the longer.
  const bool is_shorter = chain.logged < other.logged;
  const double before = total.centre.high;
  if (!is_long(chain)) chain = lengthened(total, model, may_stride && !is_shorter);
  if (other.count == 0) {
    add_term(chain, model.format, before, term.centre.high, times);
  } else {
    add_chain(chain, model.format, before, is_long(other) ? other : lengthened(term, model, false),
              term.centre.high);
  }
  if (is_shorter) {
    chain.entry = other.entry;
    chain.logged = other.logged;
  }
  if (may_stride) log_term(chain, model, sum, is_shorter ? before : term.centre.high);
}

}  // namespace errbound::detail
