#include <errbound/kernels/layernorm.hpp>

#include "cli/batch.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

Outcome run_layernorm(const Request& request, const Inputs& inputs) {
  const Array& x = inputs.array("x");
  const std::size_t size = last_extent(x.shape());
  const auto optional = [&](std::string_view name) {
    if (!inputs.has(name)) return std::vector<double>();
    return stretched_values(inputs, name, side_format(request, inputs.array(name)), {size});
  };
  const double eps = inputs.scalar("eps", scalar_format(request));
  if (!(eps >= 0)) inputs.refuse("eps must be 0 or more");
  const auto kernel = [size](auto all, auto epsilon, auto gamma, auto beta) {
    return for_each_row(all, size,
                        [&](auto row) { return kernels::layernorm(row, epsilon, gamma, beta); });
  };
  return carry_out(request, x.shape(), kernel, x.rounded_to(request.formats.storage), eps,
                   optional("gamma"), optional("beta"));
}

}  // namespace

BuiltIn layernorm_kernel() {
  using enum Parameter::Kind;
  return {"layernorm",
          "two-pass layer normalisation along the last axis",
          {{"x", data, "an array"},
           {"eps", other, "added to the variance"},
           {"gamma", side, "optional: a factor for each column"},
           {"beta", side, "optional: an addend for each column"}},
          {"result"},
          run_layernorm};
}

}  // namespace errbound::cli
