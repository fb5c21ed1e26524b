#include <errbound/kernels/gemm.hpp>

#include "cli/kernels/bf16_factors.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

Outcome run_gemm(const Request& given, const Inputs& inputs) {
  const Request request = for_factors(given, inputs.array("a"), inputs.array("b"));
  const StoredTensor a = data_tensor(request, inputs, "a");
  const StoredTensor b = data_tensor(request, inputs, "b");
  Shape shape;
  try {
    shape = detail::multiplication(a.shape, b.shape).shape;
  } catch (const Error&) {
    inputs.refuse(inputs.describe("a") + " and " + inputs.describe("b") +
                  ", which do not multiply");
  }
  const auto scalar = [&](std::string_view name, double otherwise) {
    return inputs.has(name) ? inputs.scalar(name, scalar_format(request)) : otherwise;
  };
  const double beta = scalar("beta", inputs.has("c") ? 1 : 0);
  if (beta != 0) inputs.array("c");  // It must be given.
  const auto kernel = [](auto left, auto right, auto c, const auto& alpha, const auto& weight) {
    return kernels::gemm(left, right, alpha, weight, if_given(c));
  };
  return carry_out_on_tensors(request, shape, a.shape.back(), kernel, a, b,
                              side_tensor(request, inputs, "c", shape), scalar("alpha", 1), beta);
}

}  // namespace

BuiltIn gemm_kernel() {
  using enum Parameter::Kind;
  return {.name = "gemm",
          .summary = "the matrix product alpha a b + beta c",
          .parameters = {{"a", data, "m by k, after any batch dimensions"},
                         {"b", data, "k by n, after any batch dimensions"},
                         {"c", side,
                          "optional, unless beta is given: m by n, or what stretches to that"},
                         {"alpha", other, "optional: 1 by default"},
                         {"beta", other, "optional: 1 by default if c is given"}},
          .run = run_gemm,
          .range_form = RangeForm::dot};
}

}  // namespace errbound::cli
