#pragma once

// Sums whose partial sums are stored in a narrow format.

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>

#include <errbound/tensor/eager.hpp>
#include <errbound/tensor/estimates.hpp>

namespace errbound {

struct Partials {
  Format format;
  /// How often a term's partial sum may be stored on its way. By default a product's are stored
  /// once in 64 terms, and those of `sum` and `cumsum` after each term.
  std::optional<std::uint64_t> stores{};
};

namespace detail {

/// Of each sum.
struct SumSize {
  std::size_t terms;
  std::uint64_t usual_stores;
  double scale = 1;  ///< A stored sum may later be multiplied by this.

  static SumSize of_sum(std::size_t terms) { return {terms, terms}; }
  static SumSize of_product(std::size_t terms, double scale = 1) {
    return {terms, std::max<std::size_t>((terms + 63) / 64, 2), scale};
  }
};

/// What becomes of the operands of a sum, in one of its evaluations.
template <Real T>
struct Summands {
  std::optional<Format> format{};
  std::uint64_t stores = 0;
  bool are_sizes = false;

  Tensor<T> factor(const Tensor<T>& x) const { return are_sizes ? abs(x) : x; }
  /// For one factor of each term.
  Tensor<T> stored(const Tensor<T>& x) const {
    if constexpr (GatheringType<T>) {
      if (format) return loosened_in(*format, factor(x), stores);
    }
    return factor(x);
  }
};

/// Adds what stores do at the ends of the format's range, and to the band of a large total. No
/// partial sum exceeds its peak.
ERRBOUND_API Estimates after_stores(Target target, Format format, std::uint64_t stores,
                                    SumSize size, Estimates sums, const Estimates& peaks);

/// Claim: storing a partial sum is one more relative rounding of each term in it, so of one factor.
template <Real T, std::invocable<Summands<T>> Sums>
Tensor<T> with_partials(const std::optional<Partials>& partials, SumSize size, const Sums& sums) {
  if (!GatheringType<T> || !partials) return sums(Summands<T>());
  const std::uint64_t stores = partials->stores.value_or(size.usual_stores);
  Tensor<T> result = sums(Summands<T>{partials->format, stores});
  const Tensor<T> peaks = sums(Summands<T>{partials->format, stores, true});
  const auto after = [&](Estimates own, const Estimates& sizes) {
    return after_stores(target_in<T>(), partials->format, stores, size, std::move(own), sizes);
  };
  if constexpr (RangedType<T>) {
    if (result.size() == 0) return result;
    // Claim: the proven part of what stores add depends only on the peak, and grows with it.
    const auto [peak, error] = sizes_of(peaks);
    return widened(result, after({{0.0}}, {{peak}, {{error, error}}}).spread(0).above);
  } else {
    return tensor_of<T>(after(estimates_of(result), estimates_of(peaks)), result.shape());
  }
}

}  // namespace detail

template <Real T>
Tensor<T> matmul(const Tensor<T>& a, const Tensor<T>& b, const Partials& partials) {
  return detail::with_partials<T>(
      partials, detail::SumSize::of_product(detail::last_extent(a.shape())),
      [&](const detail::Summands<T>& own) { return matmul(own.factor(a), own.stored(b)); });
}

template <Real T>
Tensor<T> cumsum(const Tensor<T>& x, int axis, const Partials& partials) {
  return detail::with_partials<T>(
      partials, detail::SumSize::of_sum(x.shape()[detail::axis_in("cumsum", x.shape(), axis)]),
      [&](const detail::Summands<T>& own) { return cumsum(own.stored(x), axis); });
}

}  // namespace errbound
