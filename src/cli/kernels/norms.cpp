#include "cli/kernels/slips.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

template <bool SubtractsMean>
Outcome run_norm(const Request& request, const Inputs& inputs) {
  const StoredTensor x = data_tensor(request, inputs, "x");
  const int axis = axis_of(inputs, x);
  const double eps = inputs.scalar("eps", scalar_format(request));
  if (!(eps >= 0)) inputs.refuse("eps must be 0 or more");
  const auto kernel = [&]<Real T>(const Tensor<T>& all, const T& epsilon, auto gamma, auto beta) {
    const Norm<T> norm{if_given(gamma), if_given(beta), axis, passes_of(inputs)};
    return SubtractsMean ? layer_norm(all, epsilon, norm) : rms_norm(all, epsilon, norm);
  };
  return carry_out_on_tensors(request, inputs.array("x").shape(), terms_per_exponential, kernel, x,
                              eps, side_tensor(request, inputs, "gamma", {x.shape[axis]}),
                              side_tensor(request, inputs, "beta", {x.shape[axis]}));
}

template <bool SubtractsMean>
BuiltIn norm_kernel(std::string_view name, std::string_view summary) {
  using enum Parameter::Kind;
  BuiltIn kernel{
      .name = name,
      .summary = summary,
      .parameters = {{"x", data, "an array"},
                     {"eps", other, "added under the square root"},
                     {"gamma", side, "optional: a factor for each place along the axis"},
                     axis_parameter,
                     {"online", other, "optional: 0 if the kernel makes two plain passes"}},
      .run = run_norm<SubtractsMean>,
      .own_causes =
          [](const Request& request, const Inputs& inputs, const detail::Evidence& evidence) {
            return variance_slips(request, inputs, evidence, SubtractsMean);
          },
      .tighter = plain_passes};
  const Parameter beta{"beta", side, "optional: an addend for each place along the axis"};
  if (SubtractsMean) kernel.parameters.insert(kernel.parameters.begin() + 3, beta);
  return kernel;
}

}  // namespace

BuiltIn layernorm_kernel() {
  return norm_kernel<true>("layernorm", "layer normalisation along an axis, two-pass or Welford's");
}

BuiltIn rmsnorm_kernel() {
  return norm_kernel<false>("rmsnorm", "x over the root of its mean square along an axis");
}

}  // namespace errbound::cli
