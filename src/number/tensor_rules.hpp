#pragma once

// A dot product on tensor cores. docs/rules.md has the proof in full, and docs/profiles.md the
// sources of the model.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "number/sum_rules.hpp"

namespace errbound::detail {

/// How often a dot product may meet each kind of error.
struct BlockCounts {
  double cuts;       ///< Of a product, or of an accumulator that enters a block.
  double results;    ///< Of blocks.
  double additions;  ///< Ordinary ones, which join the slices and the start value.
};

/// Assumes that the products fill whole blocks, in any order, but for the last block of each slice,
/// and that every slice but one has at least one full block.
inline BlockCounts block_counts(const TensorCore& core, std::uint64_t products,
                                std::uint64_t non_zero_terms, bool with_start) {
  const auto groups = [products](int size) {
    return count_up((products - 1) / static_cast<std::uint64_t>(size) + 1);
  };
  const double blocks = product_up(groups(core.terms * core.blocks), core.blocks);
  const double splits = sum_up(groups(core.terms), -1);
  return {sum_up(count_up(std::min(products, non_zero_terms)), blocks), sum_up(blocks, splits),
          sum_up(splits, with_start ? 1 : 0)};
}

/// Claim: no block cuts or rounds. No exponent exceeds that of `largest`, so every term lies within
/// the bits kept, and every partial sum fits the result.
template <EndType End>
bool blocks_add_exactly(const Model& model, const TensorCore& core, const Terms<End>& x,
                        const End& largest) {
  return adds_exactly(model, x) &&
         largest <= std::ldexp(1.0, x.grain + std::min(core.fraction_bits, core.result_bits));
}

/// `x` has the products and any start value, as an addition sees them. `lifted` is at least the
/// largest product of lifted factors.
///
/// Claim: cutting and truncating never enlarge, so every partial sum is at most R = max(P, N),
/// times what the roundings to nearest add. With M = max(R, lifted, smallest normal), each cut
/// loses less than 2^-fraction_bits M, each result less than 2^(1 - result_bits) R, and each
/// rounding u R.
template <EndType End>
Set<End> added_in_blocks(const Model& model, const TensorCore& core, const Terms<End>& x,
                         double lifted, std::uint64_t products, bool with_start) {
  if (x.count == 0 || products == 0 || real_total(x).has_no_number()) return real_total(x);
  const End mass = std::max(x.positive, x.negative);
  const End least_top = std::max(lifted, model.format.smallest_normal);
  if (blocks_add_exactly(model, core, x, std::max(mass, least_top))) return real_total(x);
  const BlockCounts counts = block_counts(core, products, x.count, with_start);
  // An accumulator that is narrower than the block's result rounds it again.
  const bool narrow = model.format.precision < core.result_bits;
  const double roundings = sum_up(counts.additions, narrow ? counts.results : 0);
  const double floor = product_up(sum_up(counts.results, counts.additions),
                                  std::max(model.addition.tiny, model.sum_flush));
  const End factor = sum_up(1, growth(product_up(roundings, model.addition.unit)));
  const End reach = product_up(sum_up(mass, End(floor)), factor);
  const End by_cuts =
      product_up(End(std::ldexp(counts.cuts, -core.fraction_bits)), std::max(reach, least_top));
  const double per_size = sum_up(std::ldexp(counts.results, 1 - core.result_bits),
                                 product_up(roundings, model.addition.unit));
  const End by_results =
      product_up(End(per_size), std::max<End>(reach, model.format.smallest_normal));
  return charged<End>(model, x,
                      {sum_up(sum_up(by_cuts, by_results), End(floor)), floor, factor, true});
}

}  // namespace errbound::detail
