#pragma once

// Where numbers and integers meet.

#include "source/machine/numbers.hpp"

namespace errbound::source {

/// The bits of a number or of bytes, if every execution has the same. Otherwise the run is refused.
std::uint64_t known_bits(Numbers& numbers, const Value& x);

/// An instruction on integers, one of which carries numbers. It may move whole bytes, change or
/// test a sign, or compare.
Value on_carriers(Numbers& numbers, const Instruction& instruction, const Value& a, const Value& b);

/// The format in which two carriers order as their bits do, since neither can be negative.
std::optional<Format> ordered_format(Numbers& numbers, const Instruction& instruction,
                                     const Value& a, const Value& b);

Value compared(Numbers& numbers, Format format, Relation relation, const Value& a, const Value& b);

/// For `to_integer` and `exponent`.
Value to_integer(Numbers& numbers, const Instruction& instruction, const Value& x);

}  // namespace errbound::source
