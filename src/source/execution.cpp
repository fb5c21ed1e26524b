// One run of a kernel: its arguments go into the machine's memory, and its outputs come out.

#include <errbound/verify/text.hpp>

#include "rules/point.hpp"
#include "source/kernel.hpp"
#include "source/machine/machine.hpp"
#include "source/machine/number_bits.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {
namespace {

using Role = Argument::Role;
using Kind = Parameter::Kind;

std::size_t smallest_field(const Record& record) {
  std::size_t least = 8;
  for (const Field& field : record.fields) least = std::min(least, field.type.size());
  return least;
}

Bound integer_bound(Numbers& numbers, Type type, Value x, bool is_low) {
  const Doubt* doubt = settle(x);
  if (doubt == nullptr) {
    const std::uint64_t bits = known_bits(numbers, x);
    const std::uint64_t low = (type.is_signed ? with_sign(bits, type.bits) : bits) & mask_of(32);
    return detail::bound_of(detail::nearest(is_low ? detail::literal(low)
                                                   : literal_of(bits, type.bits, type.is_signed)));
  }
  const Bound first = integer_bound(numbers, type, x.as<Choice>().if_true, is_low);
  const Bound second = integer_bound(numbers, type, x.as<Choice>().if_false, is_low);
  return {(doubt->condition.reference() ? first : second).reference, std::min(first.lo, second.lo),
          std::max(first.hi, second.hi)};
}

}  // namespace

Kernel::Kernel(const Program& program, const Launch& launch, std::vector<Argument> arguments,
               std::uint64_t most_steps)
    : program_(&program),
      launch_(launch),
      arguments_(std::move(arguments)),
      most_steps_(most_steps),
      groups_(Launch::total(launch.groups)) {}

void Kernel::sample(std::uint64_t groups) {
  groups_ = std::min(groups, Launch::total(launch_.groups));
}

/// Returns the address of its elements.
Address Kernel::place(Machine& machine, Numbers& numbers, std::size_t position,
                      Placed& placed) const {
  const Argument& argument = arguments_[position];
  const Parameter& parameter = *argument.parameter;
  Memory& memory = machine.memory();
  const auto set_word = [&memory](Address address, std::uint64_t word) {
    memory.store(memory.reach(address, 8, "writes"), {word});
  };
  if (argument.role == Role::null) {
    set_word(parameter.address, 0);
    return 0;
  }
  const std::size_t size = argument.size_in_bytes();
  if (argument.is_in_place()) {
    for (std::size_t i = 0; i < argument.size(); ++i) {
      const auto [offset, type] = argument.field(i);
      Value x;
      std::memcpy(&x.bits, &argument.bytes[offset], type.size());
      // A scalar stands for a number that was written, as a literal does.
      if (type.format && parameter.count == 1) x = numbers.literal(*type.format, x.bits);
      memory.store(memory.reach(parameter.address + offset, type.size(), "writes"), x);
    }
    return parameter.address;
  }
  Address start = parameter.kind == Kind::dynamic_shared ? parameter.address : 0;
  for (std::size_t other = 0; other < position; ++other) {
    if (argument.shares_buffer_with(arguments_[other])) start = placed.starts[other];
  }
  if (start == 0) start = memory.allocate(size, {}, argument.name(), Block::Origin::fixed);
  Block& block = memory.block_of(start);
  block.element_size = argument.record.size / argument.record.fields.size();
  if (argument.role == Role::local) {
    Memory::reset(block, size, Mark::undefined());
    placed.shared.push_back(start);
  } else {
    std::ranges::copy(argument.bytes, block.bytes.begin());
  }
  if (parameter.kind == Kind::rows) {
    const std::size_t rows = argument.shape.front();
    const Address table = memory.allocate(8 * rows, {}, "the rows' pointers", Block::Origin::fixed);
    for (std::size_t row = 0; row < rows; ++row)
      set_word(table + 8 * row, start + size / rows * row);
    set_word(parameter.address, table);
  } else if (parameter.kind != Kind::dynamic_shared) {
    set_word(parameter.address, start);
  }
  if (parameter.kind == Kind::span) set_word(parameter.address + 8, size / argument.record.size);
  if (parameter.kind == Kind::vector) {
    set_word(parameter.address + 8, start + size);
    set_word(parameter.address + 16, start + size);
  }
  return start;
}

Kernel::Placed Kernel::execute(Machine& machine, Numbers& numbers, Observer* observer,
                               bool backwards, bool may_be_rough) const {
  Memory& memory = machine.memory();
  Placed placed;
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const Argument& argument = arguments_[position];
    const Address start = placed.starts.emplace_back(place(machine, numbers, position, placed));
    if (start == 0) continue;
    Block& block = memory.block_of(start);
    for (std::size_t i = 0; argument.box != nullptr && i < argument.size(); ++i) {
      const auto [offset, type] = argument.field(i);
      Value sample;
      std::memcpy(&sample.bits, &argument.bytes[offset], type.size());
      memory.store(memory.reach(start + offset, type.size(), "writes"),
                   numbers.input(*type.format, *argument.box, i, sample.bits));
    }
    if (may_be_rough && !needed_[position].empty()) {
      block.fill = Mark::rough();
      for (std::size_t i = 0; i < argument.size(); ++i) {
        if (!needed_[position][i]) continue;
        const Reach reach{&block, argument.field(i).offset, argument.field(i).type.size()};
        memory.store(reach, {Memory::load(reach).bits});
      }
    }
    const bool is_scalar = argument.is_in_place() && argument.parameter->kind != Kind::returned &&
                           program_->globals[index_of_global(start)].space != Global::Space::global;
    if (observer != nullptr && block.watched < 0 && argument.role != Role::local && !is_scalar) {
      observer->watch(block, argument.is_in_place() ? 1 : smallest_field(argument.record),
                      !(argument.parameter->is_const && trusts_const_));
    }
  }
  for (std::size_t i = 0; i < program_->globals.size(); ++i) {
    const Global::Space space = program_->globals[i].space;
    Block& block = memory.block_of(address_of_global(i));
    if (space == Global::Space::shared) placed.shared.push_back(block.start);
    if (observer != nullptr && space == Global::Space::global && block.watched < 0 &&
        program_->is_kernel) {
      observer->watch(block, 8, true);
    }
  }
  const std::uint64_t last = Launch::total(launch_.groups) - 1;
  for (std::uint64_t turn = 0; turn < groups_; ++turn) {
    for (const Address start : placed.shared) {
      Block& block = memory.block_of(start);
      Memory::reset(block, block.size, Mark::undefined());
      if (observer != nullptr && block.watched < 0) observer->watch(block, 0, true);
      if (observer != nullptr) observer->forget(block);
    }
    const std::uint64_t own = backwards ? groups_ - 1 - turn : turn;
    const std::uint64_t gaps = std::max<std::uint64_t>(groups_ - 1, 1);
    machine.run_group(last / gaps * own + last % gaps * own / gaps, backwards);
  }
  return placed;
}

bool Kernel::rehearse(bool backwards) {
  footprints_.clear();
  outputs_.clear();
  HostNumbers numbers;
  Observer observer(*program_, launch_);
  Machine machine(*program_, launch_, numbers, &observer, most_steps_);
  const Placed placed = execute(machine, numbers, &observer, backwards, false);
  if (is_sampled() && observer.shared_between_groups() != 0) {
    throw Stop(Stop::Kind::refusal,
               "--sample needs groups that are independent, but they meet at this atomic",
               observer.shared_between_groups());
  }
  sees_schedule_ = observer.sees_schedule();
  may_reorder_ = observer.may_reorder();
  for (const Address start : placed.starts) {
    const Block& block = machine.memory().block_of(start);
    footprints_.emplace_back(start != 0 && block.watched >= 0 ? observer.footprint(block) : nullptr,
                             start - block.start);
  }
  for (std::size_t position = 0; position < arguments_.size(); ++position) {
    const Argument& argument = arguments_[position];
    if (!footprints_[position].first) continue;
    Selection output{position, std::vector<std::size_t>()};
    for (std::size_t i = 0; i < argument.size() && (is_sampled() || output.elements->empty());
         ++i) {
      if (writer(position, i) != 0) output.elements->push_back(i);
    }
    const bool is_alias = std::ranges::any_of(outputs_, [&](const Selection& own) {
      return arguments_[own.argument].given == argument.given;
    });
    const bool is_declared = argument.role != Role::data && !is_sampled();
    if (is_alias || (output.elements->empty() && !is_declared)) continue;
    if (!is_sampled()) output.elements.reset();
    gather(machine, numbers, output, placed.starts[position]);
    outputs_.push_back(std::move(output));
  }
  return !observer.racing_reads().empty();
}

/// A read that races with a later write has been used by then, and nothing shows for what. In the
/// opposite order the write comes first.
void Kernel::rehearse() {
  bool has_racing_reads = rehearse(false);
  const auto is_const = [this](const Selection& own) {
    return arguments_[own.argument].parameter->is_const;
  };
  if (std::ranges::any_of(outputs_, is_const)) {
    trusts_const_ = false;
    has_racing_reads = rehearse(false);
  }
  if (has_racing_reads) rehearse(true);
}

Location Kernel::reader(std::size_t argument, std::size_t element) const {
  const auto& [print, first] = footprints_[argument];
  return !print ? 0 : print->reader(first + arguments_[argument].field(element).offset);
}

Location Kernel::writer(std::size_t argument, std::size_t element) const {
  const auto& [print, first] = footprints_[argument];
  return !print ? 0 : print->writer(first + arguments_[argument].field(element).offset);
}

void Kernel::select(std::vector<Selection> outputs, const Kernel& guide) {
  outputs_ = std::move(outputs);
  needed_.assign(guide.is_sampled() && &guide != this ? arguments_.size() : 0, {});
  for (std::size_t position = 0; position < needed_.size(); ++position) {
    const Argument& argument = arguments_[position];
    const auto same = std::ranges::find(guide.arguments_, argument.given, &Argument::given);
    if (same == guide.arguments_.end() || same->is_in_place() || argument.is_in_place() ||
        !argument.format())
      continue;
    const auto other = static_cast<std::size_t>(same - guide.arguments_.begin());
    for (std::size_t i = 0; i < argument.size(); ++i) {
      needed_[position].push_back(guide.reader(other, i) != 0 || guide.writer(other, i) != 0);
    }
  }
}

Kernel Kernel::with_low_bits() const {
  Kernel both = *this;
  const auto has_integers = [this](const Selection& own) {
    return !arguments_[own.argument].has_only_numbers();
  };
  if (std::ranges::any_of(outputs_, has_integers)) {
    for (const Selection& own : outputs_)
      both.outputs_.push_back({own.argument, own.elements, true});
  }
  return both;
}

std::optional<detail::Gathered> Kernel::gather(Machine& machine, Numbers& numbers,
                                               const Selection& output, Address start) const {
  const Argument& argument = arguments_[output.argument];
  const std::optional<Format> format = argument.format();
  detail::Gathered gathered{{argument.name(),
                             output.elements ? Shape{output.elements->size()} : argument.shape,
                             format ? narrower(*format, widest_output_) : Format::f64,
                             {},
                             {}}};
  std::vector<Band>& bands = gathered.output.typical.elements;
  const std::size_t size = gathered.output.size();
  gathered.output.bounds.reserve(size);
  for (std::size_t i = 0; i < size; ++i) {
    const auto [offset, type] = argument.field(output[i]);
    const Value x = Memory::load(machine.memory().reach(start + offset, type.size(), "reads"));
    if (x.mark.is_rough()) return std::nullopt;
    try {
      if (!x.mark.is_regular()) {
        machine.require_defined(x,
                                detail::element_text(argument.name(), argument.shape, output[i]));
      }
      if (type.format) {
        const Format stored = narrower(*type.format, widest_output_);
        numbers.gather(*type.format, stored, machine.as_number(*type.format, x), gathered);
      } else {
        const Bound own =
            gathered.output.bounds.emplace_back(integer_bound(numbers, type, x, output.is_low));
        if (std::max(-own.lo, own.hi) >= 0x1p53 && gathered.output.notes.empty()) {
          gathered.output.notes.emplace_back(
              "integers from 2^53 on are held as doubles, so a result's last bits are not checked");
        }
        if (numbers.has_bands()) bands.push_back({0, own.hi - own.lo});
        if (numbers.has_sums()) gathered.sums.emplace_back();
      }
    } catch (const Stop& stop) {
      throw Stop(stop.kind, stop.what(),
                 stop.location != 0 ? stop.location : writer(output.argument, output[i]));
    }
  }
  return gathered;
}

std::vector<detail::Gathered> Kernel::run_in(Numbers& numbers, bool backwards) const {
  for (bool may_be_rough = !needed_.empty();; may_be_rough = false) {
    // Another path may well be a little longer than the rehearsal's.
    Machine machine(*program_, launch_, numbers, nullptr,
                    most_steps_ + std::min(most_steps_, ~most_steps_));
    const Placed placed = execute(machine, numbers, nullptr, backwards, may_be_rough);
    std::vector<detail::Gathered> all;
    for (const Selection& output : outputs_) {
      auto own = gather(machine, numbers, output, placed.starts[output.argument]);
      if (own) all.push_back(std::move(*own));
    }
    if (all.size() == outputs_.size()) return all;
  }
}

}  // namespace errbound::source
