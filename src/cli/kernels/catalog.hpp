#pragma once

#include <functional>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <errbound/analysis/solve.hpp>
#include <errbound/verify/evidence.hpp>

#include "cli/inputs.hpp"
#include "cli/request.hpp"

namespace errbound::cli {

class OwnKernel;

/// An optional parameter that tightens the bound, if the kernel meets the condition.
struct Tightening {
  std::string_view parameter;
  std::string_view value;
  std::string_view condition;
};

inline constexpr Tightening two_passes{"online", "0", "the kernel finds the maximum first"};
inline constexpr Tightening plain_passes{"online", "0", "the kernel makes two plain passes"};
inline constexpr Tightening shifted{"shift", "1", "the softmax first subtracts the row's maximum"};

/// A kernel that the command line knows.
struct BuiltIn {
  std::string_view name;
  std::string_view summary;
  std::vector<Parameter> parameters;
  /// The last one takes a lone result that names none.
  std::vector<std::string_view> outputs{"result"};
  std::function<Outcome(const Request&, const Inputs&)> run;
  /// Set if a user declared it.
  const OwnKernel* own = nullptr;
  /// Optional: the mistakes of this kernel alone that fit a wrong result. The request's goal is
  /// the quickest way to references.
  std::vector<std::string> (*own_causes)(const Request&, const Inputs&,
                                         const detail::Evidence&) = nullptr;
  /// Whether `run` heeds the request's leg.
  bool takes_legs = false;
  std::optional<Tightening> tighter{};
  // Whether `run` heeds these of the request.
  bool takes_blocks = false;
  bool takes_partials = false;
  /// Set if a result is judged by its residual. It then has no tolerance, and `run` says so.
  detail::Residual (*residual)(const Request&, const Inputs&, const Array& result) = nullptr;
};

BuiltIn dot_kernel();
BuiltIn stream_kernel();
BuiltIn heat_kernel();
BuiltIn gradient_kernel();
BuiltIn train_kernel();
BuiltIn sum_kernel();
BuiltIn scan_kernel();
BuiltIn gemm_kernel();
BuiltIn conv_kernel();
BuiltIn fft_kernel();
BuiltIn solve_kernel();
BuiltIn stencil_kernel();
BuiltIn softmax_kernel();
BuiltIn layernorm_kernel();
BuiltIn rmsnorm_kernel();
BuiltIn attention_kernel();

const std::vector<BuiltIn>& built_in_kernels();

/// Sets the kernels of this program, which `catalog` and `find_kernel` give. It keeps no copy.
void use_kernels(std::span<const BuiltIn> all);
std::span<const BuiltIn> catalog();
const BuiltIn& find_kernel(std::string_view name);

/// Gives one output its extents, in the tolerance and in every run.
void reshape(Outcome& outcome, std::size_t output, const Shape& shape);

/// It refers to its arguments.
detail::Subject subject_of(const BuiltIn& kernel, const Request& request, const Inputs& inputs);

/// Runs a kernel for the request's goal. `shape` is that of the first output.
template <class Kernel, class... Args>
Outcome carry_out(const Request& request, const Shape& shape, const Kernel& kernel,
                  const Args&... args) {
  if (request.check_shape) request.check_shape(shape);
  Outcome outcome = detail::reach_goal<false>(request, kernel, args...);
  reshape(outcome, 0, shape);
  return outcome;
}

}  // namespace errbound::cli
