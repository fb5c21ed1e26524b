#include "source/machine/machine.hpp"

#include <fmt/core.h>

#include "source/machine/integers.hpp"
#include "source/machine/number_bits.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

constexpr std::size_t most_frames = 10'000;

/// How many of a, b and c it looks into. The others it only moves.
int inspected_by(const Instruction& instruction) {
  switch (instruction.op) {
    case Op::move:
      return 0;
    case Op::select:
    case Op::store:
      return 1;
    case Op::shuffle:
      return 2;
    default:
      return 3;
  }
}

/// The mark of the first byte that is undefined, if one is.
const Mark* undefined_in(const Value& x) {
  if (x.mark.is_undefined()) return &x.mark;
  if (!x.mark.is(Node::Kind::bytes)) return nullptr;
  const auto& marks = x.as<Bytes>().marks;
  const auto* found = std::ranges::find_if(marks, &Mark::is_undefined);
  return found != marks.end() ? found : nullptr;
}

}  // namespace

Machine::Machine(const Program& program, const Launch& launch, Numbers& numbers, Observer* observer,
                 std::uint64_t most_steps)
    : program_(program),
      launch_(launch),
      numbers_(numbers),
      observer_(observer),
      threads_(Launch::total(launch.size)),
      most_steps_(most_steps) {
  for (const Global& global : program.globals) {
    Block& block =
        memory_.block_of(memory_.allocate(global.size, global.is_unset ? Mark::undefined() : Mark(),
                                          global.name, Block::Origin::fixed));
    std::ranges::copy(global.bytes, block.bytes.begin());
    block.element_size = global.element_size;
    for (const Field& field : global.literals) {
      const Reach reach{&block, field.offset, field.type.size()};
      memory_.store(reach, numbers.literal(*field.type.format, Memory::load(reach).bits));
    }
  }
  for (const Function& function : program.functions) {
    std::vector<Value>& slots = first_slots_.emplace_back(function.slots);
    for (const Constant& own : function.constants) {
      slots[own.slot] = own.is_unset ? Value{0, Mark::undefined(own.location)}
                        : own.format ? numbers.literal(*own.format, own.bits)
                                     : Value{own.bits};
    }
    keeps_history_ =
        keeps_history_ || std::ranges::any_of(function.code, [](const Instruction& own) {
          return own.op == Op::atomic && Atomic{own.kind} >= Atomic::exchange;
        });
  }
  const auto set = [this](Geometry figure, std::span<const std::uint32_t> values) {
    const Reach reach = memory_.reach(address_of(figure), values.size_bytes(), "writes");
    std::memcpy(&reach.block->bytes[reach.offset], values.data(), reach.size);
  };
  set(Geometry::local_size, launch.size);
  set(Geometry::groups, launch.groups);
  set(Geometry::axes, {&launch.axes, 1});
  for (const std::size_t constructor : program.constructors) {
    start(threads_.front(), constructor);
    resume(0);
  }
}

Location Machine::Thread::location() const {
  for (std::size_t i = frames.size(); i-- > 0;) {
    if (const Location own = frames[i].next[-1].location; own != 0) return own;
  }
  return 0;
}

Location Machine::location() const {
  const Location own = thread_->location();
  return own != 0 ? own : program_.location;
}

void Machine::start(Thread& thread, std::size_t function) {
  thread_ = &thread;
  thread.state = Thread::State::ready;
  thread.history = {};
  call(function, {});
}

void Machine::call(std::size_t function, std::span<const Slot> arguments) {
  Thread& thread = *thread_;
  if (function >= program_.functions.size()) fault("calls through a pointer that is no function's");
  const Function& callee = program_.functions[function];
  if (arguments.size() < callee.parameters) fault("calls a function with too few arguments");
  if (thread.frames.size() == most_frames)
    refuse(fmt::format("calls nest more than {} deep", most_frames));
  const std::size_t base = thread.slots.size();
  thread.slots.insert(thread.slots.end(), first_slots_[function].begin(),
                      first_slots_[function].end());
  for (Slot i = 0; i < callee.parameters; ++i) thread.slots[base + 1 + i] = thread.at(arguments[i]);
  thread.frames.push_back({&callee, callee.code.data(), base, thread.locals.size()});
}

void Machine::give(const Instruction& instruction) {
  Thread& thread = *thread_;
  const Frame frame = thread.frames.back();
  free_locals(frame.locals);
  thread.frames.pop_back();
  if (thread.frames.empty()) {
    thread.state = Thread::State::done;
  } else {
    const std::vector<Slot>& given = frame.function->lists[instruction.immediate];
    const Instruction& call = thread.current();
    for (Slot i = 0; i < call.count; ++i) {
      thread.at(call.result + i) = i < given.size() ? thread.slots[frame.base + given[i]]
                                                    : Value{0, Mark::undefined(location())};
    }
  }
  thread.slots.resize(frame.base);
}

void Machine::free_locals(std::size_t kept) {
  for (std::vector<Address>& locals = thread_->locals; locals.size() > kept; locals.pop_back()) {
    memory_.free(locals.back(), Block::Origin::stack);
  }
}

void Machine::resume(std::uint32_t thread) {
  thread_ = &threads_[thread];
  const Extents id = Launch::coordinates(launch_.size, thread);
  std::memcpy(memory_.block_of(address_of(Geometry::local_id)).bytes.data(), id.data(), sizeof id);
  if (observer_ != nullptr) observer_->enter(thread);
  try {
    while (thread_->state == Thread::State::ready) run_thread();
  } catch (const Stop& stop) {
    const bool names_thread =
        program_.is_kernel && stop.kind == Stop::Kind::fault && stop.location == 0;
    const std::string who = describe_thread(program_.language, launch_, group_, thread);
    throw Stop(stop.kind, (names_thread ? "in " + who + ", " : "") + stop.what(),
               stop.location != 0 ? stop.location : location());
  }
}

void Machine::refuse_work() const {
  refuse(
      fmt::format("the code is still running after {} steps, which is the limit on work; if it "
                  "does end, raise --max-steps or add --no-time-limit",
                  most_steps_));
}

/// The common cases of `step`, in one call of a function. It leaves the first other one to `step`.
__attribute__((noinline)) void Machine::run_thread() {
  Frame& frame = thread_->frames.back();
  const Instruction* const code = frame.function->code.data();
  Value* const slots = &thread_->slots[frame.base];
  const Instruction* stretch = frame.next;
  for (const Instruction* own = frame.next;; ++own) {
    const Value& a = slots[own->a];
    const Value& b = slots[own->b];
    Value& result = slots[own->result];
    const auto go_to_target = [&] {
      steps_ += own - stretch + 1;
      frame.next = own + 1;
      if (steps_ > most_steps_) refuse_work();
      stretch = code + own->immediate;
      own = stretch - 1;
    };
    const auto is_done = [&](Op op) __attribute__((always_inline)) {
      if (!a.is_plain() || !b.is_plain() || !result.is_plain() || divides_by_zero(op, b.bits))
        return false;
      result.bits = on_integers(op, *own, a.bits, b.bits);
      return true;
    };
    switch (own->op) {
#define ERRBOUND_CASE(op)      \
  case op:                     \
    if (is_done(op)) continue; \
    break;
      ERRBOUND_CASE(Op::add)
      ERRBOUND_CASE(Op::subtract)
      ERRBOUND_CASE(Op::multiply)
      ERRBOUND_CASE(Op::divide)
      ERRBOUND_CASE(Op::remainder)
      ERRBOUND_CASE(Op::shift_left)
      ERRBOUND_CASE(Op::shift_right)
      ERRBOUND_CASE(Op::bit_and)
      ERRBOUND_CASE(Op::bit_or)
      ERRBOUND_CASE(Op::bit_xor)
      ERRBOUND_CASE(Op::equal)
      ERRBOUND_CASE(Op::less)
      ERRBOUND_CASE(Op::resize)
      ERRBOUND_CASE(Op::offset)
#undef ERRBOUND_CASE
      case Op::move:
        result = a;
        continue;
      case Op::jump:
        go_to_target();
        continue;
      case Op::branch:
        if (!a.is_plain()) break;
        if (a.bits == 0) go_to_target();
        continue;
      case Op::load:
        if (!a.is_plain()) break;
        frame.next = own + 1;
        result = load(*own, a.bits);
        continue;
      case Op::store:
        if (!a.is_plain()) break;
        frame.next = own + 1;
        store(*own, a.bits, b);
        continue;
      case Op::unary:
      case Op::function:
      case Op::binary:
      case Op::convert:
        if (!a.mark.is_regular() || !b.mark.is_regular() || keeps_history_) break;
        frame.next = own + 1;
        result = numbers_.apply(*own, a, b, b);
        continue;
      default:
        break;
    }
    steps_ += own - stretch;
    frame.next = own;
    return step();
  }
}

void Machine::step() {
  Thread& thread = *thread_;
  const Instruction& instruction = *thread.frames.back().next++;
  if (++steps_ > most_steps_) refuse_work();
  const std::array operands{&thread.at(instruction.a), &thread.at(instruction.b),
                            &thread.at(instruction.c)};
  for (int i = 0; i < inspected_by(instruction); ++i) {
    if (!operands[i]->mark.is(Node::Kind::choice)) continue;
    if (Doubt* doubt = settle(*operands[i])) return split(*doubt);
  }
  if (instruction.op >= Op::store)
    return perform(instruction, *operands[0], *operands[1], *operands[2]);
  thread.at(instruction.result) = evaluate(instruction, *operands[0], *operands[1], *operands[2]);
}

/// What is undefined spreads, and is a fault only where something depends on it.
Value Machine::evaluate(const Instruction& instruction, const Value& a, const Value& b,
                        const Value& c) {
  const Op op = instruction.op;
  if (op == Op::move) return a;
  if (op == Op::load) return load(instruction, bits_for(a, "an address"));
  if (op == Op::select) {
    return a.mark.is_undefined() ? a : known_bits(numbers_, a) != 0 ? b : c;
  }
  const bool masks = op == Op::bit_and && instruction.kind != 0;
  for (const Value* x : {&a, &b, &c}) {
    if (const Mark* mark = undefined_in(*x); mark != nullptr && !masks) {
      return {0, mark->origin() != 0 ? *mark : Mark::undefined(location())};
    }
  }
  if (op > Op::offset) return on_numbers(instruction, a, b, c);
  if (a.mark.has_node() || b.mark.has_node()) return on_carriers(numbers_, instruction, a, b);
  if (divides_by_zero(op, b.bits))
    return {0, Mark::undefined(location(), Mark::Cause::division_by_zero)};
  const bool is_rough = a.mark.is_rough() || b.mark.is_rough();
  return {on_integers(op, instruction, a.bits, b.bits), is_rough ? Mark::rough() : Mark()};
}

Value Machine::on_numbers(const Instruction& instruction, const Value& a, const Value& b,
                          const Value& c) {
  const Format format = instruction.format;
  const bool is_rough = a.mark.is_rough() || b.mark.is_rough() || c.mark.is_rough();
  Numbers& numbers = is_rough ? host_ : numbers_;
  const auto regular = [&](const Value& x) -> Value {
    if (x.is_number() && instruction.op != Op::from_integer) {
      const Format own = x.as<Number>().format;
      return is_rough ? Value{encoded(own, numbers_.bound(own, x).reference)} : x;
    }
    return {known_bits(numbers_, x)};
  };
  const Value x = regular(a);
  const Value y = regular(b);
  Value result = instruction.op == Op::compare
                     ? compared(numbers, format, Relation{instruction.kind}, x, y)
                 : instruction.op > Op::compare ? to_integer(numbers, instruction, x)
                                                : numbers.apply(instruction, x, y, regular(c));
  if (is_rough) result.mark = Mark::rough();
  if (keeps_history_ && result.is_number()) {
    History& history = thread_->history;
    history.operation = instruction.op == Op::binary ? Binary{instruction.kind}
                        : instruction.op == Op::fma  ? Binary::add
                                                     : Binary::pow;
    history.result = result;
    const bool is_fused = instruction.op == Op::fma;
    history.a = is_fused ? numbers.apply(instruction_for(Binary::multiply, format), x, y, {}) : x;
    history.b = is_fused ? regular(c) : y;
  }
  return result;
}

void Machine::require_defined(const Value& x, const std::string& use) const {
  const Mark* mark = undefined_in(x);
  if (mark == nullptr) return;
  if (observer_ != nullptr && observer_->racing_reads().contains(mark->origin())) {
    fault(observer_->racing_reads().at(mark->origin()) + "; " + use + " depends on it",
          mark->origin());
  }
  const bool is_unset = mark->cause() == Mark::Cause::unset;
  fault(
      fmt::format(
          "{}, and {} depends on it",
          is_unset ? "a value is read that nothing has set" : "an integer is divided by zero", use),
      mark->origin());
}

std::uint64_t Machine::bits_for(const Value& x, const char* use) {
  if (undefined_in(x) != nullptr) {
    require_defined(x, fmt::format("{} at {}", use, program_.describe(location())));
  }
  return known_bits(numbers_, x);
}

std::vector<Reach> Machine::observe(const Reach& reach, AccessKind kind, std::int64_t alignment,
                                    const WrittenBytes& written) {
  // A device puts buffers at multiples of every alignment.
  if (alignment > 1 && (reach.offset & (alignment - 1)) != 0 && program_.is_kernel &&
      (reach.block->start >> offset_bits) > program_.globals.size()) {
    fault(fmt::format("{} is accessed as a type that must lie at a multiple of {} bytes",
                      describe_element(*reach.block, static_cast<std::int64_t>(reach.offset)),
                      alignment));
  }
  const Location own = thread_->current().location;
  return observer_->note(reach, kind, own != 0 ? own : location(), written);
}

ERRBOUND_INLINE Value Machine::load(const Instruction& instruction, Address address) {
  const Reach reach = memory_.reach(address, (instruction.bits + 7U) / 8, "reads");
  const AccessKind kind = instruction.kind != 0 ? AccessKind::volatile_read : AccessKind::read;
  if (reach.block->watched >= 0 && !observe(reach, kind, instruction.immediate).empty()) {
    return {0, Mark::undefined(location(), Mark::Cause::race)};
  }
  Value x = Memory::load(reach);
  if (x.mark.is_undefined() && x.mark.origin() == 0) x.mark = Mark::undefined(location());
  if (instruction.bits == 1) x.bits &= 1;
  if (keeps_history_ && reach.block->origin == Block::Origin::fixed &&
      reach.block->element_size > 1) {
    History& history = thread_->history;
    history.address = address;
    history.numbers_then = numbers_.count();
  }
  return x;
}

void Machine::store(const Instruction& instruction, Address address, const Value& x) {
  const Reach reach = memory_.reach(address, (instruction.bits + 7U) / 8, "writes");
  if (reach.block->watched >= 0) {
    observe(reach, AccessKind::write, instruction.immediate,
            [&x](std::size_t i) { return byte_of(x, static_cast<unsigned>(i)); });
  }
  memory_.store(reach, x);
}

void Machine::perform(const Instruction& instruction, const Value& a, const Value& b,
                      const Value& c) {
  Thread& thread = *thread_;
  Frame& frame = thread.frames.back();
  switch (instruction.op) {
    case Op::store:
      return store(instruction, bits_for(a, "an address"), b);
    case Op::branch:
      if (bits_for(a, "a branch") != 0) return;
      [[fallthrough]];
    case Op::jump:
      frame.next = frame.function->code.data() + instruction.immediate;
      return;
    case Op::call:
      return call(bits_for(a, "a call") - address_of_function(0),
                  frame.function->lists[instruction.immediate]);
    case Op::give:
      return give(instruction);
    case Op::atomic:
      require_one_side();
      thread.at(instruction.result) = update(instruction, bits_for(a, "an address"), b, c);
      return;
    case Op::barrier:
    case Op::shuffle:
    case Op::ballot:
      require_one_side();
      if (!program_.is_kernel)
        refuse("a barrier or a warp's function needs a kernel, and --launch");
      thread.at(instruction.a) = {bits_for(a, "a barrier or a warp's function")};
      thread.at(instruction.b) = {bits_for(b, "a warp's function")};
      thread.state =
          instruction.op == Op::barrier ? Thread::State::at_barrier : Thread::State::in_warp;
      return;
    case Op::refuse:
      refuse(program_.messages[instruction.immediate]);
    default:
      return manage_memory(instruction, a, b, c);
  }
}

void Machine::manage_memory(const Instruction& instruction, const Value& a, const Value& b,
                            const Value& c) {
  Thread& thread = *thread_;
  const Op op = instruction.op;
  const std::uint64_t first = bits_for(a, "an address or a size");
  Value& result = thread.at(instruction.result);
  if (op == Op::copy || op == Op::fill) {
    const std::size_t size = bits_for(c, "a size");
    if (size == 0) return;
    steps_ += size / 8;
    const Reach to = memory_.reach(first, size, "writes");
    const std::optional<Reach> from =
        op == Op::copy ? std::optional(memory_.reach(bits_for(b, "an address"), size, "reads"))
                       : std::nullopt;
    std::vector<Reach> raced;
    if (from && from->block->watched >= 0)
      raced = observe(*from, AccessKind::read, instruction.immediate);
    const Byte filling{std::byte(from ? 0 : bits_for(b, "memory"))};
    if (to.block->watched >= 0) {
      observe(to, AccessKind::write, instruction.immediate, [&](std::size_t i) {
        return from ? Memory::byte_at(*from->block, from->offset + i) : filling;
      });
    }
    if (!from) return memory_.fill(to, filling);
    memory_.copy(to, *from);
    for (const Reach& part : raced) {
      memory_.fill({to.block, to.offset + part.offset - from->offset, part.size},
                   {{}, Mark::undefined(location(), Mark::Cause::race)});
    }
    return;
  }
  if (op == Op::allocate_local) {
    if (thread.frames.size() <= frames_of_side_) require_one_side();
    steps_ += first / 64;
    result = {memory_.allocate(first, Mark::undefined(), program_.messages[instruction.immediate],
                               Block::Origin::stack)};
    return thread.locals.push_back(result.bits);
  }
  require_one_side();
  if (op == Op::count_locals) result = {thread.locals.size()};
  if (op == Op::free_locals) free_locals(first);
  if (op == Op::allocate || op == Op::reallocate) {
    const std::size_t size = op == Op::allocate ? first : bits_for(b, "a size");
    steps_ += size / 64;
    result = {memory_.allocate(size, Mark::undefined(), "an allocation", Block::Origin::heap)};
    const bool has_old = op == Op::reallocate && first != 0;
    const std::size_t kept =
        has_old ? std::min(size, memory_.to_free(first, Block::Origin::heap).size) : 0;
    if (kept != 0) {
      memory_.copy(memory_.reach(result.bits, kept, "writes"), memory_.reach(first, kept, "reads"));
    }
  }
  if ((op == Op::free || op == Op::reallocate) && first != 0)
    memory_.free(first, Block::Origin::heap);
}

}  // namespace errbound::source
