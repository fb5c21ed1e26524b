// What the rules of the families need to know about a whole row.

#include <algorithm>
#include <bit>
#include <cmath>
#include <concepts>
#include <functional>

#include <errbound/number/norm.hpp>
#include <errbound/verify/environment.hpp>

#include "number/setting.hpp"
#include "rules/norm.hpp"
#include "rules/softmax.hpp"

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
  std::ranges::sort(sorted, std::greater(), &Bound::hi);
  double lowest = sorted.empty() ? -infinity : sorted.front().lo;
  for (const Bound& value : sorted) {
    const double size = std::max(-value.lo, value.hi);
    rescaling.any_maximum = std::max(rescaling.any_maximum, size);
    if (sum_up(value.hi, vanishing_distance) < lowest) continue;
    lowest = std::min(lowest, value.lo);
    rescaling.lasting_maximum = std::max(rescaling.lasting_maximum, size);
  }
}

/// At least the sum. As it is taken in pairs, each term meets at most log2(n) of the host's errors.
template <std::invocable<const Bound&> Term>
double pairwise_up(std::span<const Bound> values, const Term& term) {
  if (values.size() == 1) return term(values[0]);
  const std::size_t half = values.size() / 2;
  return sum_up(pairwise_up(values.first(half), term), pairwise_up(values.subspan(half), term));
}

}  // namespace

double epsilon_of(Target target) { return Context(target).model.format.epsilon; }

/// Claim: each rescaling but the last precedes an addition on the term's path. In attention any of
/// them counts, since fma(m, c, -(m c)) is not 0.
Rescaling rescaling_of(std::span<const Bound> values, std::uint64_t terms, Order order,
                       Family family) {
  const DefaultEnvironment environment;
  Rescaling rescaling{std::vector<std::uint64_t>(values.size())};
  const std::uint64_t most = declared_depth(order, terms) + 1;
  if (family == Family::softmax) rescaling.counts = larger_maxima(values, most);
  if (family == Family::attention_in_parts) {
    rescaling.counts.assign(values.size(), most);
    add_maxima(values, rescaling);
  }
  return rescaling;
}

Moments moments_of(Target target, std::span<const Bound> values, Order order) {
  const DefaultEnvironment environment;
  const auto is_unbounded = [](const Bound& x) { return !std::isfinite(x.hi - x.lo); };
  if (std::any_of(values.begin(), values.end(), is_unbounded)) {
    return {{-infinity, infinity}, {0, infinity}};
  }
  const auto average = [&](const auto& term) {
    return quotient_up(pairwise_up(values, term), static_cast<double>(values.size()));
  };
  const auto rms = [&](const auto& term) {
    const auto square = [&](const Bound& x) { return product_up(term(x), term(x)); };
    return Upper(std::sqrt(average(square))) * 1;
  };
  const auto middle = [](const Bound& x) { return x.lo + (x.hi - x.lo) / 2; };
  const auto reach = [](double lo, double hi, double from) {
    return std::max(sum_up(hi, -from), sum_up(from, -lo));
  };
  const double mean = average(middle);
  const double least_mean = -average([&](const Bound& x) { return -middle(x); });
  RowSummary row;
  row.size = values.size();
  row.depth = declared_depth(order, values.size());
  row.mean = std::fabs(mean);
  row.deviation = rms([&](const Bound& x) { return reach(middle(x), middle(x), mean); }).value();
  for (const Bound& x : values) row.farthest = larger_of(row.farthest, reach(x.lo, x.hi, mean));
  // The deviation has met fewer than log2(n) + 8 of the host's upward errors, and its underflows.
  const Upper host = host_growth(static_cast<std::size_t>(std::bit_width(values.size())) + 8);
  row.radius = rms([&](const Bound& x) { return reach(x.lo, x.hi, middle(x)); }) +
               sum_up(mean, -least_mean) + host * row.deviation + 0x1p-530;
  const Model& model = Context(target).model;
  const MomentErrors errors = moment_errors(model, row);
  if (!errors.mean.is_finite()) return {{-infinity, infinity}, {0, infinity}};
  return {{sum_down(mean, -errors.mean.value()), sum_up(mean, errors.mean.value())},
          {errors.least_variance, errors.most_variance.value()}};
}

}  // namespace errbound::detail
