#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/verify/result.hpp>
#include <errbound/verify/text.hpp>
#include <errbound/verify/tolerance.hpp>

namespace errbound::detail {

/// What makes the check of an output weaker than its verdict suggests.
class Oddities {
 public:
  explicit Oddities(const Output& output) : output_(output) {}

  template <ResultScalar V>
  void add(const V& value, const Bound& bound) {
    if (!reach_of(bound).is_finite()) ++unbounded_;
    if constexpr (std::floating_point<V>) too_wide_ = too_wide_ || !is_held(Bits(value));
  }

  std::vector<std::string> notes() const {
    std::vector<std::string> notes;
    if (unbounded_ > 0 && output_.size() > 1) {
      notes.push_back("the bound is infinite for " + std::to_string(unbounded_) + " of " +
                      count_text(output_.size(), "element"));
    }
    if (too_wide_) {
      notes.push_back("the result has values that " + std::string(name(output_.format)) +
                      " cannot hold; declare its own format as the output, for a tighter bound");
    }
    return notes;
  }

 private:
  bool is_held(Bits value) const {
    if (holds(output_.format, Format::f32) || !value.is_finite()) return true;
    const Layout layout(output_.format);
    const std::uint32_t code = encode(layout, __builtin_bit_cast(std::uint64_t, value.value()));
    return Bits(__builtin_bit_cast(float, decode(layout, code))).rank() == value.rank();
  }

  const Output& output_;
  std::size_t unbounded_ = 0;
  bool too_wide_ = false;
};

}  // namespace errbound::detail
