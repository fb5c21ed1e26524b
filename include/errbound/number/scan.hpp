#pragma once

#include <cstddef>
#include <span>
#include <vector>

#include <errbound/number/range_families.hpp>
#include <errbound/number/sum.hpp>

namespace errbound::detail {

/// One execution that the order allows.
template <Real T>
std::vector<T> ordered_scan(std::span<const T> x, Order order) {
  std::vector<T> sums(x.begin(), x.end());
  if (order.kind() == Order::Kind::depth) {
    // Sklansky's scan, which has the least depth.
    for (std::size_t half = 1; half < x.size(); half *= 2) {
      for (std::size_t i = half; i < x.size(); ++i) {
        if ((i & half) != 0) sums[i] = sums[i - i % half - 1] + sums[i];
      }
    }
    return sums;
  }
  T excess = 0;
  for (std::size_t i = 1; i < x.size(); ++i) {
    const T corrected = x[i] - excess;
    sums[i] = sums[i - 1] + corrected;
    if (order.kind() == Order::Kind::compensated) excess = (sums[i] - sums[i - 1]) - corrected;
  }
  return sums;
}

/// The inclusive prefix sums. The order is that of each one of them.
template <Real T>
std::vector<T> scan_row(std::span<const T> x, Order order) {
  if constexpr (GatheringType<T>) {
    OpenSum<T> total(order);
    std::vector<T> sums;
    sums.reserve(x.size());
    for (const T& term : x) {
      total.add(term);
      sums.push_back(total.finish(sums.size() + 1));
    }
    return sums;
  } else {
    return detail::ordered_scan(x, order);
  }
}

/// Claim: in a summary, no figure of a sum shrinks as terms are added, but for its least size.
template <RangedType T>
std::vector<T> scan_row(const RangedRow<T>& x, Order order) {
  if (!x.is_summary()) return scan_row<T>(std::span(x.values), order);
  return {one_of(errbound::sum(repeated(x.any(), x.size), order), completed(x.any()))};
}

}  // namespace errbound::detail
