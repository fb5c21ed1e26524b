#pragma once

// Runs a program once, in one number type. Work-items take turns: each runs until it must wait.

#include <map>
#include <span>
#include <vector>

#include "source/machine/flow.hpp"
#include "source/machine/memory.hpp"
#include "source/machine/numbers.hpp"
#include "source/machine/observer.hpp"

namespace errbound::source {

/// Everything here throws Stop.
class Machine {
 public:
  /// The observer may be null.
  Machine(const Program& program, const Launch& launch, Numbers& numbers, Observer* observer,
          std::uint64_t most_steps);

  Memory& memory() { return memory_; }

  /// `backwards` reverses the turns of the work-items.
  void run_group(std::uint64_t number, bool backwards);

  /// As a number or plain bits. A choice becomes the hull of its sides.
  Value as_number(Format format, Value x);
  /// Throws unless it is defined. `use` says what depends on it.
  void require_defined(const Value& x, const std::string& use) const;

 private:
  struct Frame {
    const Function* function;
    const Instruction* next;
    std::size_t base;    ///< Of its slots.
    std::size_t locals;  ///< Its thread's blocks before its own.
  };

  /// What a compare-and-swap needs to know of how its operand came about.
  struct History {
    Address address = 0;  ///< Of the latest read of a buffer or of shared memory.
    Value read{};
    std::uint64_t numbers_then = 0;
    Binary operation = Binary::add;  ///< The latest.
    Value result{};
    Value a{};
    Value b{};
  };

  struct Thread {
    enum class State : std::uint8_t { ready, at_barrier, in_warp, done };

    std::vector<Value> slots;
    std::vector<Frame> frames;
    std::vector<Address> locals;
    State state = State::done;
    History history;

    const Instruction& current() const { return frames.back().next[-1]; }
    Value& at(Slot slot) { return slots[frames.back().base + slot]; }
    Location location() const;
  };

  /// Where one side of a branch ended.
  struct Side {
    std::vector<Value> slots;
    Memory::Changes bytes;
  };
  /// The sides cannot be joined.
  struct Apart {};

  // In machine.cpp.
  void start(Thread& thread, std::size_t function);
  void call(std::size_t function, std::span<const Slot> arguments);
  void give(const Instruction& instruction);
  void free_locals(std::size_t kept);
  void resume(std::uint32_t thread);
  void run_thread();
  void step();
  Value evaluate(const Instruction& instruction, const Value& a, const Value& b, const Value& c);
  Value on_numbers(const Instruction& instruction, const Value& a, const Value& b, const Value& c);
  void perform(const Instruction& instruction, const Value& a, const Value& b, const Value& c);
  void manage_memory(const Instruction& instruction, const Value& a, const Value& b,
                     const Value& c);
  std::uint64_t bits_for(const Value& x, const char* use);
  Value load(const Instruction& instruction, Address address);
  void store(const Instruction& instruction, Address address, const Value& x);
  /// Returns the parts of a read that race.
  std::vector<Reach> observe(const Reach& reach, AccessKind kind, std::int64_t alignment,
                             const WrittenBytes& written = {});
  Location location() const;
  [[noreturn]] void refuse_work() const;

  // In atomics.cpp.
  Value update(const Instruction& instruction, Address address, const Value& operand,
               const Value& expected);
  Value updated(const Instruction& instruction, const Value& old, const Value& operand);
  Value swapped_in(Address address, const Value& read, const Value& operand);

  // In branches.cpp.
  void split(Doubt& doubt);
  void join_sides(Doubt& doubt);
  Side follow(Doubt& doubt, bool outcome, std::size_t end);
  Value joined(Doubt& doubt, Value if_true, Value if_false);
  void join_memory(Doubt& doubt, const Memory::Changes& if_true, const Memory::Changes& if_false);
  void require_one_side() const;
  Flow& flow();

  // In groups.cpp.
  bool release_warp(std::uint32_t first, std::uint32_t lanes, bool is_stuck);
  void exchange(std::uint32_t first, std::uint32_t lanes);
  bool release_barrier();

  const Program& program_;
  const Launch& launch_;
  Numbers& numbers_;
  HostNumbers host_;
  Observer* observer_;
  Memory memory_;
  std::vector<std::vector<Value>> first_slots_;  ///< Of each function, with its constants.
  std::vector<Thread> threads_;
  Thread* thread_ = nullptr;
  std::uint64_t group_ = 0;
  std::uint64_t most_steps_;
  std::uint64_t steps_ = 0;
  bool keeps_history_ = false;  ///< Only an atomic swap needs a thread's History.

  std::map<const Function*, Flow> flows_;
  int open_sides_ = 0;
  std::size_t frames_of_side_ = 0;  ///< Of the thread, where the innermost side began.
  std::uint64_t last_step_of_sides_ = 0;
};

}  // namespace errbound::source
