// Matrix products from OpenBLAS, CLBlast and cuBLAS, against the template in
// errbound/kernels/gemm.hpp. The planted bugs lose the tail of the sums, or accumulate in bf16.

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/gemm.hpp>

#include "common/example.hpp"
#include "common/npy.hpp"
#include "common/uniform.hpp"
#include "gemm/cublas_mode.hpp"
#include "gemm/openblas.hpp"
#include "gemm/opencl.hpp"

namespace examples::gemm {
namespace {

using errbound::Arithmetic;
using errbound::profile;
using errbound::Tolerance;

/// Elements in [-1, 1). The extents differ, so that nothing fits if it is transposed.
template <std::floating_point F>
Problem<F> random_problem() {
  const auto matrix = [](std::size_t size, std::uint64_t seed) {
    std::vector<F> values;
    for (const float value : uniform(size, seed)) values.push_back(2 * value - 1);
    return values;
  };
  // Multiples of 8, which cuBLAS likes for its tensor cores.
  const std::size_t m = 8;
  const std::size_t n = 16;
  const std::size_t k = 1032;
  return {m, n, k, matrix(m * k, 6), matrix(k * n, 7), matrix(m * n, 8)};
}

/// No order is declared, since a library does not say how it groups its sums.
template <std::floating_point F>
Tolerance analyze(const Arithmetic& arithmetic, const Problem<F>& problem) {
  using errbound::tensor;
  const auto reference = [](auto a, auto b, auto c, auto alpha, auto beta) {
    return errbound::kernels::gemm(a, b, alpha, beta, c);
  };
  return errbound::analyze<F>(arithmetic, reference, tensor(problem.a, {problem.m, problem.k}),
                              tensor(problem.b, {problem.k, problem.n}),
                              tensor(problem.c, {problem.m, problem.n}), problem.alpha,
                              problem.beta);
}

template <std::floating_point F>
void begin(Reporter& reporter, const Problem<F>& problem, const std::string& kind) {
  reporter.begin("gemm, " + std::to_string(problem.m) + "x" + std::to_string(problem.k) +
                 " times " + std::to_string(problem.k) + "x" + std::to_string(problem.n) + ", " +
                 kind);
}

CudaJob cublas_job(const std::string& name, CublasMode mode, const Problem<float>& problem) {
  return {"gemm",
          name,
          {{"a", npy::encode(problem.a, {problem.m, problem.k})},
           {"b", npy::encode(problem.b, {problem.k, problem.n})},
           {"mode", npy::encode(static_cast<std::int32_t>(mode))}}};
}

void in_f32(Context& context) {
  Reporter& reporter = context.reporter;
  const Problem<float> problem = random_problem<float>();
  begin(reporter, problem, "f32");

  const Tolerance on_cpu = analyze(profile("simd"), problem);
  reporter.expect_pass("OpenBLAS", check(on_cpu, openblas(problem, problem.k)));
  reporter.expect_pass(
      "CLBlast", check(analyze(profile("opencl"), problem), clblast(context.opencl, problem)));

  context.cuda.verify_cublas(reporter, "cuBLAS, pedantic",
                             cublas_job("f32", CublasMode::f32, problem),
                             [&] { return analyze(profile("cuda"), problem); });
  Arithmetic tf32 = profile("tensor-core");
  tf32.operand = errbound::Format::tf32;
  context.cuda.verify_cublas(reporter, "cuBLAS, TF32 factors",
                             cublas_job("tf32", CublasMode::tf32, problem),
                             [&] { return analyze(tf32, problem); });

  // The shortest tail there is, and so the hardest to see.
  reporter.expect_fail("OpenBLAS, planted bug: the last product lost",
                       check(on_cpu, openblas(problem, problem.k - 1)));
}

void with_alpha_and_beta(Context& context) {
  Problem<float> problem = random_problem<float>();
  problem.alpha = 0.7f;
  problem.beta = -1.3f;
  begin(context.reporter, problem, "f32 with alpha and beta");

  // One tolerance serves both, wherever each of them multiplies by alpha.
  const Tolerance anywhere = analyze(profile("portable"), problem);
  context.reporter.expect_pass("OpenBLAS", check(anywhere, openblas(problem, problem.k)));
  context.reporter.expect_pass("CLBlast", check(anywhere, clblast(context.opencl, problem)));
}

void in_f64(Context& context) {
  Problem<double> problem = random_problem<double>();
  // Products of floats would be exact.
  for (double& value : problem.a) value *= 0.9;
  begin(context.reporter, problem, "f64");
  context.reporter.expect_pass(
      "OpenBLAS", check(analyze(profile("simd"), problem), openblas(problem, problem.k)));
}

float nearest_bf16(float value) { return static_cast<float>(errbound::BFloat16(value)); }

std::vector<float> nearest_bf16(std::vector<float> values) {
  for (float& value : values) value = nearest_bf16(value);
  return values;
}

/// The planted bug.
std::vector<float> accumulated_in_bf16(const Problem<float>& problem) {
  std::vector<float> c(problem.m * problem.n);
  for (std::size_t i = 0; i < problem.m; ++i) {
    for (std::size_t j = 0; j < problem.n; ++j) {
      float& sum = c[i * problem.n + j];
      for (std::size_t l = 0; l < problem.k; ++l) {
        sum = nearest_bf16(sum + problem.a[i * problem.k + l] * problem.b[l * problem.n + j]);
      }
    }
  }
  return c;
}

void in_bf16(Context& context) {
  Reporter& reporter = context.reporter;
  Problem<float> problem = random_problem<float>();
  problem.a = nearest_bf16(problem.a);
  problem.b = nearest_bf16(problem.b);
  begin(reporter, problem, "bf16 with f32 sums");

  // Tensor cores are only allowed, so this covers a CPU too.
  Arithmetic arithmetic = profile("tensor-core");
  arithmetic.operand = arithmetic.output = errbound::Format::bf16;
  const Tolerance tolerance = analyze(arithmetic, problem);
  reporter.expect_pass("OpenBLAS, then rounded",
                       check(tolerance, nearest_bf16(openblas(problem, problem.k))));
  context.cuda.verify_cublas(reporter, "cuBLAS", cublas_job("bf16", CublasMode::bf16, problem),
                             [&] { return Tolerance(tolerance); });
  reporter.expect_fail("a loop, planted bug: a bf16 accumulator",
                       check(tolerance, accumulated_in_bf16(problem)));
}

}  // namespace
}  // namespace examples::gemm

void examples::run_gemm(Context& context) {
  gemm::in_f32(context);
  gemm::with_alpha_and_beta(context);
  gemm::in_f64(context);
  gemm::in_bf16(context);
}
