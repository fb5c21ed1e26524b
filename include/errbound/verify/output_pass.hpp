#pragma once

#include <cstddef>

#include <errbound/verify/extremes.hpp>
#include <errbound/verify/oddities.hpp>
#include <errbound/verify/power.hpp>
#include <errbound/verify/result_blocks.hpp>
#include <errbound/verify/typicality.hpp>

namespace errbound::detail {

/// All that a report says of one output, from one pass over its elements.
class OutputPass {
 public:
  ERRBOUND_LEAN OutputPass(const Output& output, const Result& result, Need need,
                           Extremes& extremes)
      : output_(output),
        got_(result),
        extremes_(extremes),
        power_(output, got_, need),
        oddities_(output, got_) {
    extremes_.start(output, got_);
    add_all();
    power_.finish();
  }

  const Power& power() const { return power_; }
  const Oddities& oddities() const { return oddities_; }
  double whole_used() const { return whole_.used(output_.typical); }

 private:
  ERRBOUND_LEAN void add_all() {
    ResultBlocks blocks(output_, got_);
    for (std::size_t first = 0; first < got_.size(); first += block_length) {
      if (blocks.measure(first)) {
        add_block(first, blocks);
      } else {
        for (std::size_t i = first; i < blocks.end_of(first); ++i) add_element(i);
      }
    }
  }

  void add_block(std::size_t first, const ResultBlocks& blocks) {
    oddities_.add(blocks);
    extremes_.add_proven(first, blocks.proven());
    if (blocks.proven().count == 0) return;
    if (!output_.typical.empty()) {
      extremes_.add_typical(first, blocks.typical());
      whole_.add_squares(blocks.typical().squares, blocks.typical().count);
    }
    power_.add(blocks);
  }

  void add_element(std::size_t index) {
    const Observed got = got_[index];
    const Bound& bound = output_[index];
    const bool outside = is_outside(got, bound);
    const Bits width = reach_of(bound);
    extremes_.add_proven(index, outside, share_used(got, bound, outside, width), width);
    oddities_.add(got.value, width);
    if (is_exact(bound)) return;
    const Bits typical_width = typical_reach(output_, index);
    power_.add(got, bound, width, typical_width);
    if (!typical_width.is_finite()) return;
    const Bits error = distance(got, Bits(bound.reference));
    extremes_.add_typical(index, typical_share(error, typical_width), typical_width);
    whole_.add(error, output_.typical[index]);
  }

  const Output& output_;
  Observations got_;
  Extremes& extremes_;
  Power power_;
  Oddities oddities_;
  WholeOutput whole_;
};

}  // namespace errbound::detail
