#pragma once

// Terms whose signs cancel in the order written may not cancel in strided lanes: if their period
// fits the stride, each lane grows steadily. This finds that stride, and follows its lanes.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <span>
#include <vector>

#include "rules/band.hpp"

namespace errbound::detail {

/// Lanes grow by chance in fewer terms, and by little.
inline constexpr std::size_t least_resonant_terms = 12;

/// No order has much larger partial sums than the total of such terms.
inline bool is_one_sided(double total, double sizes) { return 2 * std::fabs(total) >= sizes; }

/// Whether the values as a whole, or those of some size, have one sign more often than by chance.
/// Equal sizes get equal weights, which are otherwise at random.
inline bool favours_a_sign(std::span<const double> values) {
  double total = 0;
  double sizes = 0;
  std::array<std::int64_t, 16> by_hash{};
  for (const double x : values) {
    total += x;
    sizes += std::fabs(x);
    by_hash[std::bit_cast<std::uint64_t>(std::fabs(x)) * 0x9e3779b97f4a7c15 >> 61] += sign_of(x);
  }
  const auto count = std::ssize(values) - std::ranges::count(values, 0.0);
  for (std::size_t bit = 1; bit < by_hash.size(); bit *= 2) {
    std::int64_t surplus = 0;
    for (std::size_t i = 0; i < by_hash.size(); ++i)
      surplus += (i & bit) != 0 ? by_hash[i] : -by_hash[i];
    if (surplus * surplus > 14 * count) return true;
  }
  return is_one_sided(total, sizes);
}

struct Striding {
  /// So many neighbouring lanes stand for all.
  static constexpr std::size_t followed = 8;

  std::size_t lanes = 0;
  /// The lanes' largest squares over their terms' total squares. It is about 2 for random signs,
  /// and the terms in a lane if they are equal.
  double gain = 0;

  /// Random signs give this less than once in a thousand sums.
  bool is_beyond_chance() const {
    return gain * static_cast<double>(std::min(lanes, followed)) > 56;
  }
};

/// Of the first lanes. The terms are followed by as many zeros.
inline double gain_of(std::span<const float> terms, std::size_t stride) {
  using Four = float __attribute__((vector_size(16)));
  struct Lanes {
    Four totals{};
    Four peaks{};
    Four squares{};

    void add(const float* step) {
      Four own;
      std::memcpy(&own, step, sizeof own);
      totals += own;
      peaks = peaks > totals * totals ? peaks : totals * totals;
      squares += own * own;
    }
  };
  Lanes low;
  Lanes high;
  for (std::size_t i = 0; i + Striding::followed < terms.size(); i += stride) {
    low.add(&terms[i]);
    high.add(&terms[i + 4]);
  }
  const auto total = [](Four x) { return x[0] + x[1] + x[2] + x[3]; };
  return total(low.peaks + high.peaks) / total(low.squares + high.squares);
}

/// Tries every stride up to 1,024, so each term is met about fifty times.
inline Striding strongest_stride(std::span<const double> terms) {
  const auto smaller = [](double a, double b) { return std::fabs(a) < std::fabs(b); };
  const auto top = std::max_element(terms.begin(), terms.end(), smaller);
  if (terms.size() < least_resonant_terms || !std::isnormal(*top)) return {};
  // In floats, whose squares must stay normal.
  std::vector<float> scaled(terms.size() + Striding::followed);
  const double unit = 1 / *top;
  std::transform(terms.begin(), terms.end(), scaled.begin(),
                 [unit](double x) { return static_cast<float>(x * unit + 0x1p22 - 0x1p22); });
  Striding best;
  for (std::size_t lanes = 2; lanes <= std::min<std::size_t>(terms.size() / 6, 1024); ++lanes) {
    // From the largest term's lane, so as to miss neither a spike nor the crest of a wave.
    const double gain = gain_of(
        std::span(scaled).subspan(static_cast<std::size_t>(top - terms.begin()) % lanes), lanes);
    if (gain > best.gain) best = {lanes, gain};
  }
  return best;
}

/// What one accumulator does.
struct Course {
  double total = 0;
  double reach = 0;  ///< The largest partial sum.
  double drift = 0;  ///< As in a Chain, but not in gaps.
};

/// Of every `stride`th term, if the accumulator gets `growth` times as many of the same kind.
inline Course course_of(const FormatInfo& format, std::span<const double> terms, std::size_t stride,
                        double growth) {
  Course course;
  for (std::size_t i = 0; i < terms.size(); i += stride) {
    course.total += terms[i] * growth;
    course.reach = std::max(course.reach, std::fabs(course.total));
  }
  const double gap = gap_at(format, course.reach);
  for (const double grid : {gap, gap / 2, gap / 4}) {
    double lost = 0;
    for (std::size_t i = 0; grid > 0 && i < terms.size(); i += stride) {
      const double points = terms[i] / grid;
      lost += (std::rint(points) - points) * grid * growth;
      if (std::fabs(lost) > std::fabs(course.drift)) course.drift = lost;
    }
  }
  return course;
}

/// What a sum does in the lanes that resonate with its terms. All is 0 if none do.
struct Resonance {
  double reach = 0;    ///< The largest partial sum in a lane,
  double joining = 0;  ///< and as the lanes are joined.
  double drift = 0;    ///< Of all the lanes and their joining; a magnitude.
  bool is_beyond_chance = false;
};

/// The whole sum has `growth` times as many terms.
inline Resonance resonance_of(const Model& model, std::span<const double> terms, double growth) {
  double total = 0;
  double sizes = 0;
  for (const double term : terms) {
    total += term;
    sizes += std::fabs(term);
  }
  if (!std::isfinite(4 * sizes * growth) || is_one_sided(total, sizes)) return {};
  const Striding stride = strongest_stride(terms);
  // A lane that grew by chance must not be carried far beyond the terms that were seen.
  if (stride.gain <= (growth > 2 ? 10 : 5)) return {};
  Resonance found{.is_beyond_chance = stride.is_beyond_chance()};
  std::vector<double> totals;
  double alike = 0;
  for (std::size_t lane = 0; lane < stride.lanes; ++lane) {
    const Course own = course_of(model.format, terms.subspan(lane), stride.lanes, growth);
    totals.push_back(own.total);
    found.reach = std::max(found.reach, own.reach);
    // The lanes' drifts are independent, unless their terms are equal.
    found.drift = std::hypot(found.drift, own.drift);
    alike += own.drift;
  }
  const Course joining = course_of(model.format, totals, 1, 1);
  found.joining = std::max(joining.reach, found.reach);
  // The real totals are not these, so their roundings count as noise too, or all lean one way.
  const auto lanes = static_cast<double>(stride.lanes);
  const double gaps = model.directed ? lanes / 2 : std::sqrt(lanes) / 2;
  found.drift = std::hypot(std::max(found.drift, std::fabs(alike)), joining.drift,
                           gaps * gap_at(model.format, found.joining));
  return found;
}

}  // namespace errbound::detail
