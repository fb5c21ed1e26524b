// The gradient of softmax regression on Fisher's iris data in OpenCL, SIMD and CUDA, against the
// template in errbound/kernels/gradient.hpp. The planted bug loses the tail of the samples.
// training.hpp bounds a thousand steps on these gradients, and convergence.hpp shows why another
// trainer's weights can differ although they agree.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <string>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/io/array.hpp>
#include <errbound/kernels/gradient.hpp>

#include "common/example.hpp"
#include "common/npy.hpp"
#include "common/uniform.hpp"
#include "gradient/convergence.hpp"
#include "gradient/opencl.hpp"
#include "gradient/simd.hpp"
#include "gradient/training.hpp"

namespace examples::gradient {
namespace {

/// The iris data, at random weights in [-0.5, 0.5).
Problem iris(const std::filesystem::path& data) {
  const errbound::Array table = errbound::read_array(data / "iris-x.csv");
  const std::vector<double> x = table.rounded_to(errbound::Format::f32);
  const std::vector<std::int64_t> y = errbound::read_array(data / "iris-y.csv").integers();
  const std::size_t features = table.shape().back();
  const auto classes = static_cast<std::size_t>(*std::max_element(y.begin(), y.end())) + 1;
  std::vector<float> w = uniform(classes * features, 5);
  for (float& weight : w) weight -= 0.5f;
  return {y.size(), features, classes, {x.begin(), x.end()}, {y.begin(), y.end()}, w, 0.01f};
}

errbound::Tolerance analyze(const errbound::Arithmetic& arithmetic, const Problem& problem) {
  // All the kernels subtract the largest score before exp, so the reference must too.
  const auto reference = [&](auto x, auto w, auto lambda) {
    return errbound::kernels::gradient(x, problem.y, w, lambda,
                                       errbound::kernels::Shift::by_maximum);
  };
  errbound::Tolerance tolerance =
      errbound::analyze<float>(arithmetic, reference, problem.x, problem.w, problem.lambda);
  tolerance.outputs[0].shape = {problem.classes, problem.features};
  return tolerance;
}

void verify(Context& context, const Problem& problem) {
  using errbound::Order;
  using errbound::profile;
  Reporter& reporter = context.reporter;
  const std::size_t samples = problem.samples;
  reporter.begin("gradient, " + std::to_string(samples) + " iris samples");

  reporter.expect_pass("scalar", check(analyze(profile("ieee"), problem), scalar(problem)));

  const OpenClResult groups = opencl(context.opencl, problem, samples);
  const errbound::Tolerance on_device = analyze({profile("opencl"), groups.order}, problem);
  reporter.expect_pass("OpenCL, " + to_string(groups.order), check(on_device, groups.gradient));

  const SimdResult vectors = simd(problem, samples);
  const Order lanes = Order::lanes(vectors.lanes);
  const errbound::Tolerance on_cpu = analyze({profile("simd"), lanes}, problem);
  reporter.expect_pass("SIMD " + std::string(vectors.target) + ", " + to_string(lanes),
                       check(on_cpu, vectors.gradient));

  const std::int32_t width = 64;
  const CudaJob job{"gradient",
                    "iris",
                    {{"x", npy::encode(problem.x, {samples, problem.features})},
                     {"y", npy::encode(problem.y)},
                     {"w", npy::encode(problem.w, {problem.classes, problem.features})},
                     {"lambda", npy::encode(problem.lambda)},
                     {"width", npy::encode(width)}}};
  context.cuda.verify(reporter, job, [&](const errbound::Profile& cuda) {
    return analyze({cuda, Order::grid(1, width)}, problem);
  });

  // The shortest tail there is, and so the hardest to see.
  reporter.expect_fail("OpenCL, planted bug: the last sample lost",
                       check(on_device, opencl(context.opencl, problem, samples - 1).gradient));
  reporter.expect_fail("SIMD, planted bug: the last sample lost",
                       check(on_cpu, simd(problem, samples - 1).gradient));
}

}  // namespace
}  // namespace examples::gradient

void examples::run_gradient(Context& context) {
  const gradient::Problem problem = gradient::iris(context.data);
  gradient::verify(context, problem);
  gradient::certify_reported_weights(context, problem);
}

void examples::run_train(Context& context) {
  gradient::verify_training(context, gradient::standardised(gradient::iris(context.data)));
}
