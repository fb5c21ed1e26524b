// An instruction that depends on an undecided comparison runs on both sides, each to where they
// meet, and their states are joined. docs/proofs/source.md has the argument.

#include <set>

#include "source/machine/machine.hpp"
#include "source/machine/number_bits.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

// Beyond these limits the branch is a fork of the whole run.
constexpr int most_open_sides = 24;
constexpr int deepest_choice = 6;
constexpr std::uint64_t most_steps_of_sides = 1 << 22;

}  // namespace

Flow& Machine::flow() {
  const Function* function = thread_->frames.back().function;
  return flows_.try_emplace(function, *function).first->second;
}

void Machine::require_one_side() const {
  if (open_sides_ > 0) throw Apart{};
}

/// The instruction has been fetched, and has not run.
void Machine::split(Doubt& doubt) {
  const Mark holder(&doubt);
  --thread_->frames.back().next;
  if (open_sides_ > 0) return join_sides(doubt);
  last_step_of_sides_ = steps_ + most_steps_of_sides;
  try {
    return join_sides(doubt);
  } catch (const Apart&) {
  } catch (const Stop&) {
    // No execution need take that side. If the path does, it stops there again.
  }
  doubt.outcome = doubt.condition;
}

void Machine::join_sides(Doubt& doubt) {
  const Frame frame = thread_->frames.back();
  const auto here = static_cast<std::size_t>(frame.next - frame.function->code.data());
  const std::optional<std::size_t> end =
      frame.next->op == Op::branch ? flow().meeting_point(here) : here + 1;
  if (!end || open_sides_ == most_open_sides) throw Apart{};
  const Side if_true = follow(doubt, true, *end);
  Side both = follow(doubt, false, *end);
  for (std::size_t i = 0; i < both.slots.size(); ++i) {
    both.slots[i] = joined(doubt, if_true.slots[i], both.slots[i]);
  }
  join_memory(doubt, if_true.bytes, both.bytes);
  const std::vector<Slot>& live = flow().live_at(*end);
  for (std::size_t i = 0; i < live.size(); ++i) thread_->at(live[i]) = std::move(both.slots[i]);
  thread_->frames.back().next = frame.function->code.data() + *end;
}

/// It leaves the machine as it found it.
Machine::Side Machine::follow(Doubt& doubt, bool outcome, std::size_t end) {
  Thread& thread = *thread_;
  const Frame frame = thread.frames.back();
  const std::size_t frames = thread.frames.size();
  const std::size_t slots = thread.slots.size();
  const std::size_t locals = thread.locals.size();
  const std::size_t outer_frames = std::exchange(frames_of_side_, frames);
  const Instruction* const code = frame.function->code.data();
  const auto values_of = [&thread](const std::vector<Slot>& live) {
    std::vector<Value> values;
    values.reserve(live.size());
    for (const Slot slot : live) values.push_back(thread.at(slot));
    return values;
  };
  const std::vector<Slot>& live = flow().live_at(frame.next - code);
  std::vector<Value> before = values_of(live);
  Side side;
  const Memory::Journal outer = memory_.begin_journal(side.bytes);
  doubt.outcome = outcome;
  ++open_sides_;
  std::exception_ptr trouble;
  try {
    do {
      if (steps_ > last_step_of_sides_) throw Apart{};
      step();
    } while (thread.frames.size() > frames || thread.frames.back().next != code + end);
    side.slots = values_of(flow().live_at(end));
  } catch (...) {
    trouble = std::current_exception();
  }
  --open_sides_;
  doubt.outcome.reset();
  memory_.undo(outer);
  free_locals(locals);
  frames_of_side_ = outer_frames;
  thread.frames.resize(frames);
  thread.frames.back() = frame;
  thread.slots.resize(slots);
  for (std::size_t i = 0; i < live.size(); ++i) thread.at(live[i]) = std::move(before[i]);
  if (trouble) std::rethrow_exception(trouble);
  return side;
}

/// No allowed execution depends on what is undefined, so that side does not count.
Value Machine::joined(Doubt& doubt, Value if_true, Value if_false) {
  if (are_same(if_true, if_false) || if_false.mark.is_undefined()) return if_true;
  if (if_true.mark.is_undefined()) return if_false;
  if (if_true.mark.is_rough() || if_false.mark.is_rough()) {
    Value taken = doubt.condition.reference() ? if_true : if_false;
    if (!taken.is_number()) return {taken.bits, Mark::rough()};
    const Format format = taken.as<Number>().format;
    return {encoded(format, numbers_.bound(format, taken).reference), Mark::rough()};
  }
  const Value& number = if_true.is_number() ? if_true : if_false;
  const Format format = number.is_number() ? number.as<Number>().format : Format::f64;
  const auto fits = [format](const Value& x) {
    return x.is_plain() || (x.is_number() && x.as<Number>().format == format);
  };
  if (!number.is_number() || !fits(if_true) || !fits(if_false)) {
    Value both = choice(doubt, std::move(if_true), std::move(if_false));
    if (both.mark.node()->depth > deepest_choice) throw Apart{};
    return both;
  }
  const auto is = [&](const Value& x, const Value& operand) {
    if (!x.is_plain() || !operand.is_plain()) return are_same(x, operand);
    return decoded(format, x.bits) == decoded(doubt.format, operand.bits);
  };
  const bool is_min = is(if_true, doubt.a) && is(if_false, doubt.b);
  if (!is_min && !(is(if_true, doubt.b) && is(if_false, doubt.a))) {
    return numbers_.select(format, doubt.condition, if_true, if_false);
  }
  return on_numbers(instruction_for(is_min ? Binary::min : Binary::max, format), if_false, if_true,
                    {});
}

/// A number on either side is joined whole, and all else byte by byte.
void Machine::join_memory(Doubt& doubt, const Memory::Changes& if_true,
                          const Memory::Changes& if_false) {
  std::set<Address> changed;
  for (const Memory::Changes* side : {&if_true, &if_false}) {
    for (const auto& entry : *side) changed.insert(entry.first);
  }
  std::vector<std::pair<Reach, Value>> results;
  for (auto next = changed.begin(); next != changed.end();) {
    Reach reach = memory_.reach(*next, 1, "writes");
    const auto byte_on = [&](const Memory::Changes& side, std::size_t i) {
      const auto found = side.find(*next + i);
      return found != side.end() ? found->second : Memory::byte_at(*reach.block, reach.offset + i);
    };
    for (const Memory::Changes* side : {&if_true, &if_false}) {
      const Mark mark = byte_on(*side, 0).mark;
      if (mark.has_node() && mark.position() == 0)
        reach.size = std::max<std::size_t>(reach.size, mark.node()->size);
    }
    reach.size = std::min(reach.size, reach.block->size - reach.offset);
    const auto value_on = [&](const Memory::Changes& side) {
      std::array<Byte, 8> bytes;
      for (std::size_t i = 0; i < reach.size; ++i) bytes[i] = byte_on(side, i);
      return assembled(std::span(bytes).first(reach.size));
    };
    results.emplace_back(reach, joined(doubt, value_on(if_true), value_on(if_false)));
    next = changed.lower_bound(*next + reach.size);
  }
  for (const auto& [reach, value] : results) memory_.store(reach, value);
}

Value Machine::as_number(Format format, Value x) {
  if (Doubt* doubt = settle(x)) {
    const Choice& own = x.as<Choice>();
    return numbers_.select(format, doubt->condition, as_number(format, own.if_true),
                           as_number(format, own.if_false));
  }
  return x.is_number() ? x : Value{known_bits(numbers_, x)};
}

}  // namespace errbound::source
