#include "analysis/ranks.hpp"

#include <algorithm>
#include <cmath>
#include <functional>
#include <numeric>

#include "rules/directed.hpp"

namespace errbound::detail {
namespace {

Bound with_nan_on_top(Bound x) {
  if (std::isnan(x.reference)) x.reference = infinity;
  if (x.may_be_nan) x.hi = infinity;
  return {x.reference, std::min(x.lo, x.hi), x.hi};
}

std::vector<double> largest_ends(const std::vector<Bound>& row, double Bound::*end,
                                 std::size_t count) {
  std::vector<double> all(row.size());
  std::ranges::transform(row, all.begin(), end);
  std::partial_sort(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(count), all.end(),
                    std::greater());
  return all;
}

/// At least `end + (from - to)`, where `from` and `to` belong to one candidate.
double moved_up(double end, double from, double to) {
  if (from == to) return end;
  return std::isfinite(from + to + end) ? sum_up(end, sum_up(from, -to)) : infinity;
}

}  // namespace

/// Claim: the value of rank k lies between the k-th largest lower end and the k-th largest upper
/// end. So a candidate can have that rank only if its own bound reaches there. The bound of its
/// reference says just that.
Ranking ranking(const Output& candidates, std::span<const double> indices, const Shape& shape) {
  const DefaultEnvironment environment;
  const std::size_t length = candidates.shape.back();
  Ranking all{{candidates.name + " (the value chosen)", shape, Format::f64, {}, candidates.notes},
              {}};
  const TypicalBand& band = candidates.typical;
  all.output.typical = {{}, band.element_limit, band.whole_limit};
  const std::size_t ranks = indices.empty() ? 0 : indices.size() / (candidates.size() / length);
  std::vector<Bound> row(length);
  std::vector<std::size_t> order(length);
  for (std::size_t first = 0; all.chosen.size() < indices.size(); first += length) {
    for (std::size_t i = 0; i < length; ++i) row[i] = with_nan_on_top(candidates[first + i]);
    std::iota(order.begin(), order.end(), 0);
    std::ranges::partial_sort(order, order.begin() + static_cast<std::ptrdiff_t>(ranks),
                              std::greater(), [&](std::size_t i) { return row[i].reference; });
    const std::vector<double> lows = largest_ends(row, &Bound::lo, ranks);
    const std::vector<double> highs = largest_ends(row, &Bound::hi, ranks);
    std::vector<bool> is_taken(length);
    for (std::size_t rank = 0; rank < ranks; ++rank) {
      const double index = indices[all.chosen.size()];
      const bool is_valid = index >= 0 && index < static_cast<double>(length) &&
                            !is_taken[static_cast<std::size_t>(index)];
      const std::size_t taken = is_valid ? static_cast<std::size_t>(index) : order[rank];
      if (is_valid) is_taken[taken] = true;
      const Bound& own = row[taken];
      all.chosen.push_back(is_valid ? own.reference : not_a_number);
      all.output.bounds.push_back({row[order[rank]].reference,
                                   -moved_up(-lows[rank], own.hi, own.reference),
                                   moved_up(highs[rank], own.reference, own.lo)});
      if (band.empty()) continue;
      const Band& first_band = band[first + taken];
      const Band& second_band = band[first + order[rank]];
      all.output.typical.elements.push_back({std::hypot(first_band.spread, second_band.spread),
                                             first_band.slack + second_band.slack});
    }
  }
  return all;
}

}  // namespace errbound::detail
