#include "property/summation.hpp"

#include <algorithm>
#include <bit>
#include <cstddef>
#include <span>
#include <utility>

namespace property {
namespace {

using Addends = std::span<const Big>;

Big serial(const Device& device, Big total, Addends terms, std::size_t first = 0,
           std::size_t stride = 1) {
  for (std::size_t i = first; i < terms.size(); i += stride) total = device.add(total, terms[i]);
  return total;
}

/// A tree of at most this depth. A lopsided one takes the first term through the most additions.
Big tree(const Device& device, Addends terms, std::size_t depth, bool lopsided) {
  if (terms.size() <= 1) return terms.empty() ? Big() : terms[0];
  const std::size_t room = std::size_t{1} << std::min<std::size_t>(depth - 1, 32);
  const std::size_t most = std::min(room, terms.size() - 1);
  const std::size_t least = terms.size() - most;
  const std::size_t left = lopsided ? most : least + device.random().below(most - least + 1);
  const Big first = tree(device, terms.first(left), depth - 1, lopsided);
  return device.add(first, tree(device, terms.subspan(left), depth - 1, lopsided));
}

/// Sorted terms give the worst errors: small ones are absorbed, and partial sums grow large.
Big regrouped(const Device& device, std::vector<Big> terms, std::size_t depth) {
  Random& random = device.random();
  const std::size_t way = random.below(5);
  if (way == 0) random.shuffle(terms);
  if (way >= 2 && std::none_of(terms.begin(), terms.end(), [](auto& x) { return x.is_nan(); })) {
    std::stable_sort(terms.begin(), terms.end(), [way](const Big& a, const Big& b) {
      return way == 2 ? abs(a) > abs(b) : way == 3 ? a > b : a < b;
    });
  }
  return tree(device, terms, depth, random.chance(0.6));
}

Big in_any_order(const Device& device, const std::vector<Big>& terms) {
  return regrouped(device, terms, terms.size());
}

/// `groups` trees of `width` strided accumulators, joined in any order, then the tail.
Big in_accumulators(const Device& device, Addends body, Addends tail, std::size_t groups,
                    std::size_t width, const std::optional<Big>& start) {
  const std::size_t place = start ? device.random().below(3) : 3;
  std::vector<Big> totals;
  for (std::size_t group = 0; group < groups; ++group) {
    std::vector<Big> threads;
    for (std::size_t i = group * width; i < (group + 1) * width; ++i) {
      threads.push_back(serial(device, place == 0 && i == 0 ? *start : 0, body, i, groups * width));
    }
    totals.push_back(regrouped(device, threads, std::bit_width(width - 1)));
  }
  if (place == 1) totals.push_back(*start);
  const Big total = serial(device, in_any_order(device, totals), tail);
  return place == 2 ? device.add(total, *start) : total;
}

/// Each variable has one value, though each reader may flush it or not.
Big by_kahan(const Device& device, Big total, Addends terms) {
  const auto plus = [&device](const Big& a, const Big& b) {
    const Big first = device.flush(a);
    return device.finish(first + device.flush(b));
  };
  Big excess;
  for (const Big& term : terms) {
    const Big corrected = plus(device.read(term), -excess);
    const Big next = plus(total, corrected);
    excess = plus(plus(next, -total), -corrected);
    total = next;
  }
  return total;
}

}  // namespace

Big add_up(const Device& device, Order order, std::vector<Big> terms,
           const std::optional<Big>& start) {
  using enum Order::Kind;
  const Addends all = terms;
  const Order::Kind kind = device.is_real() ? source : order.kind();
  if (kind == source) return serial(device, start.value_or(0), all);
  if (kind == compensated) return by_kahan(device, start.value_or(0), all);
  if (kind == grid) return in_accumulators(device, all, {}, order.count(), order.width(), start);
  if (kind == lanes) {
    const std::size_t body = all.size() - all.size() % order.count();
    return in_accumulators(device, all.first(body), all.subspan(body), order.count(), 1, start);
  }
  if (start) terms.push_back(*start);
  return kind == depth ? regrouped(device, terms, order.count()) : in_any_order(device, terms);
}

}  // namespace property
