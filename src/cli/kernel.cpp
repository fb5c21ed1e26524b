// What the subcommands need of any kernel, built in or not.

#include "arithmetic/by_name.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

std::span<const BuiltIn> kernels_in_use;

}  // namespace

void use_kernels(std::span<const BuiltIn> all) { kernels_in_use = all; }

std::span<const BuiltIn> catalog() { return kernels_in_use; }

const BuiltIn& find_kernel(std::string_view name) {
  return detail::by_name(catalog(), std::mem_fn(&BuiltIn::name), name, "kernel");
}

void reshape(Outcome& outcome, std::size_t output, const Shape& shape) {
  if (!outcome.tolerance.outputs.empty()) outcome.tolerance.outputs.at(output).shape = shape;
  for (Run& run : outcome.runs) run.outputs.at(output).shape = shape;
}

detail::Subject subject_of(const BuiltIn& kernel, const Request& request, const Inputs& inputs) {
  const auto analyze = [&](const Arithmetic& arithmetic) {
    Request other = request;
    other.arithmetic = arithmetic;
    other.need.reset();
    return kernel.run(other, inputs).tolerance;
  };
  const auto replay = [&](const detail::Fault& fault) {
    Request faulty = request;
    faulty.goal = Goal::replay;
    faulty.fault = fault;
    return kernel.run(faulty, inputs).replay;
  };
  return {request.arithmetic, request.formats, analyze, replay, request.all_replays};
}

}  // namespace errbound::cli
