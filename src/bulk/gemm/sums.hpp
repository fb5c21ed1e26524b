#pragma once

// An element's terms, known by their totals, and the steps from there to its ends.

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>

#include "bulk/gemm/engine.hpp"
#include "rules/upper.hpp"

namespace errbound::bulk::gemm {

using detail::DoubleDouble;
using detail::Upper;

/// Of an element's real products, before the device rounds them.
struct Sums {
  DoubleDouble reference;
  Upper error{};     ///< The distance from `reference` to the real result.
  Upper over{};      ///< By how much the products may total more than `reference`, cuts included.
  Upper under{};     ///< Or less.
  Upper positive{};  ///< The total of the positive ones.
  Upper negative{};  ///< That of the others' magnitudes.
  double doubt{};    ///< About how much of `over` and `under` is due to the host alone.
};

/// As sum_up, for a finite sum, but without a branch on the residual.
inline double added_upward(double a, double b) {
  const double sum = a + b;
  const double from_b = sum - a;
  const double residual = (a - (sum - from_b)) + (b - from_b);
  const auto bits = std::bit_cast<std::int64_t>(sum);
  return std::bit_cast<double>(bits + static_cast<std::int64_t>(residual > 0) * ((bits >> 63) | 1));
}

inline Range around(DoubleDouble centre, Upper under, Upper over) {
  const double low = std::fabs(centre.low);
  // Each padding is of a sum with one rounding, whose size is at most the margin plus `low`.
  const auto offset = [low](Upper margin, double own) {
    return margin.value() + own + (margin.value() + low) * 0x1p-51;
  };
  return {-added_upward(-centre.high, offset(under, -centre.low)),
          added_upward(centre.high, offset(over, centre.low))};
}

/// How far a range reaches above a number.
inline Upper excess(const Range& range, DoubleDouble x) {
  if (range.hi == x.high && x.low == 0) return 0;
  return std::max(detail::sum_up(detail::sum_up(range.hi, -x.high), -x.low), 0.0);
}

struct Enclosed {
  Range range;
  double reference;
};

/// Adding two double-doubles errs by less than 2^-104 of their sizes, and multiplying by 2^-103
/// (Joldes, Muller and Popescu), short of underflow.
inline Upper joining_error(Upper sizes) { return sizes * 0x1p-100 + detail::least_normal_double; }

inline void add(Sums& sums, const Addend& addend) {
  sums.positive += std::max(addend.range.hi, 0.0);
  sums.negative += std::max(-addend.range.lo, 0.0);
  const Upper error =
      joining_error(Upper::size_of(sums.reference.high) + Upper::size_of(addend.reference.high));
  sums.reference = sums.reference + addend.reference;
  sums.error += error;
  sums.over += excess(addend.range, addend.reference) + error;
  sums.under += excess(-addend.range, -addend.reference) + error;
}

/// Each product errs by at most this share of its size, and all by `loss` besides.
inline void round_products(Sums& sums, Upper share, Upper loss) {
  const Upper error = share * (sums.positive + sums.negative) + loss;
  sums.over += error;
  sums.under += error;
  sums.positive += share * sums.positive + loss;
  sums.negative += share * sums.negative + loss;
}

}  // namespace errbound::bulk::gemm
