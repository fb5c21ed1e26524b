#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <vector>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/sum.hpp>

namespace errbound {
namespace kernels {

enum class Passes : std::uint8_t {
  two,            ///< The maximum first, then the exponentials and their sum.
  two_or_online,  ///< Or blocks of any size, whose sums are rescaled as the maximum grows.
};

}  // namespace kernels

namespace detail {

/// exp(x - max(x)) for each x, as a softmax may get it.
template <Real T>
struct Exponentials {
  std::vector<T> summed;  ///< As a term of a sum, which may be rescaled again and again.
  std::vector<T> single;  ///< By itself, rescaled once at most.
};

template <Real T>
Exponentials<T> exponentials(std::span<const T> x, kernels::Passes passes, Base base) {
  using namespace math;
  Exponentials<T> result;
  if (x.empty()) return result;
  T largest = x[0];
  for (const T& value : x) largest = max(largest, value);
  for (const T& value : x) result.single.push_back(exp(value - largest));
  result.summed = result.single;
  if constexpr (BoundedType<T>) {
    std::vector<std::uint64_t> rescales(x.size());
    if (passes == kernels::Passes::two_or_online) {
      std::vector<Bound> bounds;
      for (const T& value : x) bounds.push_back(value.bound());
      rescales = most_rescales(bounds, ambient_order<T>());
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::uint64_t once = std::min<std::uint64_t>(rescales[i], 1);
      result.summed[i] = rescaled(result.summed[i], x[i], largest, rescales[i], base);
      result.single[i] = rescaled(result.single[i], x[i], largest, once, base);
    }
  }
  return result;
}

}  // namespace detail

namespace kernels {

/// -infinity masks an element. The declared order is that of the denominator's sum.
template <Real T>
std::vector<T> softmax(std::span<const T> x, Passes passes = Passes::two_or_online) {
  const detail::Exponentials<T> weights = detail::exponentials(x, passes, detail::Base::e);
  const T total = errbound::sum(weights.summed);
  std::vector<T> result;
  result.reserve(x.size());
  for (const T& weight : weights.single) result.push_back(weight / total);
  return result;
}

}  // namespace kernels
}  // namespace errbound
