#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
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
  /// If a kernel may hold them at a larger scale: the most that one reaches, to lasting effect.
  std::optional<T> lasting_peak;
  /// The same, where a factor of 0 may follow too.
  std::optional<T> any_peak;
};

/// It leaves the thread's flags alone, or the kernel would seem to compute in plain floats.
inline bool is_narrower_than_one(const Bound& bound) {
  const DefaultEnvironment environment;
  const volatile double lo = bound.lo;
  const volatile bool is_narrower = bound.hi - lo < 1;
  return is_narrower;
}

/// What to subtract in place of an inexact maximum, whose error would count in every weight.
///
/// Claim: the quotient does not depend on it. With the upper end, a kernel's weights are these
/// times one factor of at least 1. In base two `rescaled` allows for any such scale, and so do
/// sums, except in `source` order.
template <Real T>
std::optional<T> shift_for(const T& largest, Base base) {
  if constexpr (BoundedType<T>) {
    const Bound bound = largest.bound();
    const bool finite =
        Bits(bound.lo).is_finite() && Bits(bound.hi).is_finite() && !bound.may_be_nan;
    const bool any_scale = base == Base::e_or_two && ambient_order<T>() != Order::source();
    // A much larger shift would let the reference underflow.
    if (any_scale && finite && is_narrower_than_one(bound)) return T(bound.hi);
  }
  return std::nullopt;
}

/// The sum has `terms` terms, of which those beyond x are zeros.
template <Real T>
Exponentials<T> exponentials(std::span<const T> x, std::size_t terms, kernels::Passes passes,
                             Base base) {
  using namespace math;
  Exponentials<T> result;
  if (x.empty()) return result;
  T largest = x[0];
  for (const T& value : x) largest = max(largest, value);
  const std::optional<T> shift = shift_for(largest, base);
  for (const T& value : x) result.single.push_back(exp(value - shift.value_or(largest)));
  result.summed = result.single;
  if constexpr (SampledType<T>) {
    const Order order = ambient_order<T>();
    const bool two_passes =
        passes == kernels::Passes::two || order == Order::source() || order == Order::compensated();
    if (!two_passes) {
      // A pass rescales only the weights that it meets before the maximum, so none gets both.
      const std::uint64_t most = depth_of(order, terms) + 1;
      rescale_along<T>(Traversal::forward, x, result.summed, most);
      rescale_along<T>(Traversal::backward, x, result.summed, most);
    }
  }
  if constexpr (BoundedType<T>) {
    Rescaling rescaling{std::vector<std::uint64_t>(x.size())};
    if (passes == kernels::Passes::two_or_online) {
      std::vector<Bound> bounds;
      for (const T& value : x) bounds.push_back(value.bound());
      rescaling = rescaling_of(bounds, terms, ambient_order<T>(), base);
    }
    const std::vector<std::uint64_t>& rescales = rescaling.counts;
    const std::uint64_t most = *std::max_element(rescales.begin(), rescales.end());
    // While a value is the running maximum, its exponential is 1 but for the errors.
    const auto peak = [&](const T& top) { return abs(rescaled(T(1), top, top, most, base)); };
    if (most > 0) {
      result.lasting_peak = peak(rescaling.lasting_maximum);
      result.any_peak = peak(rescaling.any_maximum);
    } else if (shift) {
      result.lasting_peak = result.any_peak = peak(largest);
    }
    for (std::size_t i = 0; i < x.size(); ++i) {
      const std::uint64_t once = std::min<std::uint64_t>(rescales[i], 1);
      result.summed[i] = rescaled(result.summed[i], x[i], largest, rescales[i], base);
      result.single[i] = rescaled(result.single[i], x[i], largest, once, base);
    }
  }
  return result;
}

/// x comes from a sum of the weights times factors, which may overflow before it is scaled down.
/// `sum_at(w)` is that sum if every weight is w and every factor is positive.
template <Real T, std::invocable<const T&> SumAt>
T unless_sum_overflowed(const T& x, const Exponentials<T>& weights, const SumAt& sum_at) {
  if constexpr (BoundedType<T>) {
    if (!weights.any_peak) return x;
    const T peak = sum_at(*weights.any_peak);
    if (!may_overflow(peak)) return x;
    return unless_overflowed(unless_poisoned(x, peak), sum_at(*weights.lasting_peak));
  } else {
    return x;
  }
}

/// The sum of the weights, or of what rounding makes of them.
template <Real T>
T sum_of_rescaled(const Exponentials<T>& weights, const std::vector<T>& terms) {
  return unless_sum_overflowed(errbound::sum(terms), weights, [&](const T& peak) {
    return errbound::sum(repeated(peak, terms.size()));
  });
}

template <Real T>
bool is_all_masked(std::span<const T> x) {
  return std::all_of(x.begin(), x.end(),
                     [](const T& value) { return is_always(value == -__builtin_huge_val()); });
}

/// Where all is masked, the formula gives 0 / 0, and many kernels write 0 instead.
template <Real T>
T empty_quotient() {
  return either(T(__builtin_nan("")), T(0));
}

/// -infinity masks an element. The declared order is that of the denominator's sum.
template <Real T>
std::vector<T> softmax_row(std::span<const T> x, kernels::Passes passes) {
  if (is_all_masked(x)) return std::vector<T>(x.size(), empty_quotient<T>());
  const Exponentials<T> weights = exponentials(x, x.size(), passes, Base::e);
  const T total = sum_of_rescaled(weights, weights.summed);
  std::vector<T> result;
  result.reserve(x.size());
  for (const T& weight : weights.single) result.push_back(weight / total);
  return result;
}

template <Real T>
std::vector<T> log_softmax_row(std::span<const T> x, kernels::Passes passes) {
  using namespace math;
  if (x.empty()) return {};
  const Exponentials<T> weights = exponentials(x, x.size(), passes, Base::e);
  const T logarithm = log(sum_of_rescaled(weights, weights.summed));
  T largest = x[0];
  for (const T& value : x) largest = max(largest, value);
  std::vector<T> result;
  for (const T& value : x) result.push_back(value - largest - logarithm);
  return result;
}

}  // namespace detail
}  // namespace errbound
