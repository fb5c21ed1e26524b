#include <errbound/kernels/layernorm.hpp>

#include "cli/batch.hpp"
#include "cli/kernels/catalog.hpp"
#include "cli/kernels/variance_slips.hpp"

namespace errbound::cli {
namespace {

/// gamma or beta; empty if it is not given.
std::vector<double> per_column(const Request& request, const Inputs& inputs,
                               std::string_view name) {
  if (!inputs.has(name)) return {};
  return stretched_values(inputs, name, side_format(request, inputs.array(name)),
                          {last_extent(inputs.array("x").shape())});
}

Outcome run_layernorm(const Request& request, const Inputs& inputs) {
  const Array& x = inputs.array("x");
  const std::size_t size = last_extent(x.shape());
  const double eps = inputs.scalar("eps", scalar_format(request));
  if (!(eps >= 0)) inputs.refuse("eps must be 0 or more");
  const auto kernel = [size](auto all, auto epsilon, auto gamma, auto beta) {
    return for_each_row(all, size,
                        [&](auto row) { return kernels::layernorm(row, epsilon, gamma, beta); });
  };
  return carry_out(request, x.shape(), kernel, x.rounded_to(request.formats.storage), eps,
                   per_column(request, inputs, "gamma"), per_column(request, inputs, "beta"));
}

std::vector<std::string> layernorm_causes(const Request& request, const Inputs& inputs,
                                          const detail::Evidence& evidence) {
  return variance_slips(evidence, inputs.array("x").rounded_to(request.formats.storage),
                        per_column(request, inputs, "beta"),
                        inputs.scalar("eps", scalar_format(request)), request.formats.compute);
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
          run_layernorm,
          nullptr,
          layernorm_causes};
}

}  // namespace errbound::cli
