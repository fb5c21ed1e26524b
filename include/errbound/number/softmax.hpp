#pragma once

// A row of softmax, by any algorithm of its family. docs/proofs/families.md has the proofs in full.

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <iterator>
#include <numbers>
#include <optional>
#include <span>
#include <vector>

#include <errbound/number/alternatives.hpp>
#include <errbound/number/math.hpp>
#include <errbound/number/range_families.hpp>
#include <errbound/number/sum.hpp>

namespace errbound {
namespace kernels {

enum class Passes : std::uint8_t {
  two,            ///< The maximum or the mean first, and then the sum that depends on it.
  two_or_online,  ///< Or any other algorithm of the family.
};

}  // namespace kernels

namespace detail {

/// `source` and `compensated` name one algorithm, which has two passes.
template <Real T>
bool is_any_algorithm(kernels::Passes passes) {
  const Order order = ambient_order<T>();
  return passes != kernels::Passes::two && order != Order::source() &&
         order != Order::compensated();
}

/// `weight` is exp(x - maximum). This adds the ways to get it from exp(x - m) for a smaller running
/// maximum m, by more exponentials.
template <BoundedType T>
T rescaled(const T& weight, const T& x, const T& maximum, Stages stages) {
  return Access::make<T>(RulesOf<T>::rescale(Access::target<T>(), Access::state(weight),
                                             Access::state(x), Access::state(maximum), stages));
}

/// Gives each weight the typical errors of the rescalings that follow it, if an online softmax goes
/// through them in this order. None meets more than `most`.
template <SampledType T, std::random_access_iterator Iterator>
void rescale_along(Iterator x, Iterator weights, std::size_t size, std::uint64_t most) {
  std::vector<double> maxima;
  for (std::size_t i = 0; i < size; ++i) {
    const double own = x[i].bound().reference;
    maxima.push_back(
        maxima.empty() || Bits(own).rank() > Bits(maxima.back()).rank() ? own : maxima.back());
  }
  T drift = 1;
  std::uint64_t rescalings = 0;
  for (std::size_t i = size; i-- > 1;) {
    const Bits before(maxima[i - 1]);
    if (rescalings < most && before.is_finite() && Bits(maxima[i]).rank() > before.rank()) {
      drift = Access::make<T>(SampleRules::rescale(Access::target<T>(), Access::state(drift),
                                                   maxima[i - 1] - maxima[i]));
      ++rescalings;
    }
    if (rescalings > 0) weights[i - 1] *= drift;
  }
}

/// What an online softmax may do to a row of values.
struct Rescaling {
  /// How often each value's exponential may meet a factor other than 1.
  std::vector<std::uint64_t> counts;
  /// In base two, the largest magnitude of a running maximum other than -infinity.
  double any_maximum = 0;
  /// The same, of those whose sums a later factor of 0 need not wipe out.
  double lasting_maximum = 0;
};

/// The sum has `terms` terms, of which those beyond the values are zeros.
ERRBOUND_API Rescaling rescaling_of(std::span<const Bound> values, std::uint64_t terms, Order order,
                                    Family family);

/// exp(x - max(x)) for each x, as a softmax may get it.
template <Real T>
struct Exponentials {
  T largest = 0;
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
/// times one factor of at least 1. `rescaled` allows for any such scale, and so do sums, except in
/// `source` order.
template <BoundedType T>
std::optional<T> shift_for(const T& largest, Family family) {
  const Bound bound = largest.bound();
  const bool finite = Bits(bound.lo).is_finite() && Bits(bound.hi).is_finite() && !bound.may_be_nan;
  const bool any_scale = family != Family::two_passes && ambient_order<T>() != Order::source();
  // A much larger shift would let the reference underflow.
  if (any_scale && finite && is_narrower_than_one(bound)) return T(bound.hi);
  return std::nullopt;
}

template <Real T>
T largest_of(std::span<const T> x) {
  using namespace math;
  T largest = x[0];
  for (const T& value : x) largest = max(largest, value);
  return largest;
}

/// Of a row that is not empty. The sum has `terms` terms, of which those beyond x are zeros.
/// `as_ratios` says that a factor which all have in common does not matter.
template <Real T>
Exponentials<T> exponentials(std::span<const T> x, std::size_t /*terms*/, Family /*family*/,
                             bool /*as_ratios*/) {
  using namespace math;
  Exponentials<T> result;
  result.largest = largest_of(x);
  for (const T& value : x) result.single.push_back(exp(value - result.largest));
  result.summed = result.single;
  return result;
}

template <Real T>
requires BoundedType<T> Exponentials<T> exponentials(std::span<const T> x, std::size_t terms,
                                                     Family family, bool as_ratios) {
  using namespace math;
  Exponentials<T> result;
  const T& largest = result.largest = largest_of(x);
  const std::optional<T> shift = as_ratios ? shift_for(largest, family) : std::nullopt;
  for (const T& value : x) result.single.push_back(exp(value - shift.value_or(largest)));
  result.summed = result.single;
  if (family == Family::two_passes) return result;
  std::vector<Bound> bounds;
  for (const T& value : x) bounds.push_back(value.bound());
  const Rescaling rescaling = rescaling_of(bounds, terms, ambient_order<T>(), family);
  const std::uint64_t most = *std::max_element(rescaling.counts.begin(), rescaling.counts.end());
  // While a value is the running maximum, its exponential is 1 but for the errors.
  const auto peak = [&](const T& top) {
    return abs(rescaled(T(1), top, top, {family, most, terms}));
  };
  if (most > 0) {
    result.lasting_peak = peak(rescaling.lasting_maximum);
    result.any_peak = peak(rescaling.any_maximum);
  } else if (shift) {
    result.lasting_peak = result.any_peak = peak(largest);
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    const std::uint64_t count = rescaling.counts[i];
    result.summed[i] = rescaled(result.summed[i], x[i], largest, {family, count, terms});
    result.single[i] = rescaled(result.single[i], x[i], largest,
                                {family, std::min<std::uint64_t>(count, 1), terms});
  }
  return result;
}

template <Real T>
requires SampledType<T> Exponentials<T> exponentials(std::span<const T> given, std::size_t terms,
                                                     Family family, bool /*as_ratios*/) {
  using namespace math;
  const SavedEnvironment flags;  // Or the kernel would seem to compute in plain floats.
  double top = given[0].bound().reference;
  for (const T& value : given) top = std::fmax(top, value.bound().reference);
  // A mask near the largest number may overflow. That leaves no typical error, but the same weight.
  std::vector<T> x(given.begin(), given.end());
  constexpr T masked = -__builtin_huge_val();  // At run time it would count as a plain float.
  for (T& value : x) {
    if (Bits(value.bound().reference).rank() < Bits(top - 0x1p100).rank()) value = masked;
  }
  Exponentials<T> result;
  result.largest = largest_of<T>(x);
  const bool in_base_two = family == Family::softmax;
  const bool folds =
      in_base_two && std::fabs(top) <= largest_folded(epsilon_of(Access::target<T>()));
  for (const T& value : x) {
    const T difference = (folds ? loosened(value, 1) : value) - result.largest;
    result.single.push_back(exp(in_base_two ? loosened(difference, 1) : difference));
  }
  // Where huge values tie within their errors, as in a row that is all masked, rounding decides.
  const auto ties = [&](const T& value) { return !(value < result.largest).is_decided(); };
  if (std::fabs(top) > 0x1p40 && std::count_if(x.begin(), x.end(), ties) > 1) {
    result.single[0] = disturbed(result.single[0], __builtin_nan(""), 0);
  }
  result.summed = result.single;
  if (family == Family::softmax || family == Family::attention_in_parts) {
    // A pass rescales only the weights that it meets before the maximum, so none gets both.
    const std::uint64_t most = declared_depth(ambient_order<T>(), terms) + 1;
    rescale_along<T>(x.begin(), result.summed.begin(), x.size(), most);
    rescale_along<T>(x.rbegin(), result.summed.rbegin(), x.size(), most);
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

template <Real T>
Family softmax_family(kernels::Passes passes) {
  return is_any_algorithm<T>(passes) ? Family::softmax : Family::two_passes;
}

/// -infinity masks an element. The declared order is that of the denominator's sum.
template <Real T>
std::vector<T> softmax_row(std::span<const T> x, kernels::Passes passes) {
  if (is_all_masked(x)) return std::vector<T>(x.size(), empty_quotient<T>());
  const Exponentials<T> weights = exponentials(x, x.size(), softmax_family<T>(passes), true);
  const T total = sum_of_rescaled(weights, weights.summed);
  std::vector<T> result;
  result.reserve(x.size());
  for (const T& weight : weights.single) result.push_back(weight / total);
  return result;
}

template <RangedType T>
std::vector<T> softmax_row(const RangedRow<T>& x, kernels::Passes passes) {
  if (is_all_masked<T>(x.values)) return std::vector<T>(x.values.size(), empty_quotient<T>());
  return softmax_of(x, softmax_family<T>(passes)).values;
}

template <RangedType T>
std::vector<T> log_softmax_row(const RangedRow<T>& x, kernels::Passes passes) {
  if (x.size == 0) return {};
  return log_softmax_of(x, softmax_family<T>(passes)).values;
}

/// x - maximum - log(sum), in any grouping. The logarithm may be taken in base two.
template <Real T>
std::vector<T> log_softmax_row(std::span<const T> x, kernels::Passes passes) {
  using namespace math;
  if (x.empty()) return {};
  const Family family = softmax_family<T>(passes);
  const Exponentials<T> weights = exponentials(x, x.size(), family, false);
  const T total = sum_of_rescaled(weights, weights.summed);
  T logarithm = log(total);
  if (family == Family::softmax)
    logarithm = either(logarithm, log2(total) * static_cast<T>(std::numbers::ln2));
  std::vector<T> result;
  result.reserve(x.size());
  for (const T& value : x) result.push_back(value - weights.largest - logarithm);
  return result;
}

}  // namespace detail
}  // namespace errbound
