#pragma once

// Softmax, the norms and attention for every input in a range. Intervals cannot see that weights
// total 1, or that a deviation limits its own terms, so these formulas say it.
// docs/proofs/ranges.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <numbers>
#include <span>
#include <utility>
#include <vector>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/dot.hpp>
#include <errbound/number/math.hpp>
#include <errbound/verify/environment.hpp>

namespace errbound::detail {

template <RangedType T, class... Parameters, class... Arguments>
T by_rule(State<Recorded> (*rule)(Target, Parameters...), const Arguments&... arguments) {
  const auto unwrapped = []<class A>(const A& argument) -> const auto& {
    if constexpr (NumberType<A>) {
      return Access::state(argument);
    } else {
      return argument;
    }
  };
  return Access::make<T>(rule(Access::target<T>(), unwrapped(arguments)...));
}

template <RangedType T>
T one_of(const T& a, const T& b) {
  return by_rule<T>(RangeRules::one_of, a, b);
}

template <RangedType T>
T known_within(const T& x, double lo, double hi) {
  return by_rule<T>(RangeRules::within, x, Ends{lo, hi});
}

/// The values of a row that is not empty, or one value that stands for each of them.
template <RangedType T>
struct RangedRow {
  std::vector<T> values;
  std::size_t size = values.size();

  bool is_summary() const { return values.size() < size; }

  template <std::invocable<const T&> Function>
  RangedRow each(const Function& function) const {
    RangedRow result{{}, size};
    for (const T& value : values) result.values.push_back(function(value));
    return result;
  }

  T any() const {
    T all = one_of(values.front(), values.back());
    for (std::size_t i = 1; i + 1 < values.size(); ++i) all = one_of(all, values[i]);
    return all;
  }

  T largest() const {
    T all = is_summary() ? any() : values.front();
    for (std::size_t i = 1; i < values.size(); ++i) all = math::max(all, values[i]);
    return all;
  }

  T total() const { return is_summary() ? sum(repeated(any(), size)) : sum(values); }

  T dot(const RangedRow& other) const {
    if (!is_summary() && !other.is_summary()) return errbound::dot(values, other.values);
    return errbound::dot(repeated(any(), size), repeated(other.any(), size));
  }

  /// Claim: no one of n values exceeds sqrt(n) times their root mean square.
  T within_root_of_size(const T& normalised, const T& eps) const {
    if (!is_always(eps >= 0)) return normalised;
    const DefaultEnvironment environment;
    const volatile double root = std::sqrt(static_cast<double>(size)) * (1 + 0x1p-50);
    return known_within(normalised, -root, root);
  }
};

template <Real T>
std::span<const T> values_in(std::span<const T> row) {
  return row;
}
template <RangedType T>
std::span<const T> values_in(const RangedRow<T>& row) {
  return row.values;
}

/// A row as the families take it in this type.
template <Real T>
auto as_row(std::span<const T> x) {
  if constexpr (RangedType<T>) {
    return RangedRow<T>{{x.begin(), x.end()}};
  } else {
    return x;
  }
}

/// exp(x - maximum) for each x of a sum of so many `terms`. The largest of them is 1.
template <RangedType T>
RangedRow<T> weights_of(const RangedRow<T>& x, const T& largest, std::size_t terms, Family family,
                        bool as_ratios) {
  const Order order = ambient_order<T>();
  const bool is_online = family == Family::softmax || family == Family::attention_in_parts;
  const Stages stages{family, is_online ? declared_depth(order, terms) + 1 : 0, terms};
  const bool at_any_scale = as_ratios && family != Family::two_passes && order != Order::source();
  return x.each([&](const T& value) {
    return by_rule<T>(RangeRules::weight, value, largest, stages, at_any_scale);
  });
}

template <RangedType T>
T total_of_weights(const RangedRow<T>& weights) {
  return known_within(weights.total(), 1, __builtin_huge_val());
}

template <RangedType T>
RangedRow<T> softmax_of(const RangedRow<T>& x, Family family) {
  const RangedRow<T> weights = weights_of(x, x.largest(), x.size, family, true);
  const T total = total_of_weights(weights);
  return weights.each([&](const T& weight) { return known_within(weight / total, 0, 1); });
}

/// One rounding covers the error of the constant.
template <RangedType T>
RangedRow<T> log_softmax_of(const RangedRow<T>& x, Family family) {
  using namespace math;
  const T largest = x.largest();
  const T total = total_of_weights(weights_of(x, largest, x.size, family, false));
  T logarithm = log(total);
  if (family == Family::softmax) {
    const T binary = log2(total) * static_cast<T>(std::numbers::ln2);
    logarithm =
        by_rule<T>(RangeRules::proven_by, logarithm, one_of(logarithm, loosened(binary, 1)));
  }
  return x.each([&](const T& value) {
    return known_within(value - largest - logarithm, -__builtin_huge_val(), 0);
  });
}

/// The mean, or 0, and eps more than the mean square about it.
template <RangedType T>
std::pair<T, T> moments_of(const RangedRow<T>& x, const T& eps, bool subtracts_mean,
                           bool covers_welford) {
  const auto size = static_cast<T>(x.size);
  T mean = subtracts_mean ? x.total() / size : T(0);
  const RangedRow<T> centred = x.each([&](const T& value) { return completed(value - mean); });
  const T variance = centred.each([](const T& value) { return value * value; }).total() / size;
  const T any = x.any();
  if (covers_welford) mean = equivalent(mean, by_rule<T>(RangeRules::welford_mean, any, x.size));
  const T spread = by_rule<T>(RangeRules::spread, any, centred.any(), eps,
                              Row{x.size, subtracts_mean, covers_welford});
  return {mean, by_rule<T>(RangeRules::proven_by, variance + eps, spread)};
}

/// One query's output for each column of values. It sees the first `scores.size` of them, or, in a
/// summary, any number from one on.
///
/// Claim: wherever a kernel divides by the total, the relative errors are the same, and it holds
/// the weights at no smaller scale than after the division. Only underflow depends on the scale.
template <RangedType T, std::invocable<const T&> Narrow>
std::vector<T> attended(const RangedRow<T>& scores, std::span<const RangedRow<T>> columns,
                        bool in_parts, const Narrow& narrowed) {
  const std::size_t keys = columns.front().size;
  RangedRow<T> weights =
      weights_of(scores, scores.largest(), keys,
                 in_parts ? Family::attention_in_parts : Family::attention, true);
  if (weights.is_summary()) {
    T& each = weights.values.front();
    each = by_rule<T>(RangeRules::proven_by, known_within(each, 0, 1), one_of(each, T(0)));
  } else {
    weights.values.resize(weights.size = keys);
  }
  const T total = total_of_weights(weights);
  const RangedRow<T> rounded = weights.each(narrowed);
  const T divisor = equivalent(total, total_of_weights(rounded));
  const RangedRow<T> shares =
      weights.each([&](const T& weight) { return narrowed(weight / divisor); });
  std::vector<T> result;
  for (const RangedRow<T>& values : columns) {
    // Not their maximum, which would forget the errors of the smaller ones.
    const T largest = values.each([](const T& value) { return math::abs(value); }).any();
    const RangedRow<T> sizes{std::vector<T>(weights.values.size(), largest), keys};
    // Each rescaling of the accumulator may underflow, and so may each step of normalising it.
    const T bound = unless_overflowed(loosened(shares.dot(sizes), 0, (in_parts ? 4 : 1) * keys + 1),
                                      rounded.dot(sizes));
    result.push_back(by_rule<T>(RangeRules::proven_by, rounded.dot(values) / total,
                                by_rule<T>(RangeRules::weighted_mean, bound, largest)));
  }
  return result;
}

}  // namespace errbound::detail
