#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

Outcome run_softmax(const Request& request, const Inputs& inputs) {
  const StoredTensor x = data_tensor(request, inputs, "x");
  const int axis = axis_of(inputs, x);
  if (inputs.has("mask") && !inputs.array("mask").is_boolean()) {
    inputs.refuse(inputs.array("mask").origin() + " must be an array of bool, to be a mask");
  }
  const auto kernel = [&](const auto& all, const auto& mask) {
    return softmax(mask.size() == 0 ? all : where(mask, all, -__builtin_huge_val()), axis,
                   passes_of(inputs));
  };
  return carry_out_on_tensors(request, inputs.array("x").shape(), terms_per_exponential, kernel, x,
                              side_tensor(request, inputs, "mask", x.shape));
}

}  // namespace

BuiltIn softmax_kernel() {
  using enum Parameter::Kind;
  return {.name = "softmax",
          .summary = "the softmax along an axis, two-pass or online",
          .parameters = {{"x", data, "an array; -inf masks an element"},
                         axis_parameter,
                         {"mask", side, "optional: an array of bool, false where x is masked"},
                         {"online", other, "optional: 0 if the kernel finds the maximum first"}},
          .run = run_softmax,
          .tighter = two_passes};
}

}  // namespace errbound::cli
