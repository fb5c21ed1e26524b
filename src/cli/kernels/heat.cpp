#include <errbound/kernels/heat.hpp>

#include <fmt/core.h>

#include <errbound/verify/text.hpp>

#include "cli/kernels/steps.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {
namespace {

std::vector<kernels::Cell> cells_of(const Inputs& inputs) {
  const Array& flags = inputs.array("flags");
  std::vector<kernels::Cell> cells;
  cells.reserve(flags.size());
  for (const std::int64_t flag : flags.integers()) {
    if (flag < 0 || flag > static_cast<std::int64_t>(kernels::Cell::insulator)) {
      inputs.refuse(fmt::format("{}: {} is {}, but a flag is 0, 1 or 2", flags.origin(),
                                detail::element_text("flags", flags.shape(), cells.size()), flag));
    }
    cells.push_back(static_cast<kernels::Cell>(flag));
  }
  return cells;
}

/// Claim: a free cell's step depends on the flags only by how many neighbours it leaves out.
template <detail::RangedType T>
T any_temperature(const Tensor<T>& start, const T& alpha, const T& dt, std::size_t steps) {
  return detail::any_cell_after(detail::any_of(start), steps, [&](const auto& any) {
    std::vector<kernels::Cell> cells(9, kernels::Cell::insulator);
    cells[4] = kernels::Cell::free;
    std::vector<T> state(9, any());
    const auto centre = [&] {
      return stored(kernels::heat_step<T>(state, cells, 3, alpha, dt)[4]);
    };
    T all = centre();
    for (const std::size_t neighbour : {1, 3, 5, 7}) {
      cells[neighbour] = kernels::Cell::fixed;
      state[neighbour] = any();
      all = detail::one_of(all, centre());
    }
    return all;
  });
}

Outcome run_heat(const Request& request, const Inputs& inputs) {
  if (inputs.box("state") != nullptr) {
    return detail::find_worst_case(
        request, [](const auto&... given) { return any_temperature(given...); },
        data_tensor(request, inputs, "state"), inputs.scalar("alpha", scalar_format(request)),
        inputs.scalar("dt", scalar_format(request)), inputs.count("steps"));
  }
  const Array& start = inputs.array("state");
  const Shape& shape = start.shape();
  if (shape.size() != 2) inputs.refuse(inputs.describe("state") + ", but it must be a matrix");
  if (inputs.array("flags").shape() != shape) inputs.refuse_shapes("state", "flags");
  const std::vector<kernels::Cell> cells = cells_of(inputs);
  const auto kernel = [&](auto state, auto alpha, auto dt, std::size_t count) {
    return kernels::heat(state, cells, shape[1], alpha, dt, count);
  };
  const auto step = [&](auto state, auto alpha, auto dt) {
    return kernels::heat_step(state, cells, shape[1], alpha, dt);
  };
  const std::size_t step_count = inputs.count("steps");
  const double conductivity = inputs.scalar("alpha", scalar_format(request));
  const double time_step = inputs.scalar("dt", scalar_format(request));
  const auto sweep = [&](const detail::sweep::Job& job, const detail::sweep::Stretch& stretch) {
    return detail::sweep::heat(job, stretch, cells, shape[1], conductivity, time_step);
  };
  if (auto outcome = carry_out_sweep(request, start, step_count, true, 5, sweep)) {
    return std::move(*outcome);
  }
  const Course course{start.rounded_to(request.formats.storage), shape, step_count, true};
  const auto as_loop = [&] {
    return carry_out(request, shape, kernel, course.start, conductivity, time_step,
                     steps(course.steps));
  };
  return carry_out_steps(request, course, as_loop, step, conductivity, time_step);
}

}  // namespace

BuiltIn heat_kernel() {
  using enum Parameter::Kind;
  return {
      .name = "heat",
      .summary = "heat diffusion on a grid with fixed cells and insulators",
      .parameters = {{"state", data, "the temperatures, height by width, unless world gives them"},
                     {"flags", other, "shaped like state: 0 free, 1 fixed, 2 insulator"},
                     {"alpha", other, "the conductivity"},
                     {"world", world, "a world file, in place of state, flags and alpha"},
                     {"dt", other, "the time step"},
                     {"steps", other, "the number of steps"}},
      .run = run_heat,
      .takes_legs = true};
}

}  // namespace errbound::cli
