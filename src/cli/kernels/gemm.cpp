#include "cli/kernels/bf16_factors.hpp"
#include "cli/kernels/sparse_gemm.hpp"
#include "cli/kernels/tensors.hpp"
#include "operations/gemm_partials.hpp"

namespace errbound::cli {
namespace {

Outcome run_gemm(const Request& given, const Inputs& inputs) {
  const auto scalar = [&](std::string_view name, double otherwise) {
    return inputs.has(name) ? inputs.scalar(name, scalar_format(given)) : otherwise;
  };
  const double alpha = scalar("alpha", 1);
  const double beta = scalar("beta", inputs.has("c") ? 1 : 0);
  if (beta != 0) inputs.array("c");  // It must be given.
  if (is_sparse_gemm(given, inputs)) return run_sparse_gemm(given, inputs, alpha, beta);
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
  const auto kernel = [&]<Real T>(Tensor<T> left, Tensor<T> right, const Tensor<T>& c,
                                  const T& factor, const T& weight) {
    if (request.blocks) {
      left = block_scaled(left, *request.blocks);
      right = block_scaled(right, *request.blocks, right.shape().size() < 2 ? -1 : -2);
    }
    const auto sums = [&](const Summands<T>& own) {
      return detail::gemm_of(own, left, right, factor, weight, if_given(c));
    };
    return with_partials<T>(request.partials, detail::SumSize::of_product(a.shape.back(), alpha),
                            sums);
  };
  return carry_out_on_tensors(request, shape, a.shape.back(), kernel, a, b,
                              side_tensor(request, inputs, "c", shape), alpha, beta);
}

}  // namespace

BuiltIn gemm_kernel() {
  using enum Parameter::Kind;
  return {.name = "gemm",
          .summary = "the matrix product alpha a b + beta c",
          .parameters = {{"a", data, "m by k, after any batch dimensions; or a sparse matrix"},
                         {"b", data, "k by n, after any batch dimensions"},
                         {"c", side,
                          "optional, unless beta is given: m by n, or what stretches to that"},
                         {"alpha", other, "optional: 1 by default"},
                         {"beta", other, "optional: 1 by default if c is given"}},
          .run = run_gemm,
          .takes_blocks = true,
          .takes_partials = true};
}

}  // namespace errbound::cli
