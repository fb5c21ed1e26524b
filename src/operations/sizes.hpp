#pragma once

// What the theorems of this directory share. They work in long doubles, whose range holds any
// product of two doubles.

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include <errbound/error.hpp>
#include <errbound/tensor/estimates.hpp>

#include "number/setting.hpp"
#include "rules/flags.hpp"

namespace errbound::detail {

using Long = long double;

inline constexpr double long_unit = static_cast<double>(std::numeric_limits<Long>::epsilon() / 2);

/// Claim: a formula of sums, products and roots of non-negative numbers, at most 2^22 operations
/// deep or in long doubles 2^33, errs by less than 2^-30 of its value.
inline double upper_end(Long formula) {
  return formula == 0 ? 0 : next_up(static_cast<double>(formula * (1 + 0x1p-30L)));
}

/// The most by which one operation errs, relatively.
inline double unit_of(const Model& model) {
  return std::max(model.rounding_error().unit, model.addition.unit);
}

/// A transform whose factors are cut is no worse than one that is all in their format, where a cut
/// counts as two of a product's three roundings.
inline const Model& coarsest_model(const Context& context) {
  if (holds(context.operand(), context.format())) return context.model;
  if (holds(context.format(), context.operand())) return context.setting[context.operand()];
  throw Error("fft: the format of the operations must hold that of the operands");
}

inline constexpr Spread anything{infinity, infinity, infinity, 0};

/// Of some elements.
struct Sizes {
  void add(double centre, const Spread& spread, Long weight = 1) {
    const Long reach = std::max(spread.below, spread.above);
    const Long size = std::isnan(centre) ? HUGE_VALL : std::fabs(centre) + reach;
    total += weight * size;
    squares += weight * size * size;
    largest = std::max(largest, size);
    reaches += weight * reach;
    variance +=
        weight * (Long{spread.deviation} * spread.deviation + Long{spread.bias} * spread.bias);
  }

  // Of any execution's values.
  Long total = 0;
  Long squares = 0;
  Long largest = 0;
  Long reaches = 0;   ///< At least their total distance from the centres.
  Long variance = 0;  ///< Statistical.
};

inline Sizes sizes_of(const Estimates& all, std::size_t first, std::size_t count) {
  Sizes sizes;
  for (std::size_t i = first; i < first + count; ++i) sizes.add(all.centres[i], all.spread(i));
  return sizes;
}

}  // namespace errbound::detail
