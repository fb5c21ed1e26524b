#pragma once

// The rules' charges for a sum, as factors that serve many elements.

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <span>

#include "rules/tensor_cores.hpp"
#include "tensor/operations.hpp"

namespace errbound::detail::tuned {

/// The factors of the rules' charges, for a sum of up to `count` terms.
struct Charges {
  std::uint64_t count = 0;
  double by_depth = 0;
  double by_count = 0;
  double fixed = 0;
  /// On any tensor core: of the largest of P, N and the lifted product.
  double in_blocks = 0;
  double fixed_in_blocks = 0;
  /// No partial sum exceeds (the total of its sign + floor) factor, but for cuts that enlarge.
  double floor = 0;
  double factor = 0;
  bool cuts_enlarge = false;
  double fewest = 0;  ///< The least count that gets these charges.
};

/// One thread's way to close a node's sums.
class Closing {
 public:
  Closing(const Node& source, Declaration given)
      : declaration(given),
        open(source.open),
        context(source.context()),
        additions(context.additions(open.units, declaration.order)),
        cores(open.blocks.dots > 0 ? context.cores(open.units) : std::span<const TensorCore>()) {}

  /// The count is rounded up to five bits, which raises the charges by at most a sixteenth.
  const Charges& charges(double most) {
    auto count = static_cast<std::uint64_t>(std::min(most, 0x1p63));
    const int dropped = std::max(static_cast<int>(std::bit_width(count - 1)) - 5, 0);
    const std::uint64_t below = (count - 1) >> dropped << dropped;
    count = std::max(std::min(below + (std::uint64_t{1} << dropped), open.terms), count);
    Charges& known =
        known_[(16 * static_cast<std::size_t>(dropped) + (count >> dropped)) % known_.size()];
    if (known.count != count) known = charges_of(count);
    known.fewest = std::min(static_cast<double>(below + 1), most);
    return known;
  }

  std::uint64_t depth(std::uint64_t count) const {
    if (declaration.order == Order::any()) {
      return context.setting.declared.sums_as_trees ? std::bit_width(count - 1) : count;
    }
    return depth_of(declaration.order, declaration.terms, declaration.with_start);
  }

  /// By the scalar rules. `terms` are those of a prefix.
  Scalar close(const Scalar& x, std::uint64_t terms) const {
    if (declaration.order == Order::any()) return x;
    const Target own{context.format(), false, Rounding::nearest};
    FastEnclosure ordinary = x.value;
    ordinary.blocks = {};
    const OpenDot<FastEnclosure> dot{Scalar(ordinary),
                                     Scalar(ordinary),
                                     {.others = open.blocks.others},
                                     x.value.blocks.lifted,
                                     open.units};
    return open.blocks.dots > 0
               ? ScalarSums::finish_dot(own, declaration.order, dot, terms, declaration.with_start)
               : ScalarSums::finish_sum(own, declaration.order, x, terms, declaration.with_start);
  }

  Declaration declaration;
  OpenSum open;
  Context context;
  const Model& additions;
  std::span<const TensorCore> cores;

 private:
  /// Claim: `added_in_blocks` charges at most floor + (of_top + of_reach) R, where R is at most
  /// (the largest of P, N and the lifted product + floor) factor + the smallest normal number.
  Charges charges_of(std::uint64_t count) const {
    const SumRates rates = sum_rates(additions, count, depth(count));
    const double factor = sum_up(1.0, rates.by_depth);
    // The host's own products may underflow.
    const double fixed = sum_up(product_up(rates.floor, factor), 0x1p-1072);
    Charges all{count, rates.by_depth, rates.by_count, fixed, 0, 0, rates.floor, factor};
    for (const TensorCore& core : cores) {
      const BlockRates own = block_rates(context.model, core, open.blocks, count);
      const double per_top = product_up(sum_up(own.of_top, own.of_reach), own.factor);
      const double least = sum_up(own.floor, 2 * context.model.format.smallest_normal);
      all.in_blocks = std::max(all.in_blocks, per_top);
      all.fixed_in_blocks =
          std::max(all.fixed_in_blocks, sum_up(own.floor, product_up(per_top, least)));
      all.floor = std::max(all.floor, own.floor);
      all.factor = std::max(all.factor, own.factor);
      all.cuts_enlarge = all.cuts_enlarge || !core.truncates;
    }
    return all;
  }

  std::array<Charges, 256> known_{};
};

}  // namespace errbound::detail::tuned
