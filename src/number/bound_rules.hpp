#pragma once

// What Bounded and Affine share: the order of a sum, and BoundRules from their Calculators.

#include <cstdint>

#include <errbound/error.hpp>

#include "number/forward.hpp"

namespace errbound::detail {

inline void refuse_foreign_value() {
  refuse(
      "a value was computed under another profile or order, outside this analysis; compute it "
      "inside the kernel, and not in a static variable");
}

/// Under a declared order each term is complete before it joins the sum.
template <class Value>
Value accumulated(const Calculator<Value>& with, Order order, Value total, const Value& term,
                  std::uint64_t times) {
  Value batch = order.kind() == Order::Kind::any ? term : with.completed(term);
  if (order.kind() == Order::Kind::source) {
    for (; times > 0; --times) total = with.add(total, batch, order);
    return total;
  }
  // Gathering terms is associative, so equal ones can be doubled.
  for (; times > 1; times /= 2) {
    if (times % 2 == 1) total = with.add(total, batch, order);
    batch = with.add(batch, batch, order);
  }
  return times == 1 ? with.add(total, batch, order) : total;
}

template <class Value>
void BoundRules<Value>::accumulate(Target target, Order order, S& total, const S& term,
                                   std::uint64_t times) {
  total = calculate<Value>(target, [&](const auto& with) {
    return accumulated(with, order, *Operand(with, total), *Operand(with, term), times);
  });
}

template <class Value>
State<Value> BoundRules<Value>::finish_sum(Target target, Order order, const S& total,
                                           std::uint64_t terms, bool with_start) {
  return calculate_by<Value, &Calculator<Value>::finish_sum>(target, order, total, terms,
                                                             with_start);
}

template <class Value>
void BoundRules<Value>::start_dot(Target target, Order order, OpenDot<Value>& total,
                                  const S& start) {
  calculate_by<Value, &Calculator<Value>::add_start>(target, order, total, start);
}

template <class Value>
void BoundRules<Value>::add_product(Target target, Order order, OpenDot<Value>& total, const S& a,
                                    const S& b, std::uint64_t times) {
  count_operation<Value>();  // The other number types take two for this.
  calculate<Value>(target, [&](const auto& with) {
    const Operand first(with, a);
    with.add_product(order, total, *first, Operand(with, b).beside(first), times);
  });
}

template <class Value>
State<Value> BoundRules<Value>::finish_dot(Target target, Order order, const OpenDot<Value>& total,
                                           std::uint64_t terms, bool with_start) {
  return calculate_by<Value, &Calculator<Value>::finish_dot>(target, order, total, terms,
                                                             with_start);
}

template <class Value>
State<Value> BoundRules<Value>::loosen(Target target, const S& x, std::uint64_t roundings,
                                       std::uint64_t underflows, double scale) {
  return calculate_by<Value, &Calculator<Value>::loosen>(target, x, roundings, underflows, scale);
}

template <class Value>
State<Value> BoundRules<Value>::narrow(Target target, const S& x, Format format) {
  return calculate_by<Value, &Calculator<Value>::narrow>(target, x, format);
}

template <class Value>
State<Value> BoundRules<Value>::rescale(Target target, const S& weight, const S& x,
                                        const S& maximum, Stages stages) {
  return calculate_by<Value, &Calculator<Value>::rescale>(target, weight, x, maximum, stages);
}

template <class Value>
State<Value> BoundRules<Value>::unwritten() {
  return calculate<Value>({Format::f64, false, Rounding::nearest},
                          [](const auto& with) { return with.unwritten(); });
}

template <class Value>
Bound BoundRules<Value>::store(Target target, Format output, const S& x, std::uint32_t& flags) {
  return calculate_by<Value, &Calculator<Value>::store>(target, output, x, flags);
}

}  // namespace errbound::detail
