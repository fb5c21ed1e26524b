#pragma once

// A function with its arguments and its launch, as something that runs in each number type.

#include <errbound/command_line/routines.hpp>

#include "source/argument.hpp"
#include "source/machine/numbers.hpp"
#include "source/machine/observer.hpp"
#include "source/machine/stop.hpp"

namespace errbound::source {

class Machine;

/// An argument that is an output, or some of its elements.
struct Selection {
  std::size_t argument;
  std::optional<std::vector<std::size_t>> elements{};
  bool is_low = false;  ///< It gives each integer modulo 2^32, which a double holds.

  std::size_t operator[](std::size_t i) const { return elements ? (*elements)[i] : i; }
};

/// A run throws Stop where the code is at fault or is refused.
class Kernel {
 public:
  Kernel(const Program& program, const Launch& launch, std::vector<Argument> arguments,
         std::uint64_t most_steps);

  const Program& program() const { return *program_; }
  const Launch& launch() const { return launch_; }
  const std::vector<Argument>& arguments() const { return arguments_; }
  void replace(std::vector<Argument> arguments) { arguments_ = std::move(arguments); }

  /// Only so many groups run, evenly spread from the first to the last.
  void sample(std::uint64_t groups);
  bool is_sampled() const { return groups_ < Launch::total(launch_.groups); }
  std::uint64_t groups() const { return groups_; }

  /// Runs it in the host's arithmetic, which is an allowed execution, and looks for races. That
  /// finds the outputs, and must come first.
  void rehearse();
  /// Whether the work-items can tell by atomics in which order they ran.
  bool sees_schedule() const { return sees_schedule_; }
  /// Whether that order may be the order of plain additions.
  bool may_reorder() const { return may_reorder_; }
  /// The lines that first read and last wrote an element; 0 for none.
  Location reader(std::size_t argument, std::size_t element) const;
  Location writer(std::size_t argument, std::size_t element) const;

  const std::vector<Selection>& outputs() const { return outputs_; }
  /// Narrows the outputs to these. If `guide` is sampled, the elements that it never touches are
  /// rough: what depends on them is computed in the host's floats, unless it reaches an output.
  void select(std::vector<Selection> outputs, const Kernel& guide);

  /// If any output has integers, a copy in which all outputs follow once more, with `is_low`.
  Kernel with_low_bits() const;

  /// As a plain function is read: wider formats count as these.
  void narrow_to(Format operations, Format outputs);
  Format widest_operation() const { return widest_operation_; }

  detail::Outcome run(const detail::Job& job) const;
  /// Its bounds enclose the real-number result, for whatever the literals stand for.
  Tolerance in_reals(bool is_precise, bool backwards = false) const;
  /// With the typical bands alone, and the profile's limits for all functions.
  std::vector<detail::Gathered> simulate(const Arithmetic& arithmetic) const;
  std::vector<detail::Gathered> run_in(Numbers& numbers, bool backwards = false) const;

 private:
  struct Placed {
    std::vector<Address> starts;  ///< Of each argument's elements.
    std::vector<Address> shared;
  };
  struct Runner;

  /// Returns whether any read races.
  bool rehearse(bool backwards);
  Placed execute(Machine& machine, Numbers& numbers, Observer* observer, bool backwards,
                 bool may_be_rough) const;
  Address place(Machine& machine, Numbers& numbers, std::size_t position, Placed& placed) const;
  /// Nothing if an element is rough.
  std::optional<detail::Gathered> gather(Machine& machine, Numbers& numbers,
                                         const Selection& output, Address start) const;
  detail::Evaluation evaluate(NumberKind kind, const Reading& reading) const;
  WorstCase worst_case(const detail::Job& job, const Reading& reading) const;
  Tolerance prove(const detail::Job& job, const Reading& reading) const;

  const Program* program_;
  Launch launch_;
  std::vector<Argument> arguments_;
  std::uint64_t most_steps_;
  std::uint64_t groups_;
  Format widest_operation_ = Format::f64;
  Format widest_output_ = Format::f64;

  std::vector<Selection> outputs_;
  /// Of each argument, with the offset of its first element. Some are null.
  std::vector<std::pair<std::shared_ptr<const Footprint>, std::size_t>> footprints_;
  std::vector<std::vector<bool>> needed_;  ///< Of each argument's elements. Empty for all.
  bool trusts_const_ = true;  ///< Such a buffer is not searched for races, until it is written.
  bool sees_schedule_ = false;
  bool may_reorder_ = false;
};

/// Does some work on a kernel, and turns a Stop into an Error that names its line.
template <std::invocable Work>
auto as_errors(const Kernel& kernel, const Work& work) {
  try {
    return work();
  } catch (const Stop& stop) {
    throw Error(kernel.program().describe(stop.location) + ": " + stop.what());
  }
}

}  // namespace errbound::source
