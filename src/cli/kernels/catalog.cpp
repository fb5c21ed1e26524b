#include "cli/kernels/catalog.hpp"

#include "arithmetic/by_name.hpp"

namespace errbound::cli {

const std::vector<BuiltIn>& catalog() {
  static const std::vector<BuiltIn> all{dot_kernel(),       stream_kernel(),   heat_kernel(),
                                        gradient_kernel(),  sum_kernel(),      scan_kernel(),
                                        gemm_kernel(),      stencil_kernel(),  softmax_kernel(),
                                        layernorm_kernel(), attention_kernel()};
  return all;
}

const BuiltIn& find_kernel(std::string_view name) {
  const auto name_of = [](const BuiltIn& kernel) { return kernel.name; };
  return detail::by_name(catalog(), name_of, name, "kernel");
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
  return {request.arithmetic, request.formats, analyze, replay};
}

}  // namespace errbound::cli
