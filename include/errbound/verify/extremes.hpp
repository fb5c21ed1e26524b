#pragma once

// The counts and the worst elements of a report, over all outputs.

#include <array>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <errbound/verify/observations.hpp>
#include <errbound/verify/report.hpp>
#include <errbound/verify/result_blocks.hpp>

namespace errbound::detail {

/// A wild element is inside its bound, but off by more than its need.
enum class Offence : std::uint8_t { none, wild, violation };

class Extremes {
 public:
  /// Of the elements that follow.
  void start(const Output& output, const Observations& got) {
    output_ = &output;
    got_ = &got;
  }

  void add_proven(std::size_t index, Offence offence, Bits used, Bits width) {
    if (width.rank() > widest_) widest_ = width.rank();
    if (!width.is_finite()) ++unbounded_;
    if (offence == Offence::wild) ++wild_;
    if (offence == Offence::violation && violations_++ < listed_.size()) {
      note(listed_[violations_ - 1], index, used);
    }
    if (!is_worse(offence, used.rank(), width.rank())) return;
    note(worst_, index, used);
    worst_offence_ = offence;
    worst_width_ = width.rank();
  }

  void add_typical(std::size_t index, Bits used, Bits width) {
    if (used.rank() > Bits(1.0).rank()) ++beyond_;
    if (width.rank() > widest_band_) widest_band_ = width.rank();
    if (is_less_typical(used)) note(least_typical_, index, used);
  }

  /// Few blocks hold an element that is the worst so far, so only those are searched.
  void add_proven(std::size_t first, const BlockShares& block) {
    const Bits widest(block.widest);
    if (widest.rank() > widest_) widest_ = widest.rank();
    if (is_worse(Offence::none, Bits(block.most_used).rank(), widest.rank()))
      find_worst(first, block);
  }

  /// For a block that is not all exact.
  void add_typical(std::size_t first, const BlockShares& block) {
    const Bits widest(block.widest);
    if (widest.rank() > widest_band_) widest_band_ = widest.rank();
    const Bits most(block.most_used);
    if (!is_less_typical(most)) return;
    std::size_t i = 0;
    while (block.keys[i] == 0 || Bits(block.used[i]).rank() != most.rank()) ++i;
    note(least_typical_, first + i, most);
  }

  ERRBOUND_LEAN void store(Report& report) const {
    report.violations = violations_;
    report.beyond_need = wild_;
    report.unbounded = unbounded_;
    Bits::from_rank(widest_).store(report.max_tolerance);
    store(worst_, report.worst.emplace());
    std::vector<Element>(violations_ < listed_.size() ? violations_ : listed_.size())
        .swap(report.outside);
    for (std::size_t i = 0; i < report.outside.size(); ++i) store(listed_[i], report.outside[i]);
    if (least_typical_.output == nullptr) return;
    Typicality& typical = report.typical.emplace();
    typical.beyond = beyond_;
    Bits::from_rank(widest_band_).store(typical.max_tolerance);
    store(least_typical_, typical.worst);
  }

 private:
  struct Sighting {
    const Output* output = nullptr;
    std::size_t index = 0;
    Bits got = Bits::infinity();
    Bits used = Bits::infinity();
  };

  /// Among equals, the widest bound says most.
  bool is_worse(Offence offence, std::int64_t used, std::int64_t width) const {
    if (worst_.output == nullptr) return true;
    if (offence != worst_offence_) return offence > worst_offence_;
    return used != worst_.used.rank() ? used > worst_.used.rank() : width > worst_width_;
  }

  bool is_less_typical(Bits used) const {
    return least_typical_.output == nullptr || used.rank() > least_typical_.used.rank();
  }

  ERRBOUND_LEAN void find_worst(std::size_t first, const BlockShares& block) {
    const Bits most(block.most_used);
    std::size_t found = block_length;
    SizeKey widest = 0;
    for (std::size_t i = 0; i < block_length; ++i) {
      if (Bits(block.used[i]).rank() != most.rank()) continue;
      if (found != block_length && block.keys[i] <= widest) continue;
      found = i;
      widest = block.keys[i];
    }
    add_proven(first + found, Offence::none, most, widest == 0 ? Bits(0.0) : size_of_key(widest));
  }

  ERRBOUND_LEAN void note(Sighting& sighting, std::size_t index, Bits used) const {
    sighting = {output_, index, (*got_)[index].value, used};
  }

  ERRBOUND_LEAN static void store(const Sighting& sighting, Element& element) {
    const Output& output = *sighting.output;
    Prose(element.output) << output.name;
    Shape(output.shape).swap(element.shape);
    element.index = sighting.index;
    sighting.got.store(element.got);
    element.bound = output[sighting.index];
    sighting.used.store(element.used);
  }

  const Output* output_ = nullptr;
  const Observations* got_ = nullptr;

  std::size_t violations_ = 0;
  std::size_t wild_ = 0;
  std::size_t unbounded_ = 0;
  std::array<Sighting, Report::most_listed> listed_;
  Sighting worst_;
  Offence worst_offence_ = Offence::none;
  // Widths are held as their ranks.
  std::int64_t worst_width_ = 0;
  std::int64_t widest_ = 0;

  std::size_t beyond_ = 0;
  Sighting least_typical_;
  std::int64_t widest_band_ = 0;
};

}  // namespace errbound::detail
