#include <algorithm>
#include <cmath>

#include <errbound/number/alternatives.hpp>
#include <errbound/verify/environment.hpp>

#include "rules/scales.hpp"

namespace errbound::detail {
namespace {

/// Claim: exp(0) is 1 (C, Annex F), so only a growing maximum rescales. Each new maximum is another
/// element's value, larger than all before it.
std::vector<std::uint64_t> larger_maxima(std::span<const Bound> values, std::uint64_t most) {
  std::vector<double> tops;
  for (const Bound& value : values) {
    if (value.lo == value.hi) tops.push_back(value.hi);
  }
  // Equal exact values make one maximum between them.
  std::sort(tops.begin(), tops.end());
  tops.erase(std::unique(tops.begin(), tops.end()), tops.end());
  for (const Bound& value : values) {
    if (value.lo < value.hi) tops.push_back(value.hi);
  }
  std::sort(tops.begin(), tops.end());
  std::vector<std::uint64_t> counts;
  for (const Bound& value : values) {
    const auto above = static_cast<std::uint64_t>(
        tops.end() - std::upper_bound(tops.begin(), tops.end(), value.lo));
    const std::uint64_t itself = value.lo < value.hi ? 1 : 0;
    counts.push_back(std::min(above - itself, most));
  }
  return counts;
}

/// Claim: a running maximum crosses a gap between the values in one step, and the factor of a step
/// wider than the vanishing distance is 0.
void add_maxima(std::span<const Bound> values, Rescaling& rescaling) {
  std::vector<Bound> sorted;
  for (const Bound& value : values) {
    if (value.lo <= value.hi && value.hi > -infinity) sorted.push_back(value);
  }
  std::sort(sorted.begin(), sorted.end(),
            [](const Bound& a, const Bound& b) { return a.hi > b.hi; });
  double lowest = -infinity;
  if (!sorted.empty()) lowest = sorted.front().lo;
  for (const Bound& value : sorted) {
    const double size = std::max(-value.lo, value.hi);
    rescaling.any_maximum = std::max(rescaling.any_maximum, size);
    if (sum_up(value.hi, vanishing_distance) < lowest) continue;
    lowest = std::min(lowest, value.lo);
    rescaling.lasting_maximum = std::max(rescaling.lasting_maximum, size);
  }
}

}  // namespace

/// Claim: each rescaling but the last precedes an addition on the term's path. In base two any of
/// them counts, since fma(m, c, -(m c)) is not 0. `source` and `compensated` name one algorithm,
/// which has two passes.
Rescaling rescaling_of(std::span<const Bound> values, std::uint64_t terms, Order order, Base base) {
  const DefaultEnvironment environment;
  Rescaling rescaling{std::vector<std::uint64_t>(values.size())};
  if (order.kind() == Order::Kind::source || order.kind() == Order::Kind::compensated) {
    return rescaling;
  }
  const std::uint64_t most = depth_of(order, terms) + 1;
  if (base == Base::e) {
    rescaling.counts = larger_maxima(values, most);
  } else {
    rescaling.counts.assign(values.size(), most);
    add_maxima(values, rescaling);
  }
  return rescaling;
}

}  // namespace errbound::detail
