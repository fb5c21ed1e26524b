#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <vector>

#include <errbound/verify/mean_square.hpp>
#include <errbound/verify/need.hpp>
#include <errbound/verify/observations.hpp>
#include <errbound/verify/result_blocks.hpp>
#include <errbound/verify/size_for_most.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail {

/// Of the references of the elements that are not exact.
inline double inexact_rms(const Output& output) {
  MeanSquare references;
  for (const Bound& bound : output.bounds) {
    if (!is_exact(bound) && Bits(bound.reference).is_finite()) references.add(bound.reference);
  }
  return references.root();
}

inline double needed_size(Need need, double rms) {
  // By way of its bits, lest fast math multiply first and overflow.
  return need.is_percent() ? Bits(need.amount() / 100).value() * rms : need.amount();
}

/// The size that 90% of them do not exceed; 0 if there are none.
inline Bits for_most(const std::vector<Bits>& sizes) {
  SizeForMost size;
  for (const Bits own : sizes) size.add(key_of(own));
  return size_of_key(size.find(sizes.size()));
}

/// The smallest error that the check of one output sees in 90% of the elements that are not exact.
class Power {
 public:
  /// Up to this many elements, all sizes are held.
  static constexpr std::size_t few = 4096;

  /// A sample takes one of each so many elements. The sample and the sizes that its bracket keeps
  /// then both grow as the count to the power 2/3.
  static std::size_t sample_step(std::size_t count) {
    return static_cast<std::size_t>(4 * std::cbrt(static_cast<double>(count)));
  }

  ERRBOUND_LEAN Power(const Output& output, const Observations& got, Need need)
      : output_(output), got_(got), need_(need) {
    bracket();
  }

  /// For an element that is not exact.
  void add(const Observed& got, const Bound& bound, Bits width, Bits typical_width) {
    ++count_;
    if (Bits(bound.reference).is_finite()) references_.add(bound.reference);
    add_sizes(got, width, typical_width);
  }

  void add(const ResultBlocks& blocks) {
    count_ += blocks.proven().count;
    references_.add_plain(blocks.proven().squares, blocks.proven().count);
    proven_.add_block(blocks.proven().keys.data());
    if (has_band()) tighter_.add_block(blocks.typical().keys.data());
  }

  /// Once every element has been added, and before what follows.
  ERRBOUND_LEAN void finish() {
    // Summing a shared reference over and over would only add rounding.
    rms_ = output_.bounds.size() == 1 ? inexact_rms(output_) : references_.root();
    needed_ = needed_size(need_, rms_);
    while (!find_sizes()) {
      spreads_ *= 4;
      bracket();
      add_sizes_at_step(1);
    }
    if (!is_enough()) count_blind();
  }

  Bits smallest_seen() const { return size_of_key(smallest_seen_); }
  Bits smallest_proven() const { return size_of_key(smallest_proven_); }
  double rms() const { return rms_; }

  bool sees(Bits blind_spot) const { return blind_spot.rank() < Bits(needed_).rank(); }
  bool is_enough() const { return count_ == 0 || sees(smallest_seen()); }
  /// These two are for a check whose power is not enough.
  bool lost_by_printing() const { return (blind_ - by_printing_) * 10 <= count_; }

  ERRBOUND_LEAN void explain(Prose text) const {
    text << output_.name << ": the check has no power: ";
    if (need_.is_percent() && Bits(needed_).rank() == 0) {
      text << "no inexact element has a finite, non-zero reference, so declare an absolute need";
      return;
    }
    text << "an error of " << Figure{needed_, 3};
    if (need_.is_percent()) text << " (" << Figure{need_.amount()} << "% of the RMS)";
    text << " could go unseen";
    if (count_ > 1) text << " in " << blind_ << " of " << Counted{count_, "inexact element"};
    if (lost_by_printing()) text << "; print the result with more digits";
  }

 private:
  bool has_band() const { return !output_.typical.empty(); }

  ERRBOUND_LEAN void add_sizes(const Observed& got, Bits width, Bits typical_width) {
    proven_.add(key_of(blind_spot(got, width)));
    if (!has_band()) return;
    tighter_.add(
        key_of(blind_spot(got, typical_width.rank() < width.rank() ? typical_width : width)));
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
        add_sizes(got_[i], reach_of(output_[i]), typical_reach(output_, i));
    }
  }

  ERRBOUND_LEAN void bracket() {
    proven_.reset();
    tighter_.reset();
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

  ERRBOUND_LEAN void count_blind() {
    ResultBlocks blocks(output_, got_);
    const SizeKey needed = key_of(Bits(needed_));
    for (std::size_t first = 0; first < got_.size(); first += block_length) {
      if (blocks.measure(first)) {
        std::size_t blind = 0;
        for (const SizeKey key : (has_band() ? blocks.typical() : blocks.proven()).keys) {
          blind += key >= needed ? 1 : 0;
        }
        blind_ += blind;
      } else {
        for (std::size_t i = first; i < blocks.end_of(first); ++i) count_if_blind(i);
      }
    }
  }

  void count_if_blind(std::size_t index) {
    if (is_exact(output_[index])) return;
    const Observed got = got_[index];
    const Bits reach = tighter_reach(output_, index);
    if (sees(blind_spot(got, reach))) return;
    ++blind_;
    if (got.value.is_finite() && sees(reach)) ++by_printing_;
  }

  const Output& output_;
  const Observations& got_;
  Need need_;
  /// A bracket this wide misses once in some thousand checks, which then take another pass.
  double spreads_ = 3.5;
  MeanSquare references_;
  SizeForMost proven_;
  SizeForMost tighter_;
  std::size_t count_ = 0;
  double rms_ = 0;
  double needed_ = 0;
  SizeKey smallest_proven_ = 0;
  SizeKey smallest_seen_ = 0;
  std::size_t blind_ = 0;
  std::size_t by_printing_ = 0;
};

}  // namespace errbound::detail
