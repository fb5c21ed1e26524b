#pragma once

#include <string_view>
#include <vector>

#include <errbound/analysis/runs.hpp>

#include "cli/inputs.hpp"
#include "cli/request.hpp"

namespace errbound::cli {

/// A kernel that the command line knows.
struct BuiltIn {
  std::string_view name;
  std::string_view summary;
  std::vector<Parameter> parameters;
  /// The last one takes a lone result that names none.
  std::vector<std::string_view> outputs;
  Runs (*run)(const Request&, const Inputs&);
};

BuiltIn dot_kernel();
BuiltIn stream_kernel();
BuiltIn heat_kernel();
BuiltIn gradient_kernel();
BuiltIn sum_kernel();
BuiltIn scan_kernel();
BuiltIn gemm_kernel();
BuiltIn stencil_kernel();
BuiltIn softmax_kernel();
BuiltIn layernorm_kernel();
BuiltIn attention_kernel();

const std::vector<BuiltIn>& catalog();
const BuiltIn& find_kernel(std::string_view name);

/// Gives one output its extents, in the tolerance and in every run.
void reshape(Runs& runs, std::size_t output, const Shape& shape);

/// The tolerance and, if they are requested, the runs. `shape` is that of the first output. The
/// formats are run-time data, so that a kernel compiles once for each number type.
template <class Kernel, class... Args>
Runs carry_out(const Request& request, const Shape& shape, const Kernel& kernel,
               const Args&... args) {
  if (request.check_shape) request.check_shape(shape);
  const auto with = [&]<BoundEngine E>(E) -> Runs {
    using detail::Declared;
    if (request.goal == Goal::all_runs) {
      return detail::runs_in<Declared, E>(request.arithmetic, request.formats, kernel, args...);
    }
    return {detail::analyze_in<Declared, E>(request.arithmetic, request.formats, kernel, args...),
            {}};
  };
  Runs runs = request.engine == EngineChoice::fast ? with(Fast{}) : with(Precise{});
  reshape(runs, 0, shape);
  return runs;
}

}  // namespace errbound::cli
