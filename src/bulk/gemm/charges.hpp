#pragma once

// The charge for a sum's additions, as src/rules/sums.hpp and tensor_rules.hpp claim it. Its
// factors depend only on the number of terms, so they are found once and not for each element.

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>

#include "bulk/gemm/engine.hpp"
#include "rules/tensor_cores.hpp"
#include "rules/upper.hpp"

namespace errbound::bulk::gemm {

using detail::Upper;

class Charge {
 public:
  /// `loop` has the same terms, but outside a `dot`.
  enum class Units { any, ordinary, cores, loop };

  Charge() = default;

  /// For a dot product of k products and perhaps a start value, of which at most `count` >= 2 are
  /// not 0. On tensor cores, no lifted product may exceed the larger of the two totals.
  Charge(const detail::Context& context, std::size_t k, bool with_start, Units units,
         std::size_t count)
      : count_(count) {
    using namespace detail;
    const Order order = context.setting.order;
    const Model& model =
        units == Units::loop ? context.model : context.additions(context.units(), order);
    const bool as_tree = order == Order::any() && context.setting.declared.sums_as_trees;
    const std::uint64_t depth =
        as_tree ? std::bit_width(count - 1) : depth_of(order, k, with_start);
    const auto growth_in = [&model](double additions) {
      return growth(product_up(additions, model.addition.unit));
    };
    by_count_ = growth_in(count_up(count - 1));
    by_depth_ = growth_in(count_up(std::min<std::uint64_t>(depth, count - 1)));
    const detail::Charge<double> of_nothing = charge_of<double>(model, {.count = count}, depth);
    fixed_ = of_nothing.error;
    floor_ = of_nothing.floor;
    factor_ = of_nothing.factor;
    if (units == Units::ordinary || units == Units::loop) return;
    if (units == Units::cores) by_count_ = by_depth_ = fixed_ = floor_ = factor_ = 0;
    const BlockUse use{1, float_up(count_up(k)), with_start ? 1.0F : 0.0F};
    for (const TensorCore& core : context.cores()) {
      const BlockRates rates = block_rates(context.model, core, use, count);
      const Upper floor = rates.floor;
      const Upper factor = rates.factor;
      const Upper per_reach = Upper(rates.of_top) + rates.of_reach;
      cuts_enlarge_ = cuts_enlarge_ || !core.truncates;
      // The reach is at most (the larger total + floor + the smallest normal number) factor.
      in_blocks_ = larger_of(in_blocks_, per_reach * factor);
      fixed_ =
          larger_of(fixed_, floor + per_reach * (floor + model.format.smallest_normal) * factor);
      floor_ = larger_of(floor_, floor);
      factor_ = larger_of(factor_, factor);
    }
  }

  std::size_t count() const { return count_; }

  /// The factors in `error`.
  struct Rates {
    double by_depth;
    double by_count;
    double in_blocks;
    double fixed;
  };
  Rates rates() const {
    return {by_depth_.value(), by_count_.value(), in_blocks_.value(), fixed_.value()};
  }

  /// The distance from the real sum of terms with these totals, if no partial sum overflows.
  Upper error(Upper positive, Upper negative) const {
    const Upper larger = std::max(positive.value(), negative.value());
    const double ordinary =
        std::min((by_depth_ * (positive + negative)).value(), (by_count_ * larger).value());
    return Upper(std::max(ordinary, (in_blocks_ * larger).value())) + fixed_;
  }

  /// Whether `reach` holds only for the larger total.
  bool cuts_enlarge() const { return cuts_enlarge_; }

  /// The most that a partial sum reaches on the side whose terms have this total.
  double reach(Upper total) const { return ((total + floor_) * factor_).value(); }

 private:
  std::size_t count_ = 0;
  bool cuts_enlarge_ = false;
  Upper by_count_;
  Upper by_depth_;
  Upper in_blocks_;
  Upper fixed_;
  Upper floor_;
  Upper factor_;
};

/// The charges that were last used. The context must outlive it.
class Charges {
 public:
  Charges(const detail::Context& context, std::size_t k, bool with_start,
          Charge::Units units = Charge::Units::any)
      : context_(context), k_(k), with_start_(with_start), units_(units) {}

  const Charge& operator[](std::size_t count) {
    Charge& known = known_[count % known_.size()];
    if (known.count() != count) known = Charge(context_, k_, with_start_, units_, count);
    return known;
  }

 private:
  const detail::Context& context_;
  std::size_t k_;
  bool with_start_;
  Charge::Units units_;
  std::array<Charge, 256> known_{};
};

}  // namespace errbound::bulk::gemm
