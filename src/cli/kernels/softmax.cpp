#include <errbound/kernels/softmax.hpp>

#include "cli/batch.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

Outcome run_softmax(const Request& request, const Inputs& inputs) {
  using kernels::Passes;
  const Array& x = inputs.array("x");
  const Passes passes = inputs.flag("online", true) ? Passes::two_or_online : Passes::two;
  const auto kernel = [&]<Real T>(std::span<const T> all) {
    return for_each_row(all, last_extent(x.shape()),
                        [&](std::span<const T> row) { return kernels::softmax(row, passes); });
  };
  Outcome outcome = carry_out(request, x.shape(), kernel, x.rounded_to(request.formats.storage));
  if (!inputs.has("online")) {
    outcome.tolerance.advice.emplace_back(
        "if the kernel finds the maximum first, declare online=0");
  }
  return outcome;
}

}  // namespace

BuiltIn softmax_kernel() {
  using enum Parameter::Kind;
  return {"softmax",
          "the softmax along the last axis, two-pass or online",
          {{"x", data, "an array; -inf masks an element"},
           {"online", other, "optional: 0 if the kernel finds the maximum first"}},
          {"result"},
          run_softmax};
}

}  // namespace errbound::cli
