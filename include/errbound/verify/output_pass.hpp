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
        needs_(output, need),
        extremes_(extremes),
        power_(output, got_, needs_),
        oddities_(output, got_) {
    extremes_.start(output, got_);
    add_all();
    power_.finish();
  }

  const ElementNeeds& needs() const { return needs_; }
  const Power& power() const { return power_; }
  const Oddities& oddities() const { return oddities_; }
  double whole_used() const { return whole_.used(output_.typical); }
  Bits largest_error() const { return largest_error_; }

 private:
  ERRBOUND_LEAN void add_all() {
    ResultBlocks blocks(output_, got_, &needs_);
    for (std::size_t first = 0; first < got_.size(); first += block_length) {
      if (blocks.measure(first)) {
        add_block(first, blocks);
      } else {
        for (std::size_t i = first; i < blocks.end_of(first); ++i) add_element(i);
      }
    }
  }

  void add_error(Bits error) {
    if (error.rank() > largest_error_.rank()) largest_error_ = error;
  }

  void add_block(std::size_t first, const ResultBlocks& blocks) {
    oddities_.add(blocks);
    add_error(blocks.largest_error());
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
    const bool is_beyond = is_outside(got, bound);
    const Bits width = reach_of(bound);
    const Bits off = face_error(got.value, bound);
    const bool wild = off.rank() > needs_.of(bound).rank();
    add_error(off);
    extremes_.add_proven(index,
                         is_beyond ? Offence::violation : (wild ? Offence::wild : Offence::none),
                         share_used(got, bound, is_beyond, width), width);
    oddities_.add(got.value, width);
    if (is_exact(bound)) return power_.add_exact(got, bound);
    const Bits typical_width = typical_reach(output_, index);
    power_.add_inexact(got, bound, width, typical_width);
    if (!typical_width.is_finite() || is_allowed_special(got, bound)) return;
    const Bits error = distance(got, Bits(bound.reference));
    extremes_.add_typical(index, typical_share(error, typical_width), typical_width);
    whole_.add(error, output_.typical[index]);
  }

  const Output& output_;
  Observations got_;
  ElementNeeds needs_;
  Extremes& extremes_;
  Power power_;
  Oddities oddities_;
  WholeOutput whole_;
  Bits largest_error_{0.0};
};

}  // namespace errbound::detail
