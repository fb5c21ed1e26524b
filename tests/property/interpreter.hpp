#pragma once

// Runs a program's nodes in any number type, through the interface that a kernel uses.

#include <concepts>
#include <cstddef>
#include <vector>

#include <errbound/number/dot.hpp>
#include <errbound/number/functions.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/number.hpp>

#include "property/program.hpp"

namespace property {

using errbound::Real;

template <Real T>
T loaded(double stored) {
  if constexpr (std::floating_point<T>) {
    return static_cast<T>(stored);
  } else {
    return errbound::detail::Access::input<T>(stored);
  }
}

template <Real T>
T called(Operation function, const T& x) {
  using namespace errbound::math;
#define ERRBOUND_ROW(name, ...) \
  if (function == Operation::name) return name(x);
  ERRBOUND_FUNCTIONS(ERRBOUND_ROW)
#undef ERRBOUND_ROW
  return x;
}

template <Real T>
T called(Pair function, const T& a, const T& b) {
  using namespace errbound::math;
  if (function == Pair::atan2) return atan2(a, b);
  if (function == Pair::hypot) return hypot(a, b);
  if (function == Pair::fmod) return fmod(a, b);
  return function == Pair::remainder ? remainder(a, b) : copysign(a, b);
}

/// A cast or a detour.
template <errbound::StorageType F, Real T>
T by_way_of(Step step, const T& a, const T& b) {
  using Other = errbound::Rebind<T, F>;
  return T(step == Step::cast ? Other(a) : Other(a) * Other(b));
}

template <Real T>
T by_way_of(const Node& node, const T& a, const T& b) {
  // clang-format off
  switch (node.via) {
    case Format::f64: return by_way_of<double>(node.step, a, b);
    case Format::f32: return by_way_of<float>(node.step, a, b);
    case Format::f16: return by_way_of<errbound::Float16>(node.step, a, b);
    case Format::bf16: return by_way_of<errbound::BFloat16>(node.step, a, b);
    case Format::tf32: return by_way_of<errbound::TensorFloat32>(node.step, a, b);
    case Format::e4m3: return by_way_of<errbound::Float8E4M3>(node.step, a, b);
    case Format::e4m3fnuz: return by_way_of<errbound::Float8E4M3Fnuz>(node.step, a, b);
    case Format::e5m2fnuz: return by_way_of<errbound::Float8E5M2Fnuz>(node.step, a, b);
    case Format::e2m3: return by_way_of<errbound::Float6E2M3>(node.step, a, b);
    case Format::e3m2: return by_way_of<errbound::Float6E3M2>(node.step, a, b);
    case Format::e2m1: return by_way_of<errbound::Float4E2M1>(node.step, a, b);
    case Format::e5m2: break;
  }
  // clang-format on
  return by_way_of<errbound::Float8E5M2>(node.step, a, b);
}

template <Real T>
T reduced(const Node& node, const std::vector<T>& values) {
  const auto reduce = [&](const auto& a, const auto& b) -> T {
    if (node.step == Step::sum) return errbound::sum(a, node.order);
    return node.start ? errbound::dot(a, b, values[*node.start], node.order)
                      : errbound::dot(a, b, node.order);
  };
  if (node.repeats > 0) {
    return reduce(errbound::repeated(values[node.operands.front()], node.repeats),
                  errbound::repeated(values[node.operands.back()], node.repeats));
  }
  const std::size_t size = node.operands.size() / (node.step == Step::dot ? 2 : 1);
  const auto from = [&](std::size_t first) {
    return errbound::View(size, [&values, &node, first](std::size_t i) -> const T& {
      return values[node.operands[first + i]];
    });
  };
  return reduce(from(0), from(size));
}

/// `values` are those of the earlier nodes. A select sets `condition`.
template <Real T>
T computed(const Node& node, const std::vector<T>& values, errbound::Condition& condition) {
  using namespace errbound::math;
  const auto at = [&](std::size_t i) -> const T& { return values[node.operands[i]]; };
  // clang-format off
  switch (node.step) {
    case Step::input: return loaded<T>(node.value);
    case Step::literal: return static_cast<T>(node.value);
    case Step::negate: return -at(0);
    case Step::abs: return abs(at(0));
    case Step::floor: return floor(at(0));
    case Step::ceil: return ceil(at(0));
    case Step::trunc: return trunc(at(0));
    case Step::rint: return rint(at(0));
    case Step::round: return round(at(0));
    case Step::stored: return stored(at(0));
    case Step::function: return called(node.function, at(0));
    case Step::add: return at(0) + at(1);
    case Step::subtract: return at(0) - at(1);
    case Step::multiply: return at(0) * at(1);
    case Step::divide: return at(0) / at(1);
    case Step::min: return min(at(0), at(1));
    case Step::max: return max(at(0), at(1));
    case Step::pow: return pow(at(0), at(1));
    case Step::pair: return called(node.pair, at(0), at(1));
    case Step::fma: return fma(at(0), at(1), at(2));
    case Step::cast: return by_way_of(node, at(0), at(0));
    case Step::detour: return by_way_of(node, at(0), at(1));
    case Step::select: {
      const auto outcome = compare(node.comparison, at(0), at(1));
      condition = outcome;
      return select(outcome, at(2), at(3));
    }
    case Step::sum:
    case Step::dot: break;
  }
  // clang-format on
  return reduced(node, values);
}

}  // namespace property
