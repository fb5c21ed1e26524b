#include <errbound/kernels/stencil.hpp>

#include "cli/kernels/steps.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

kernels::Extents last_extents(const Shape& shape, std::size_t count) {
  kernels::Extents extents{1, 1, 1};
  for (std::size_t i = 1; i <= count; ++i) extents[extents.size() - i] = shape[shape.size() - i];
  return extents;
}

Outcome run_stencil(const Request& request, const Inputs& inputs) {
  const Array& x = inputs.array("x");
  const Array& weights = inputs.array("weights");
  const std::size_t dimensions = weights.shape().size();
  if (dimensions > 3) inputs.refuse(inputs.describe("weights") + ", more than 3 dimensions");
  const auto refuse_both = [&](const std::string& cause) {
    inputs.refuse(inputs.describe("x") + " and " + inputs.describe("weights") + ": " + cause);
  };
  if (dimensions > x.shape().size()) refuse_both("the weights have more dimensions");
  const kernels::Extents grid = last_extents(x.shape(), dimensions);
  const kernels::Extents window = last_extents(weights.shape(), dimensions);
  for (std::size_t axis = 0; axis < grid.size(); ++axis) {
    if (window[axis] % 2 == 0) refuse_both("each extent of the weights must be odd");
    if (window[axis] > grid[axis]) refuse_both("the weights are larger than the grid");
  }
  if (request.goal == Goal::worst_case) {
    return detail::find_worst_case(
        request,
        [](auto all, auto factors, std::size_t count) { return stencil(all, factors, count); },
        data_tensor(request, inputs, "x"), data_tensor(request, inputs, "weights"),
        inputs.count("steps"));
  }
  const auto kernel = [&]<Real T>(std::span<const T> all, auto factors, std::size_t count) {
    return stencil(Tensor<T>(all, x.shape()), Tensor<T>(factors, weights.shape()), count)
        .elements();
  };
  const Format format = request.formats.storage;
  const std::size_t step_count = inputs.count("steps");
  const std::vector<double> stored_weights = weights.rounded_to(format);
  const auto sweep = [&](const detail::sweep::Job& job, const detail::sweep::Stretch& stretch) {
    return detail::sweep::stencil(job, stretch, grid, stored_weights, window);
  };
  if (auto outcome = carry_out_sweep(request, x, step_count, false, weights.size(), sweep)) {
    return std::move(*outcome);
  }
  const Course course{x.rounded_to(format), x.shape(), step_count};
  const auto as_loop = [&] {
    return carry_out(request, x.shape(), kernel, course.start, stored_weights, steps(course.steps));
  };
  return carry_out_steps(request, course, as_loop, kernel, stored_weights, std::size_t{1});
}

}  // namespace

BuiltIn stencil_kernel() {
  using enum Parameter::Kind;
  return {
      .name = "stencil",
      .summary = "repeated weighted sums over a window; border cells keep their value",
      .parameters = {{"x", data, "the grid, or a batch of grids"},
                     {"weights", data, "1 to 3 dimensions of odd extents, centred and not flipped"},
                     {"steps", other, "the number of steps"}},
      .run = run_stencil,
      .takes_legs = true};
}

}  // namespace errbound::cli
