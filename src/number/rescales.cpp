#include <algorithm>

#include <errbound/number/alternatives.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {

/// Claim: exp(0) is 1 (C, Annex F), so only a growing maximum rescales. Each new maximum is another
/// element's value, larger than all before it. Each rescaling but the last precedes an addition on
/// the term's path. `source` and `compensated` name one algorithm, which has two passes.
std::vector<std::uint64_t> most_rescales(std::span<const Bound> values, Order order) {
  const DefaultEnvironment environment;
  std::vector<std::uint64_t> rescales(values.size());
  if (order.kind() == Order::Kind::source || order.kind() == Order::Kind::compensated) {
    return rescales;
  }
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
  const std::uint64_t most = depth_of(order, values.size()) + 1;
  for (std::size_t i = 0; i < values.size(); ++i) {
    const auto above = static_cast<std::uint64_t>(
        tops.end() - std::upper_bound(tops.begin(), tops.end(), values[i].lo));
    const std::uint64_t itself = values[i].lo < values[i].hi ? 1 : 0;
    rescales[i] = std::min(above - itself, most);
  }
  return rescales;
}

}  // namespace errbound::detail
