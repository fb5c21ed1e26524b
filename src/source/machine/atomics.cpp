// Atomics. A sum by any of them is one whose terms may come in any order.

#include "source/machine/integers.hpp"
#include "source/machine/machine.hpp"
#include "source/machine/number_bits.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {

Value Machine::update(const Instruction& instruction, Address address, const Value& operand,
                      const Value& expected) {
  const Atomic kind{instruction.kind};
  const Reach reach = memory_.reach(address, instruction.bits / 8U, "updates");
  const bool is_used = instruction.immediate != 0;
  if (reach.block->watched >= 0) {
    const bool loses_updates = kind <= Atomic::add_number || kind == Atomic::exchange ||
                               (kind == Atomic::compare_exchange && !is_used);
    observe(reach, loses_updates ? AccessKind::atomic : AccessKind::repeatable_atomic,
            instruction.bits / 8);
    observer_->pass_atomic(is_used || kind >= Atomic::exchange);
    if (is_used && kind < Atomic::exchange) observer_->note_ticket();
  }
  Value old = Memory::load(reach);
  while (Doubt* doubt = settle(old)) doubt->outcome = doubt->condition;
  if (kind != Atomic::exchange) require_defined(old, "an atomic");
  require_defined(operand, "an atomic");
  History& history = thread_->history;
  if (kind == Atomic::compare_exchange) {
    require_defined(expected, "an atomic");
    Value is_expected = evaluate({.op = Op::equal, .bits = instruction.bits}, old, expected, {});
    while (Doubt* doubt = settle(is_expected)) doubt->outcome = doubt->condition;
    if (is_expected.bits != 0) memory_.store(reach, swapped_in(address, expected, operand));
  } else if (kind == Atomic::exchange) {
    // What it stores may build on what an earlier exchange took.
    const bool builds = history.address == address && are_same(operand, history.result);
    memory_.store(reach, builds ? swapped_in(address, history.read, operand) : operand);
  } else if (kind != Atomic::load) {
    memory_.store(reach, updated(instruction, old, operand));
  }
  history.address = address;
  history.read = old;
  history.numbers_then = numbers_.count();
  return old;
}

Value Machine::updated(const Instruction& instruction, const Value& old, const Value& operand) {
  const Atomic kind{instruction.kind};
  const auto regular = [this](const Value& x) {
    return x.is_number() ? x : Value{known_bits(numbers_, x)};
  };
  if (kind == Atomic::add_number) {
    return numbers_.accumulate(instruction.format, regular(old), regular(operand));
  }
  const bool is_extreme = kind == Atomic::min || kind == Atomic::max;
  if (const auto format =
          is_extreme ? ordered_format(numbers_, instruction, old, operand) : std::nullopt) {
    return numbers_.apply(instruction_for(kind == Atomic::min ? Binary::min : Binary::max, *format),
                          old, operand, {});
  }
  const std::uint64_t a = known_bits(numbers_, old);
  const std::uint64_t b = known_bits(numbers_, operand);
  if (is_extreme)
    return {(on_integers(Op::less, instruction, a, b) != 0) == (kind == Atomic::min) ? a : b};
  if (kind == Atomic::increment) return {a >= b ? 0 : a + 1};
  if (kind == Atomic::decrement) return {a == 0 || a > b ? b : a - 1};
  const Op op = kind == Atomic::add       ? Op::add
                : kind == Atomic::bit_and ? Op::bit_and
                : kind == Atomic::bit_or  ? Op::bit_or
                                          : Op::bit_xor;
  return {on_integers(op, instruction, a, b)};
}

/// In another schedule the loop around a swap would have read another value. So the operand must be
/// that value plus a term, or an extreme of it, or else not depend on it.
Value Machine::swapped_in(Address address, const Value& read, const Value& operand) {
  if (operand.is_plain() || are_same(operand, read)) return operand;
  const History& history = thread_->history;
  if (operand.is_number()) {
    const Format format = operand.as<Number>().format;
    if (history.address == address && operand.as<Number>().identity <= history.numbers_then)
      return operand;
    const bool is_first = are_same(history.a, read);
    if (are_same(operand, history.result) && (is_first || are_same(history.b, read))) {
      const Value& other = is_first ? history.b : history.a;
      if (history.operation == Binary::min || history.operation == Binary::max) return operand;
      if (history.operation == Binary::add) return numbers_.accumulate(format, read, other);
      if (history.operation == Binary::subtract && is_first) {
        return numbers_.accumulate(
            format, read, numbers_.apply(instruction_for(Unary::negate, format), other, {}, {}));
      }
    }
  }
  refuse(
      "this atomic swap is not modelled: only one that adds one term, or takes a minimum or a "
      "maximum, is");
}

}  // namespace errbound::source
