#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include <errbound/verify/element_needs.hpp>
#include <errbound/verify/mean_square.hpp>
#include <errbound/verify/observations.hpp>
#include <errbound/verify/result_blocks.hpp>
#include <errbound/verify/size_for_most.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail {

/// Whether the check of one output sees an error of the needed size, and the smallest that it sees
/// in 90% of the elements. Exact elements are counted apart, so that they lend no power to others.
class Power {
 public:
  /// Up to this many elements, all sizes are held.
  static constexpr std::size_t few = 4096;

  /// A sample takes one of each so many elements. The sample and the sizes that its bracket keeps
  /// then both grow as the count to the power 2/3.
  static std::size_t sample_step(std::size_t count) {
    return static_cast<std::size_t>(4 * std::cbrt(static_cast<double>(count)));
  }

  ERRBOUND_LEAN Power(const Output& output, const Observations& got, const ElementNeeds& needs)
      : output_(output), got_(got), needs_(needs) {
    bracket();
  }

  void add_inexact(const Observed& got, const Bound& bound, Bits width, Bits typical_width) {
    ++count_;
    if (Bits(bound.reference).is_finite()) references_.add(bound.reference);
    const Bits tighter = typical_width.rank() < width.rank() ? typical_width : width;
    add_sizes(got, width, tighter);
    if (!needs_.is_missed(bound, blind_spot(got, width))) return;
    ++unproven_;
    if (!needs_.is_missed(bound, blind_spot(got, tighter))) return;
    ++blind_;
    if (got.value.is_finite() && needs_.is_missed(bound, blind_spot(got, Bits(0.0)))) ++hidden_;
    if (got.value.is_finite() && !needs_.is_missed(bound, tighter)) ++by_printing_;
  }

  void add_exact(const Observed& got, const Bound& bound) {
    if (!got.value.is_finite() || got.lo.rank() == got.hi.rank()) return;
    const Bits hidden = blind_spot(got, Bits(0.0));
    ++printed_exact_;
    if (needs_.is_missed(bound, hidden)) ++blind_exact_;
    if (hidden.rank() > most_hidden_.rank()) most_hidden_ = hidden;
  }

  void add(const ResultBlocks& blocks) {
    const BlockShares& tighter = has_band() ? blocks.typical() : blocks.proven();
    count_ += blocks.proven().count;
    unproven_ += blocks.proven().blind;
    blind_ += tighter.blind;
    references_.add_plain(blocks.proven().squares, blocks.proven().count);
    proven_.add_block(blocks.proven().keys.data());
    if (has_band()) tighter_.add_block(tighter.keys.data());
  }

  /// Once every element has been added, and before what follows.
  ERRBOUND_LEAN void finish() {
    while (!find_sizes()) {
      spreads_ *= 4;
      bracket();
      add_sizes_at_step(1);
    }
  }

  Bits smallest_seen() const { return count_ == 0 ? most_hidden_ : size_of_key(smallest_seen_); }
  Bits smallest_proven() const {
    return count_ == 0 ? most_hidden_ : size_of_key(smallest_proven_);
  }
  /// In an exact element.
  Bits most_hidden() const { return most_hidden_; }
  double rms() const { return references_.root(); }

  bool is_enough() const { return sees_exact() && has_power(blind_, count_); }
  /// Whether the proven bound alone has power.
  bool is_proven() const { return sees_exact() && has_power(unproven_, count_); }
  /// Whether it would be enough if printing hid nothing.
  bool is_lost_by_printing() const { return has_power(blind_ - by_printing_, count_); }
  /// Whether printing alone takes it, however tight the bound.
  bool is_hidden_by_printing() const { return !sees_exact() || !has_power(hidden_, count_); }

  /// For a check whose power is not enough.
  ERRBOUND_LEAN void explain(Prose text) const {
    text << output_.name << ": the check has no power: ";
    const double least = needs_.least().value();
    if (needs_.least().rank() == 0) {
      text << "no reference is finite and other than zero, so no error is small beside it";
      return;
    }
    text << "an error of " << Figure{least, 3};
    const double percent = 100 * needs_.share();
    if (percent > 0) text << " (" << Figure{percent, 6} << "% of the typical size)";
    text << " could go unseen";
    if (got_.size() > 1 && !sees_exact()) {
      text << " in " << blind_exact_ << " of " << Counted{printed_exact_, "exact element"};
    } else if (got_.size() > 1) {
      text << " in " << blind_ << " of " << Counted{count_, "inexact element"};
    }
    if (is_lost_by_printing()) text << "; print the result with more digits";
  }

 private:
  bool has_band() const { return !output_.typical.empty(); }
  bool sees_exact() const { return has_power(blind_exact_, printed_exact_); }

  ERRBOUND_LEAN void add_sizes(const Observed& got, Bits width, Bits tighter) {
    proven_.add(key_of(blind_spot(got, width)));
    if (has_band()) tighter_.add(key_of(blind_spot(got, tighter)));
  }

  ERRBOUND_LEAN void add_sizes_at_step(std::size_t step) {
    const std::size_t count = got_.size() / step;
    for (std::size_t number = 0; number < count; ++number) {
      // Each element of a sample misses the caches, so let those misses overlap.
      const std::size_t later = sampled_index(std::min(number + 8, count - 1), step);
      __builtin_prefetch(&output_[later]);
      if (has_band()) __builtin_prefetch(&output_.typical[later]);
      got_.prefetch(later);
      const std::size_t i = sampled_index(number, step);
      if (!is_exact(output_[i]))
        add_sizes(got_[i], reach_of(output_[i]), tighter_reach(output_, i));
    }
  }

  ERRBOUND_LEAN void bracket() {
    proven_ = {};
    tighter_ = {};
    if (got_.size() <= few) return;
    add_sizes_at_step(sample_step(got_.size()));
    proven_.bracket(spreads_);
    tighter_.bracket(spreads_);
  }

  bool find_sizes() {
    smallest_proven_ = proven_.find(count_);
    smallest_seen_ = has_band() ? tighter_.find(count_) : smallest_proven_;
    return smallest_proven_ != 0 && smallest_seen_ != 0;
  }

  const Output& output_;
  const Observations& got_;
  const ElementNeeds& needs_;
  /// A bracket this wide misses once in some thousand checks, which then take another pass.
  double spreads_ = 3.5;
  MeanSquare references_;
  SizeForMost proven_;
  SizeForMost tighter_;
  SizeKey smallest_proven_ = 0;
  SizeKey smallest_seen_ = 0;

  std::size_t count_ = 0;        ///< The inexact elements.
  std::size_t unproven_ = 0;     ///< Those whose need the bound misses, with what printing hides.
  std::size_t blind_ = 0;        ///< Those of them whose need the band misses too.
  std::size_t by_printing_ = 0;  ///< Those of them that are blind only as they are printed.
  std::size_t hidden_ = 0;       ///< Those whose need printing alone hides.

  // The exact elements of which printing hides something, and those whose need it hides.
  std::size_t printed_exact_ = 0;
  std::size_t blind_exact_ = 0;
  Bits most_hidden_{0.0};
};

}  // namespace errbound::detail
