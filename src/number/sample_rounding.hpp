#pragma once

// How the simulated runs round. This is a statistical model; docs/typical.md describes it.

#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include <errbound/number/sample.hpp>

#include "number/hash.hpp"
#include "rules/band.hpp"

namespace errbound::detail {

/// An error that no run carries out is dealt to them from these: the magnitudes of the sixteen
/// quantiles of a normal distribution, scaled to a mean square of 1, in many orders.
inline constexpr auto deals = [] {
  constexpr std::array quantiles{0.0816, 0.2468, 0.4186, 0.6026, 0.8079, 1.0509, 1.3715, 1.9383};
  std::array<PerRun, 256> all{};
  std::uint64_t random = 0;
  for (PerRun& deal : all) {
    for (std::size_t k = 0; k < sample_runs; ++k) {
      deal[k] = quantiles[k / 2];
      random = mixed(random, k + 1);
      std::swap(deal[k], deal[random % (k + 1)]);
    }
  }
  return all;
}();

/// Every way to give half the runs their signs.
inline constexpr auto signs = [] {
  std::array<std::array<double, sample_runs / 2>, 256> all{};
  for (std::size_t bits = 0; bits < all.size(); ++bits) {
    for (std::size_t k = 0; k < sample_runs / 2; ++k) all[bits][k] = (bits >> k) % 2 == 0 ? 1 : -1;
  }
  return all;
}();

/// Adds an error of this standard deviation. Equal seeds give errors that go together; others are
/// 2^24 to 1 against cancelling.
inline void add_noise(Sample& x, double deviation, std::uint64_t seed) {
  if (deviation == 0) return;
  const std::uint64_t hash = mixed(seed, 0);
  const PerRun& deal = deals[hash % deals.size()];
  const auto& first = signs[(hash >> 8) % signs.size()];
  const auto& second = signs[(hash >> 16) % signs.size()];
  constexpr std::size_t half = sample_runs / 2;
#pragma omp simd
  for (std::size_t k = 0; k < half; ++k) {
    x.errors[k] += deviation * deal[k] * first[k];
    x.errors[half + k] += deviation * deal[half + k] * second[k];
  }
  x.exact = false;
}

/// Few formulas are this deep, unless they repeat a step.
inline bool is_iterated(const Sample& x) { return x.generation >= 12; }

inline void forget_errors(Sample& x) {
  x.errors.fill(not_a_number);
  x.exact = false;
}

inline bool has_unknown_errors(const Sample& x) { return std::isnan(x.errors.front()); }

/// The mean magnitude, which no square can overflow or lose.
inline double mean_size(const PerRun& errors) {
  std::array<double, 4> totals{};
  for (std::size_t k = 0; k < sample_runs; ++k) totals[k % 4] += std::fabs(errors[k]);
  return ((totals[0] + totals[2]) + (totals[1] + totals[3])) / sample_runs;
}

/// How far a device may plausibly be from the centre: about twelve standard deviations.
inline double plausible_error(const Sample& x) { return x.exact ? 0 : 15 * mean_size(x.errors); }

/// To nearest, for magnitudes below 2^51. Unlike std::rint, it is vectorised without SSE4.
inline double whole(double x) { return x + 0x1.8p52 - 0x1.8p52; }

/// Each run really rounds, but on a grid of its own, with this many points to each of the format's:
/// about 2^(k / 16), in multiples of 2^-20. So whatever makes real errors go together, such as
/// equal operands or lost increments, does so in every run, and no run shares another's luck.
inline constexpr PerRun densities = [] {
  PerRun all{};
  double density = 0.72;
  for (double& own : all) {
    own = static_cast<double>(static_cast<std::int64_t>(density * 0x1p20) | 1) * 0x1p-20;
    density *= 1.0442737824274138;
  }
  all[sample_runs / 2] = 1;
  return all;
}();

inline constexpr PerRun spacings = [] {
  PerRun all{};
  for (std::size_t k = 0; k < sample_runs; ++k) all[k] = 1 / densities[k];
  return all;
}();

/// Half the runs get no noise in a repeated step, which would free them where a device stagnates.
constexpr bool is_quiet(std::size_t run) { return run % 4 < 2; }

/// The host's own noise would too, by deciding ties. Adding these removes it, so ties go to even.
inline constexpr PerRun tie_shifts = [] {
  PerRun all{};
  for (std::size_t k = 0; k < sample_runs; ++k) all[k] = is_quiet(k) ? 0x1.8p28 : 0;
  return all;
}();

/// Where a run's rounding of a number of this sign leans: -1 down, 0 to nearest, 1 up.
inline double lean_of(const Model& model, double sign, std::size_t run) {
  if (model.rounding == Rounding::up) return 1;
  if (model.rounding == Rounding::down) return -1;
  if (model.rounding == Rounding::any && run % 4 < 2) return run % 4 == 0 ? 1 : -1;
  return sign < 0 ? 1 : -1;
}

/// Every other run flushes.
inline void flush_runs(const Model& model, Sample& x) {
  if (x.centre.high == 0 || !(std::fabs(x.centre.high) < model.flush_below)) return;
  for (std::size_t k = 0; k < sample_runs; k += 2) x.errors[k] = -x.centre.high;
  x.exact = false;
}

inline void round_on_grids(const Model& model, Sample& x) {
  const double gap = gap_at(model.format, x.centre.high);
  // Its reciprocal would overflow.
  if (gap < 0x1p-1000) return add_noise(x, gap, hash_of(x.centre.high));
  const auto per_gap = std::bit_cast<double>(2 * hash_of(1) - hash_of(gap));
  const double gaps = x.centre.high * per_gap;
  // Every multiple of 2^20 gaps is on all the grids.
  const double place = gaps - whole(gaps * 0x1p-20) * 0x1p20 + x.centre.low * per_gap;
  const auto round_all = [&](const auto& leaning) {
#pragma omp simd
    for (std::size_t k = 0; k < sample_runs; ++k) {
      const double points = (place + x.errors[k] * per_gap) * densities[k];
      const double sharp = points + tie_shifts[k] - tie_shifts[k];
      x.errors[k] += (whole(leaning(sharp, k)) - points) * (gap * spacings[k]);
    }
  };
  if (model.directed || model.may_truncate) [[unlikely]] {
    // Just under a half, so that a number on the grid stays there.
    round_all([&](double points, std::size_t k) { return points + 0.499 * lean_of(model, gaps, k); });
  } else {
    round_all([](double points, std::size_t) { return points; });
  }
  x.exact = false;
}

/// One rounding of a result. An exact one that the format holds stays exact.
inline void round_runs(const Model& model, Sample& x) {
  x.held = model.format.format;
  const double centre = x.centre.high;
  if (centre == 0 || !std::isfinite(centre)) return;
  if (std::fabs(centre) > model.format.largest) return forget_errors(x);
  if (!x.exact || x.centre.low != 0 || format_up(model.format, centre) != centre) {
    round_on_grids(model, x);
  }
  flush_runs(model, x);
  if (std::fabs(centre) > model.format.largest / 2 &&
      plausible_error(x) > model.format.largest - std::fabs(centre)) {
    forget_errors(x);
  }
}

}  // namespace errbound::detail
