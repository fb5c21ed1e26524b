// A dot product in OpenCL, SIMD and CUDA. The planted bug loses one work-group's sum.

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/stream.hpp>

#include "common/example.hpp"
#include "common/npy.hpp"
#include "common/uniform.hpp"
#include "dot/opencl.hpp"
#include "dot/reference.hpp"
#include "dot/simd.hpp"

namespace examples::dot {
namespace {

using errbound::Order;
using errbound::profile;

float total(std::span<const float> sums) { return std::accumulate(sums.begin(), sums.end(), 0.0f); }

/// The planted bug.
float total_of_all_but_one(std::span<const float> sums) { return total(sums.subspan(1)); }

void random_vectors(Context& context) {
  Reporter& reporter = context.reporter;
  const std::size_t size = 100'003;
  const std::vector<float> a = uniform(size, 1);
  const std::vector<float> b = uniform(size, 2);
  reporter.begin("dot, " + std::to_string(size) + " random elements");

  const GroupSums groups = opencl(context.opencl, a, b);
  const SimdResult vectors = simd(a, b);

  // With nothing declared, one tolerance serves every platform and every order.
  const errbound::Tolerance anywhere = errbound::analyze<float>(
      profile("portable"), [](auto x, auto y) { return plain(x, y); }, a, b);
  reporter.expect_pass("OpenCL, plain loop, any order", check(anywhere, total(groups.sums)));
  reporter.expect_pass("SIMD, plain loop, any order", check(anywhere, vectors.value));

  const auto analyze = [&](const errbound::Arithmetic& arithmetic) {
    return errbound::analyze<float>(
        arithmetic, [](auto x, auto y) { return ordered(x, y); }, a, b);
  };
  const errbound::Tolerance on_device = analyze({profile("opencl"), groups.order});
  reporter.expect_pass("OpenCL, " + to_string(groups.order), check(on_device, total(groups.sums)));

  const Order lanes = Order::lanes(vectors.accumulators);
  reporter.expect_pass("SIMD " + std::string(vectors.target) + ", " + to_string(lanes),
                       check(analyze({profile("simd"), lanes}), vectors.value));

  const std::int32_t blocks = 64;
  const std::int32_t width = 256;
  const CudaJob job{"dot",
                    "random",
                    {{"a", npy::encode(a)},
                     {"b", npy::encode(b)},
                     {"blocks", npy::encode(blocks)},
                     {"width", npy::encode(width)}}};
  context.cuda.verify(reporter, job, [&](const errbound::Profile& cuda) {
    return analyze({cuda, Order::grid(blocks, width)});
  });

  reporter.expect_fail("OpenCL, planted bug: a lost group",
                       check(on_device, total_of_all_but_one(groups.sums)));
}

/// BabelStream once took a right dot product for a wrong one, with a relative tolerance of 1e-8.
void babelstream(Context& context) {
  constexpr std::size_t size = std::size_t{1} << 25;
  constexpr std::size_t iterations = 100;
  constexpr float start_a = 0.1f;
  constexpr float start_b = 0.2f;
  constexpr float scale = 0.4f;
  constexpr float false_alarm = 39.7910385131836f;  // From the bug report, on 64 groups of 1024.
  Reporter& reporter = context.reporter;
  reporter.begin("dot, BabelStream's " + std::to_string(size) + " elements");

  const auto analyze = [&](Order order) {
    const auto benchmark = [&]<errbound::Real T>(T a, T b, T s) {
      T c = 0;
      T product = 0;
      errbound::kernels::stream(&a, &b, &c, &product, s, size, iterations);
      return product;
    };
    return errbound::analyze<float>({profile("opencl"), order}, benchmark, start_a, start_b, scale);
  };
  reporter.expect_pass("the reported false alarm, grid=64x1024",
                       check(analyze(Order::grid(64, 1024)), false_alarm));

  // An array's elements stay alike, so the host iterates on one; the device does the dot product.
  float a = start_a;
  float b = start_b;
  float c = 0;
  float unused = 0;
  errbound::kernels::stream(&a, &b, &c, &unused, scale, 1, iterations);
  const GroupSums groups = opencl(context.opencl, std::vector(size, a), std::vector(size, b));
  const errbound::Tolerance tolerance = analyze(groups.order);
  reporter.expect_pass("OpenCL, " + to_string(groups.order), check(tolerance, total(groups.sums)));
  reporter.expect_fail("OpenCL, planted bug: a lost group",
                       check(tolerance, total_of_all_but_one(groups.sums)));
}

}  // namespace
}  // namespace examples::dot

void examples::run_dot(Context& context) {
  dot::random_vectors(context);
  dot::babelstream(context);
}
