#pragma once

// Dot products on tensor cores. docs/proofs/rules.md has the proof in full, and
// docs/reference/profiles.md the sources of the model.

#include <algorithm>
#include <cmath>
#include <cstdint>

#include "rules/sums.hpp"

namespace errbound::detail {

inline float float_up(double x) { return static_cast<float>(format_up(info(Format::f32), x)); }

/// Both sums, added.
inline BlockUse joined(BlockUse a, BlockUse b) {
  return {float_up(sum_up(a.dots, b.dots)), float_up(sum_up(a.products, b.products)),
          float_up(sum_up(a.others, b.others)), std::max(a.lifted, b.lifted)};
}

/// One sum or the other. The error grows with each figure.
inline BlockUse either_use(BlockUse a, BlockUse b) {
  return {std::max(a.dots, b.dots), std::max(a.products, b.products), std::max(a.others, b.others),
          std::max(a.lifted, b.lifted)};
}

/// Of both sums, or of one or the other.
inline DotUnits joined(DotUnits a, DotUnits b) {
  return {std::min(a.factor_bits, b.factor_bits), a.rounds_to_odd || b.rounds_to_odd};
}

/// How often a sum may meet each kind of error.
struct BlockCounts {
  double cuts;       ///< Of a product, or of an accumulator that enters a block.
  double results;    ///< Of blocks.
  double additions;  ///< Ordinary ones, of the other terms.
  double splits;     ///< A slice's sum is added to the next one's, or else is its accumulator.
};

/// Assumes that each dot's products fill whole blocks, in any order, but for the last block of each
/// slice, and that every slice of a dot but one has at least one full block.
inline BlockCounts block_counts(const TensorCore& core, BlockUse use,
                                std::uint64_t non_zero_terms) {
  const auto groups = [use](double size) {
    return std::floor(quotient_up(sum_up(use.products, product_up(use.dots, size - 1)), size));
  };
  const double blocks = product_up(groups(core.terms * core.blocks), core.blocks);
  const double splits = sum_up(groups(core.terms), -1);
  const double products = std::min<double>(use.products, count_up(non_zero_terms));
  // Each other term but the first may be one more accumulator, of a slice that would start from
  // zero.
  const double seeds = std::max(sum_up(use.others, -1), 0.0);
  return {sum_up(sum_up(products, blocks), seeds), sum_up(blocks, splits), use.others, splits};
}

/// Claim: no block cuts or rounds. No exponent exceeds that of `largest`, so every term lies within
/// the bits kept, and every partial sum fits the result.
template <EndType End>
bool blocks_add_exactly(const Model& model, const TensorCore& core, const Terms<End>& x,
                        const End& largest) {
  return adds_exactly(model, x) &&
         largest <= std::ldexp(1.0, x.grain + std::min(core.fraction_bits, core.result_bits));
}

/// What the operations of a sum on one unit may lose, in all.
struct BlockRates {
  double of_top;    ///< As a share of the larger of the reach and the lifted product.
  double of_reach;  ///< As a share of the reach alone.
  double floor;     ///< To underflow and flushing.
  double factor;    ///< By which they may enlarge a partial sum.
};

/// Claim: with every partial sum at most R, and M = max(R, lifted), each cut loses less than
/// 2^-fraction_bits M, each result less than 2^(1 - result_bits) R, and each rounding u R. A cut
/// toward zero never enlarges. Any other adds its share of M to R, and these shares compound.
inline BlockRates block_rates(const Model& model, const TensorCore& core, BlockUse use,
                              std::uint64_t non_zero_terms) {
  const BlockCounts counts = block_counts(core, use, non_zero_terms);
  const double u = model.addition.unit;
  const double cut = std::ldexp(1.0, -core.fraction_bits);
  // An accumulator that is narrower than the block's result rounds it again.
  const bool narrow = model.format.precision < core.result_bits;
  const double roundings = sum_up(counts.additions, narrow ? counts.results : 0);
  const double operations = sum_up(sum_up(counts.results, counts.additions), counts.splits);
  // A split is a cut or a rounding, and so at most a cut and the excess of a rounding over it.
  const double excess = product_up(counts.splits, std::max(sum_up(u, -cut), 0.0));
  const double of_top = product_up(sum_up(counts.cuts, counts.splits), cut);
  const double of_reach = sum_up(product_up(counts.results, std::ldexp(1.0, 1 - core.result_bits)),
                                 sum_up(product_up(roundings, u), excess));
  const double enlarging =
      core.truncates ? product_up(sum_up(roundings, counts.splits), u) : sum_up(of_top, of_reach);
  return {of_top, of_reach, product_up(operations, std::max(model.addition.tiny, model.sum_flush)),
          sum_up(1, growth(enlarging))};
}

/// `x` has the products and the other terms, as an addition sees them.
///
/// Claim: where cuts truncate, no partial sum passes the terms of its own sign, times the factor.
/// Otherwise R starts from the lifted product too, and a partial sum passes those terms by at most
/// the whole error. No cut changes a sign.
template <EndType End>
Set<End> added_in_blocks(const Model& model, const TensorCore& core, const Terms<End>& x,
                         BlockUse use) {
  if (x.count == 0 || real_total(x).has_no_number()) return real_total(x);
  const End mass = std::max(x.positive, x.negative);
  const End least_top = std::max<double>(use.lifted, model.format.smallest_normal);
  if (blocks_add_exactly(model, core, x, std::max(mass, least_top))) return real_total(x);
  const BlockRates rates = block_rates(model, core, use, x.count);
  const End start = sum_up(core.truncates ? mass : std::max(mass, least_top), End(rates.floor));
  const End reach =
      std::max<End>(product_up(start, End(rates.factor)), model.format.smallest_normal);
  const End error = sum_up(sum_up(End(rates.floor), product_up(End(rates.of_reach), reach)),
                           product_up(End(rates.of_top), std::max(reach, least_top)));
  return charged<End>(model, x,
                      core.truncates ? Charge<End>{error, rates.floor, rates.factor, true}
                                     : Charge<End>{error, error, 1, true});
}

}  // namespace errbound::detail
