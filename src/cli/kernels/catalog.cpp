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

void reshape(Runs& runs, std::size_t output, const Shape& shape) {
  runs.tolerance.outputs.at(output).shape = shape;
  for (Run& run : runs.runs) run.outputs.at(output).shape = shape;
}

}  // namespace errbound::cli
