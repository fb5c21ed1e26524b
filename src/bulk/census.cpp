#include "bulk/census.hpp"

#include <omp.h>

#include <algorithm>
#include <bit>
#include <cmath>
#include <functional>
#include <limits>
#include <span>

#include <errbound/verify/power.hpp>

#include "number/host.hpp"

namespace errbound::bulk {
namespace {

/// A bin is an eighth of a binade.
constexpr int dropped_bits = 49;
constexpr std::size_t bin_count = std::size_t{1} << (63 - dropped_bits);
constexpr std::size_t piece_size = std::size_t{1} << 16;

std::size_t bin_of(double size) {
  return (std::bit_cast<std::uint64_t>(size) >> dropped_bits) % bin_count;
}
double start_of(std::size_t bin) { return std::bit_cast<double>(bin << dropped_bits); }

std::size_t pieces_of(const Output& output) {
  return (output.bounds.size() + piece_size - 1) / piece_size;
}

/// Calls `take(reach, reference)` for a piece's inexact elements.
template <std::invocable<double, double> Take>
void for_inexact(const Output& output, std::size_t piece, const Take& take) {
  const std::span<const Bound> rest = std::span(output.bounds).subspan(piece * piece_size);
  for (const Bound& bound : rest.first(std::min(rest.size(), piece_size))) {
    const double up = bound.hi - bound.reference;
    const double down = bound.reference - bound.lo;
    // Then all three are finite, and the general rules give the same.
    if (bound.lo < bound.hi && up + down <= std::numeric_limits<double>::max()) {
      take(std::max(up, down), bound.reference);
    } else if (!detail::is_exact(bound)) {
      take(detail::reach_of(bound).value(), bound.reference);
    }
  }
}

/// Of finite references.
struct Squares {
  double total = 0;
  std::size_t count = 0;
};

}  // namespace

Census::Census(const Output& output) : output_(output), bins_(bin_count) {
  const std::size_t pieces = pieces_of(output);
  const int threads = static_cast<int>(std::clamp<std::size_t>(pieces, 1, omp_get_max_threads()));
  std::vector<std::size_t> own_bins(bin_count * (threads - 1));
  std::vector<Squares> squares(pieces);
#pragma omp parallel for schedule(dynamic) num_threads(threads)
  for (std::size_t piece = 0; piece < pieces; ++piece) {
    const int thread = omp_get_thread_num();
    std::size_t* const bins = thread == 0 ? bins_.data() : &own_bins[bin_count * (thread - 1)];
    squares[piece] = detail::in_default_modes([&] {
      Squares own;
      for_inexact(output, piece, [&](double reach, double reference) {
        ++bins[bin_of(reach)];
        if (!std::isfinite(reference)) return;
        own.total += reference * reference;
        ++own.count;
      });
      return own;
    });
  }
  for (std::size_t i = 0; i < own_bins.size(); ++i) bins_[i % bin_count] += own_bins[i];
  for (const std::size_t count : bins_) inexact_ += count;
  Squares all;
  for (const Squares& own : squares) all = {all.total + own.total, all.count + own.count};
  if (all.count == 0) return;
  // Otherwise squares may have overflowed, or been lost.
  const bool is_in_range = 0x1p-900 < all.total && std::isfinite(all.total);
  rms_ = is_in_range ? std::sqrt(all.total / static_cast<double>(all.count))
                     : detail::inexact_rms(output);
}

Census::Place Census::place_of_most() const {
  Place place{bin_count - 1, inexact_ / 10};
  while (bins_[place.bin] <= place.wider) place.wider -= bins_[place.bin--];
  return place;
}

double Census::tolerance_of_most() const {
  if (inexact_ == 0) return 0;
  const Place place = place_of_most();
  if (std::isinf(start_of(place.bin))) return start_of(place.bin);
  std::vector<double> reaches;
  reaches.reserve(bins_[place.bin]);
  for (std::size_t piece = 0; piece < pieces_of(output_); ++piece) {
    for_inexact(output_, piece, [&](double reach, double) {
      if (bin_of(reach) == place.bin) reaches.push_back(reach);
    });
  }
  const auto wanted = reaches.begin() + static_cast<std::ptrdiff_t>(place.wider);
  std::nth_element(reaches.begin(), wanted, reaches.end(), std::greater());
  return *wanted;
}

bool Census::misses(Need need) const {
  if (inexact_ == 0) return false;
  const double needed = detail::needed_size(need, rms_);
  const std::size_t bin = place_of_most().bin;
  if (bin != bin_of(needed)) return bin > bin_of(needed);
  const double tolerance = tolerance_of_most();
  return tolerance > 0 && tolerance >= needed;
}

}  // namespace errbound::bulk
