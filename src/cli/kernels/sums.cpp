#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

Outcome run_sum(const Request& request, const Inputs& inputs) {
  const StoredTensor x = data_tensor(request, inputs, "x");
  const int axis = axis_of(inputs, x);
  const auto kernel = [&]<Real T>(const Tensor<T>& terms) {
    return with_partials<T>(request.partials, detail::SumSize::of_sum(x.shape[axis]),
                            [&](const Summands<T>& own) { return sum(own.stored(terms), axis); });
  };
  return carry_out_on_tensors(request, detail::reduced("sum", x.shape, axis), x.shape[axis], kernel,
                              x);
}

Outcome run_scan(const Request& request, const Inputs& inputs) {
  const StoredTensor x = data_tensor(request, inputs, "x");
  const int axis = axis_of(inputs, x);
  const auto kernel = [&]<Real T>(const Tensor<T>& terms) {
    return with_partials<T>(
        request.partials, detail::SumSize::of_sum(x.shape[axis]),
        [&](const Summands<T>& own) { return cumsum(own.stored(terms), axis); });
  };
  return carry_out_on_tensors(request, inputs.array("x").shape(), 1, kernel, x);
}

}  // namespace

BuiltIn sum_kernel() {
  return {.name = "sum",
          .summary = "the sum along an axis",
          .parameters = {{"x", Parameter::Kind::data, "an array"}, axis_parameter},
          .run = run_sum,
          .takes_partials = true};
}

BuiltIn scan_kernel() {
  return {.name = "scan",
          .summary = "the inclusive prefix sums along an axis",
          .parameters = {{"x", Parameter::Kind::data, "an array"}, axis_parameter},
          .run = run_scan,
          .takes_partials = true};
}

}  // namespace errbound::cli
