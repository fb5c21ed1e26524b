// Heat diffusion in OpenCL, SIMD and CUDA, against the template in errbound/kernels/heat.hpp.
// The planted bug reads back the wrong one of two swapped buffers.

#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/io/heat_world.hpp>
#include <errbound/kernels/heat.hpp>

#include "common/example.hpp"
#include "common/npy.hpp"
#include "common/uniform.hpp"
#include "heat/opencl.hpp"
#include "heat/simd.hpp"

namespace examples::heat {
namespace {

World course_world(const std::filesystem::path& file) {
  const errbound::HeatWorld read = errbound::read_heat_world(file);
  const std::vector<std::int64_t> flags = read.flags.integers();
  const std::vector<double> state = read.state.rounded_to(errbound::Format::f32);
  return {.height = read.state.shape()[0],
          .width = read.state.shape()[1],
          .flags = {flags.begin(), flags.end()},
          .state = {state.begin(), state.end()},
          .alpha = static_cast<float>(read.alpha.rounded_to(errbound::Format::f32)[0]),
          .dt = 0.125f,
          .steps = 100};
}

/// Random temperatures inside a fixed border, with scattered fixed cells and insulators.
World random_world(std::size_t height, std::size_t width) {
  std::vector<std::uint8_t> flags(height * width, fixed_cell);
  const std::vector<float> lots = uniform(flags.size(), 3);
  for (std::size_t row = 1; row + 1 < height; ++row) {
    for (std::size_t i = row * width + 1; i + 1 < (row + 1) * width; ++i) {
      if (lots[i] > 0.02f) flags[i] = lots[i] > 0.9f ? insulator : free_cell;
    }
  }
  return {height, width, flags, uniform(flags.size(), 4), 0.3f, 0.1f, 50};
}

errbound::Tolerance analyze(const errbound::Profile& profile, const World& world) {
  std::vector<errbound::kernels::Cell> cells;
  for (const std::uint8_t flag : world.flags) cells.push_back(errbound::kernels::Cell{flag});
  const auto reference = [&](auto state, auto alpha, auto dt) {
    return errbound::kernels::heat(state, cells, world.width, alpha, dt, world.steps);
  };
  errbound::Tolerance tolerance =
      errbound::analyze<float>(profile, reference, world.state, world.alpha, world.dt);
  tolerance.outputs[0].shape = {world.height, world.width};  // Reports then name row and column.
  return tolerance;
}

void verify(Context& context, const std::string& name, const World& world) {
  Reporter& reporter = context.reporter;
  reporter.begin("heat, " + name + " world of " + std::to_string(world.height) + "x" +
                 std::to_string(world.width) + " cells, " + std::to_string(world.steps) + " steps");

  // This comes first: the reference refuses a world on which the kernels would leave the grid.
  const errbound::Tolerance on_device = analyze(errbound::profile("opencl"), world);
  const Buffers buffers = opencl(context.opencl, world);
  reporter.expect_pass("OpenCL", check(on_device, buffers.current));

  const SimdResult vectors = simd(world);
  reporter.expect_pass("SIMD " + std::string(vectors.target),
                       check(analyze(errbound::profile("simd"), world), vectors.state));

  const CudaJob job{"heat",
                    name,
                    {{"state", npy::encode(world.state, {world.height, world.width})},
                     {"flags", npy::encode(world.flags, {world.height, world.width})},
                     {"alpha", npy::encode(world.alpha)},
                     {"dt", npy::encode(world.dt)},
                     {"steps", npy::encode(static_cast<std::int32_t>(world.steps))}}};
  context.cuda.verify(reporter, job,
                      [&](const errbound::Profile& cuda) { return analyze(cuda, world); });

  reporter.expect_fail("OpenCL, planted bug: a stale buffer", check(on_device, buffers.stale));
}

}  // namespace
}  // namespace examples::heat

void examples::run_heat(Context& context) {
  heat::verify(context, "course", heat::course_world(context.data / "heat-world.txt"));
  heat::verify(context, "random", heat::random_world(97, 131));
}
