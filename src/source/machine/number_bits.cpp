#include "source/machine/number_bits.hpp"

#include <fmt/core.h>

#include "number/running.hpp"
#include "rules/point.hpp"
#include "source/machine/integers.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

/// A zero may have either sign.
std::optional<std::uint64_t> bits_of_number(Numbers& numbers, const Value& x) {
  const Number& number = x.as<Number>();
  if (number.is_literal != 0) return x.bits;
  const Bound own = numbers.bound(number.format, x);
  const std::uint64_t bits = encoded(number.format, own.lo);
  const bool is_known = !own.may_be_nan && own.lo == own.hi && own.lo != 0;
  return is_known && decoded(number.format, bits) == own.lo ? std::optional(bits) : std::nullopt;
}

Condition sign_bit(Numbers& numbers, const Value& x) {
  const Format format = x.as<Number>().format;
  const Value unit =
      numbers.apply(instruction_for(Binary::copysign, format), {encoded(format, 1)}, x, {});
  return numbers.compare(format, Relation::less, unit, {});
}

/// x is a number, and `other` plain.
std::optional<Value> on_sign(Numbers& numbers, const Instruction& instruction, const Value& x,
                             std::uint64_t other, bool is_first) {
  const Format format = x.as<Number>().format;
  const std::uint64_t all = mask_of(instruction.bits);
  const std::uint64_t sign = all - (all >> 1);
  const auto changed = [&](Unary operation, const Value& own) {
    return numbers.apply(instruction_for(operation, format), own, {}, {});
  };
  const auto if_negative = [&](std::uint64_t then, std::uint64_t otherwise) {
    Value negative = truth(sign_bit(numbers, x));
    Doubt* const doubt = settle(negative);
    return doubt != nullptr ? choice(*doubt, {then}, {otherwise})
                            : Value{negative.bits != 0 ? then : otherwise};
  };
  const Op op = instruction.op;
  if (op == Op::bit_and && other == all >> 1) return changed(Unary::abs, x);
  if (op == Op::bit_and && other == sign) return if_negative(sign, 0);
  if (op == Op::bit_xor && other == sign) return changed(Unary::negate, x);
  if (op == Op::bit_or && other == sign) return changed(Unary::negate, changed(Unary::abs, x));
  if (op == Op::shift_right && is_first && other + 1 == instruction.bits) {
    return if_negative(instruction.is_signed ? all : 1, 0);
  }
  if (op == Op::less && instruction.is_signed && other == (is_first ? 0 : all)) {
    return is_first ? if_negative(1, 0) : if_negative(0, 1);
  }
  return std::nullopt;
}

std::optional<Byte> byte_by_byte(Op op, const Byte& a, const Byte& b) {
  const auto is = [](const Byte& own, unsigned bits) {
    return own.mark.is_plain() && own.bits == std::byte(bits);
  };
  if (a.mark.is_plain() && b.mark.is_plain()) {
    return Byte{op == Op::bit_and  ? a.bits & b.bits
                : op == Op::bit_or ? a.bits | b.bits
                                   : a.bits ^ b.bits};
  }
  const unsigned neutral = op == Op::bit_and ? 0xff : 0;
  if (is(a, neutral) || is(b, neutral)) return is(a, neutral) ? b : a;
  if (op == Op::bit_and && (is(a, 0) || is(b, 0))) return Byte{};
  return std::nullopt;
}

std::optional<Value> moved_bytes(const Instruction& instruction, const Value& a, const Value& b) {
  const Op op = instruction.op;
  const bool is_shift = op == Op::shift_left || (op == Op::shift_right && !instruction.is_signed);
  const bool keeps_bytes = !instruction.is_signed || instruction.bits < instruction.immediate;
  if (instruction.bits % 8 != 0 || (is_shift && (!b.is_plain() || b.bits % 8 != 0)))
    return std::nullopt;
  const unsigned size = instruction.bits / 8U;
  std::array<Byte, 8> bytes;
  for (unsigned i = 0; i < size; ++i) {
    if (is_shift) {
      const std::uint64_t from = op == Op::shift_left ? i - b.bits / 8 : i + b.bits / 8;
      if (from < size) bytes[i] = byte_of(a, static_cast<unsigned>(from));
    } else if (op == Op::resize && keeps_bytes) {
      if (i < instruction.immediate / 8) bytes[i] = byte_of(a, i);
    } else if (op >= Op::bit_and && op <= Op::bit_xor) {
      const std::optional<Byte> own = byte_by_byte(op, byte_of(a, i), byte_of(b, i));
      if (!own) return std::nullopt;
      bytes[i] = *own;
    } else {
      return std::nullopt;
    }
  }
  return assembled(std::span(bytes).first(size));
}

/// The format of the numbers, if each of the two is one or is plain.
std::optional<Format> common_format(const Value& a, const Value& b) {
  if (!a.mark.is_regular() || !b.mark.is_regular() || (a.is_plain() && b.is_plain()))
    return std::nullopt;
  return (a.is_plain() ? b : a).as<Number>().format;
}

/// Equal numbers have equal bits, but for zeros, and NaNs may too.
Value have_equal_bits(Numbers& numbers, Format format, const Value& a, const Value& b) {
  const Condition are_equal = numbers.compare(format, Relation::equal, a, b);
  const auto in_doubt = [&] {
    // Over a range, no one outcome is the real one.
    if (numbers.has_ranges()) detail::note_undecided_branch();
    return truth({true, true, are_equal.reference()});
  };
  const Bound first = numbers.bound(format, a);
  if (first.may_be_nan && numbers.bound(format, b).may_be_nan) return in_doubt();
  const bool may_be_zeros = are_equal.may_be_true() && first.lo <= 0 && first.hi >= 0;
  return may_be_zeros ? in_doubt() : truth(are_equal);
}

int exponent_of(double x) {
  int exponent = 0;
  if (std::isfinite(x)) std::frexp(x, &exponent);
  return exponent;
}

}  // namespace

std::uint64_t known_bits(Numbers& numbers, const Value& x) {
  if (x.is_plain() || x.mark.is_rough()) return x.bits;
  if (x.is_number()) {
    if (const auto bits = bits_of_number(numbers, x)) return *bits;
    refuse_bits();
  }
  std::uint64_t bits = x.bits;
  const Bytes& parts = x.as<Bytes>();
  for (unsigned i = 0; i < parts.size; ++i) {
    const Mark& mark = parts.marks[i];
    if (!mark.has_node() || static_cast<const Number*>(mark.node())->is_literal != 0) continue;
    bits |= (known_bits(numbers, {0, mark.at(0)}) >> 8 * mark.position() & 0xff) << 8 * i;
  }
  return bits;
}

std::optional<Format> ordered_format(Numbers& numbers, const Instruction& instruction,
                                     const Value& a, const Value& b) {
  const std::optional<Format> format = common_format(a, b);
  const auto is_ordered = [&](const Value& x) {
    const Bound own = numbers.bound(*format, x);
    return !own.may_be_nan && own.lo >= 0 && !(x.is_plain() && std::signbit(own.lo));
  };
  if (!format || !is_ordered(a) || !is_ordered(b)) return std::nullopt;
  // A computed zero may be -0. Unsigned, its bits are above all others; signed, they are below +0.
  const auto may_be_zero = [&](const Value& x) { return numbers.bound(*format, x).lo == 0; };
  const auto may_have_sign = [&](const Value& x) { return !x.is_plain() && may_be_zero(x); };
  if (instruction.is_signed ? instruction.op == Op::less && may_have_sign(a) && may_be_zero(b)
                            : may_have_sign(a) || may_have_sign(b)) {
    detail::note_undecided_branch();
  }
  return format;
}

Value on_carriers(Numbers& numbers, const Instruction& instruction, const Value& a,
                  const Value& b) {
  if (instruction.op == Op::equal && are_same(a, b)) return {1};
  if (std::optional<Value> moved = moved_bytes(instruction, a, b)) return *moved;
  if (const std::optional<Format> format = common_format(a, b)) {
    if (a.is_plain() || b.is_plain()) {
      const bool is_first = b.is_plain();
      if (auto own =
              on_sign(numbers, instruction, is_first ? a : b, (is_first ? b : a).bits, is_first)) {
        return *own;
      }
    }
    if (instruction.op == Op::equal) return have_equal_bits(numbers, *format, a, b);
    if (instruction.op == Op::less && ordered_format(numbers, instruction, a, b)) {
      return compared(numbers, *format, Relation::less, a, b);
    }
  }
  const std::uint64_t second = known_bits(numbers, b);
  if (divides_by_zero(instruction.op, second)) refuse_bits();
  return {on_integers(instruction.op, instruction, known_bits(numbers, a), second)};
}

Value compared(Numbers& numbers, Format format, Relation relation, const Value& a, const Value& b) {
  const Condition condition = numbers.compare(format, relation, a, b);
  if (condition.is_decided() || relation == Relation::equal) return truth(condition);
  return truth(condition, format, a, b);
}

/// One of two neighbours is a choice. With more, the run follows the reference, and proves nothing.
Value to_integer(Numbers& numbers, const Instruction& instruction, const Value& x) {
  const Format format = instruction.format;
  const Bound own = numbers.bound(format, x);
  if (instruction.op == Op::exponent) {
    // frexp gives zero and infinity the exponent of [0.5, 1); ilogb keeps them apart.
    if (own.may_be_nan || std::ilogb(own.lo) != std::ilogb(own.hi) ||
        (own.lo < 0) != (own.hi < 0)) {
      detail::note_undecided_branch();
    }
    return {static_cast<std::uint32_t>(exponent_of(own.reference))};
  }
  const detail::IntegerRange range{instruction.bits - (instruction.is_signed ? 1 : 0),
                                   instruction.is_signed};
  const auto as_bits = [&](double whole) -> std::optional<Value> {
    const std::optional<std::uint64_t> bits = detail::truncated(whole, range);
    return bits ? std::optional(Value{*bits & mask_of(instruction.bits)}) : std::nullopt;
  };
  const double lo = std::trunc(own.lo);
  const double hi = std::trunc(own.hi);
  if (const auto whole = x.is_plain() ? std::nullopt : numbers.branch_to_integer(format, x, range))
    return {*whole & mask_of(instruction.bits)};
  const std::optional<Value> reference = as_bits(own.reference);
  if (!reference && !as_bits(lo) && !as_bits(hi)) {
    refuse(fmt::format(
        "{} is cast to an integer that cannot hold it, and devices differ in what that gives",
        own.reference));
  }
  if (x.is_plain()) return *reference;
  if (own.may_be_nan || !(hi - lo <= 1) || !as_bits(lo) || !as_bits(hi)) {
    detail::note_undecided_branch();
    return reference.value_or(Value{});
  }
  // A simulated run may be near a step that its bound does not reach.
  const double step = lo == hi ? std::rint(own.reference) : hi > 0 ? hi : lo;
  const Value place{encoded(format, step)};
  if (step == 0 || decoded(format, place.bits) != step || !as_bits(step)) {
    if (lo != hi) detail::note_undecided_branch();
    return reference.value_or(Value{});
  }
  Value is_reached = truth(step > 0 ? numbers.compare(format, Relation::less_equal, place, x)
                                    : numbers.compare(format, Relation::less_equal, x, place));
  const Value reached = *as_bits(step);
  const Value before = *as_bits(step > 0 ? step - 1 : step + 1);
  Doubt* const doubt = settle(is_reached);
  return doubt != nullptr       ? choice(*doubt, reached, before)
         : is_reached.bits != 0 ? reached
                                : before;
}

}  // namespace errbound::source
