#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/verify/result_blocks.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// What makes the check of an output weaker than its verdict suggests.
class Oddities {
 public:
  Oddities(const Output& output, const Observations& got)
      : output_(output), is_narrow_(!holds(output.format, Format::f32) && !got.is_printed()) {}

  void add(Bits value, Bits width) {
    if (!width.is_finite()) ++unbounded_;
    if (is_narrow_ && !too_wide_) too_wide_ = !is_held(value);
  }

  void add(const ResultBlocks& blocks) {
    if (is_narrow_ && !too_wide_) too_wide_ = !are_held(blocks.values());
  }

  ERRBOUND_LEAN void add_notes(std::vector<std::string>& notes) const {
    if (unbounded_ > 0 && output_.size() > 1) {
      new_line(notes) << output_.name << ": the bound is infinite for " << unbounded_ << " of "
                      << Counted{output_.size(), "element"};
    }
    if (too_wide_) {
      new_line(notes) << output_.name << ": the result has values that " << name(output_.format)
                      << " cannot hold; declare its own format as the output, for a tighter bound";
    }
  }

 private:
  /// A normal number of the format is held if its last bits are 0. A subnormal one is held if its
  /// sum with the smallest normal number is; with so few bits, that sum is exact.
  ERRBOUND_VECTORS bool are_held(const double* values) const {
    using namespace lanes;
    const FormatInfo& format = info(output_.format);
    const Doubles zero{};
    const Doubles normal = zero + format.smallest_normal;
    Words significands{};
    Words beyond{};
    for (std::size_t i = 0; i < block_length; i += count) {
      const Doubles size = magnitude(load(values + i));
      significands |= bits(size) | bits(smaller(size, normal) + normal);
      beyond |= less(zero + format.largest, size) |
                (less(zero, size) & less(size, zero + format.smallest_subnormal));
    }
    return !any(beyond | significands << (11 + format.precision));
  }

  ERRBOUND_LEAN bool is_held(Bits value) const {
    if (!value.is_finite()) return true;
    const Layout layout(output_.format);
    const std::uint32_t code = encode(layout, __builtin_bit_cast(std::uint64_t, value.value()));
    return Bits(__builtin_bit_cast(float, decode(layout, code))).rank() == value.rank();
  }

  const Output& output_;
  bool is_narrow_;
  std::size_t unbounded_ = 0;
  bool too_wide_ = false;
};

}  // namespace errbound::detail
