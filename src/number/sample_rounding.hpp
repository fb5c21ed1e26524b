#pragma once

// How the simulated runs round. This is a statistical model; docs/proofs/band.md describes it.

#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <numbers>

#include <errbound/number/sample.hpp>

#include "number/hash.hpp"
#include "rules/band.hpp"

namespace errbound::detail {

/// An error that no run carries out is dealt to them from these: the magnitudes of the sixteen
/// quantiles of a normal distribution, scaled to a mean square of 1, in many orders.
inline constexpr auto deals = [] {
  constexpr std::array quantiles{0.0816, 0.2468, 0.4186, 0.6026, 0.8079, 1.0509, 1.3715, 1.9383};
  std::array<PerRun, 64> all{};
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

/// Every way to give four runs their signs.
inline constexpr auto signs = [] {
  std::array<std::array<double, 4>, 16> all{};
  for (std::size_t bits = 0; bits < all.size(); ++bits) {
    for (std::size_t k = 0; k < 4; ++k) all[bits][k] = (bits >> k) % 2 == 0 ? 1 : -1;
  }
  return all;
}();

/// Half the runs get no noise in a repeated step, which would free them where a device stagnates.
constexpr bool is_quiet(std::size_t run) { return run % 4 < 2; }

/// Adds an error of this standard deviation. Equal seeds give errors that go together; others are
/// 2^22 to 1 against cancelling.
inline void add_noise(Simulated& x, double deviation, std::uint64_t seed,
                      bool spares_quiet_runs = false) {
  if (deviation == 0) return;
  static constexpr std::array<std::array<double, 4>, 2> shares{
      {{1, 1, 1, 1}, {0, 0, std::numbers::sqrt2, std::numbers::sqrt2}}};
  const auto& share = shares[spares_quiet_runs ? 1 : 0];
  const std::uint64_t hash = mixed(0, seed);
  const PerRun& deal = deals[(hash >> 16) % deals.size()];
  for (std::size_t first = 0; first < sample_runs; first += 4) {
    const auto& sign = signs[(hash >> first) % signs.size()];
#pragma omp simd
    for (std::size_t k = 0; k < 4; ++k) {
      x.errors[first + k] += deviation * share[k] * (deal[first + k] * sign[k]);
    }
  }
  x.exact = false;
}

/// Few formulas are this deep, unless they repeat a step.
inline bool is_iterated(const Simulated& x) { return x.generation >= 12; }

inline void forget_errors(Simulated& x) {
  x.errors.fill(not_a_number);
  x.exact = false;
}

inline bool has_unknown_errors(const Simulated& x) { return std::isnan(x.errors.front()); }

template <std::invocable<std::size_t> Term>
double mean_over_runs(const Term& term) {
  std::array<double, 4> totals{};
#pragma omp simd
  for (std::size_t k = 0; k < 4; ++k) {
    totals[k] = (term(k) + term(k + 4)) + (term(k + 8) + term(k + 12));
  }
  return ((totals[0] + totals[2]) + (totals[1] + totals[3])) / sample_runs;
}

/// The mean magnitude, which no square can overflow or lose.
inline double mean_size(const PerRun& errors) {
  return mean_over_runs([&](std::size_t k) { return std::fabs(errors[k]); });
}

/// How far a device may plausibly be from the centre: about twelve standard deviations.
inline double plausible_error(const Simulated& x) { return x.exact ? 0 : 15 * mean_size(x.errors); }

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

/// The host's own noise would free the quiet runs, by deciding ties. Adding these removes it, so
/// ties go to even.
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
inline void flush_runs(const Model& model, Simulated& x) {
  if (x.centre.high == 0 || !(std::fabs(x.centre.high) < model.flush_below)) return;
  for (std::size_t k = 0; k < sample_runs; k += 2) x.errors[k] = -x.centre.high;
  x.exact = false;
}

/// `leaning` moves a run's place on its grid, before that is rounded to nearest.
template <std::invocable<double, std::size_t> Leaning>
void round_on_grids(Simulated& x, double gap, const Leaning& leaning) {
  // The gap is a power of two, so negating its exponent gives its reciprocal.
  const auto per_gap = std::bit_cast<double>(2 * std::bit_cast<std::uint64_t>(1.0) -
                                             std::bit_cast<std::uint64_t>(gap));
  const double gaps = x.centre.high * per_gap;
  // This leaves out a multiple of 2^20 gaps, which is on all the grids.
  const double place = gaps - (gaps + 0x1.8p72 - 0x1.8p72) + x.centre.low * per_gap;
#pragma omp simd
  for (std::size_t k = 0; k < sample_runs; ++k) {
    const double points = (place + x.errors[k] * per_gap) * densities[k];
    const double nearest =
        leaning(points, k) + tie_shifts[k] + (0x1.8p52 - tie_shifts[k]) - 0x1.8p52;
    x.errors[k] += (nearest - points) * (gap * spacings[k]);
  }
  x.exact = false;
}

/// Near the ends of the format's range, or where roundings lean.
ERRBOUND_LEAN inline void round_with_care(const Model& model, Simulated& x) {
  const double centre = x.centre.high;
  if (centre == 0 || !std::isfinite(centre)) return;
  if (std::fabs(centre) > model.format.largest) return forget_errors(x);
  const double gap = gap_at(model.format, centre);
  const bool is_rounded =
      !x.exact || x.centre.low != 0 || format_up(model.format, centre) != centre;
  // Just under a half, so that a number on the grid stays there.
  const double lean = model.directed || model.may_truncate ? 0.499 : 0;
  if (is_rounded && gap < 0x1p-1000) {
    add_noise(x, gap, hash_of(centre));  // The gap's reciprocal would overflow.
  } else if (is_rounded) {
    round_on_grids(x, gap, [&](double points, std::size_t k) {
      return points + lean * lean_of(model, centre, k);
    });
  }
  flush_runs(model, x);
  if (std::fabs(centre) > model.format.largest / 2 &&
      plausible_error(x) > model.format.largest - std::fabs(centre)) {
    forget_errors(x);
  }
}

/// For a normal number.
inline bool has_digits_of(const FormatInfo& format, double x) {
  return std::bit_cast<std::uint64_t>(x) << 11 << format.precision == 0;
}

/// One rounding of a result. An exact one that the format holds stays exact.
inline void round_runs(const Model& model, Simulated& x) {
  const FormatInfo& format = model.format;
  x.held = format.format;
  const double size = std::fabs(x.centre.high);
  const bool is_ordinary = size >= format.smallest_normal && size >= 0x1p-900 &&
                           size + size <= format.largest && !model.directed && !model.may_truncate;
  if (!is_ordinary) [[unlikely]]
    return round_with_care(model, x);
  if (x.exact && x.centre.low == 0 && has_digits_of(format, size)) return;
  round_on_grids(x, binade(size) * format.epsilon,
                 [](double points, std::size_t) { return points; });
}

}  // namespace errbound::detail
