#include <cblas.h>

#include <bit>
#include <cmath>
#include <cstdint>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bulk/analysis.hpp"

namespace errbound::bench {
namespace {

std::vector<double> normal_matrix(std::size_t side, unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<double> distribution;
  std::vector<double> values(side * side);
  for (double& value : values) value = distribution(random);
  return values;
}

Contender analysis_of(const std::string& name, test::Analysis& analysis, cli::Goal goal,
                      const cli::Options& options = {}) {
  return {name, [&analysis, goal, options] {
            const cli::Outcome outcome = analysis.run(options, goal, cli::BulkUse::always);
            if (!outcome.in_bulk) throw std::logic_error("gemm did not run in bulk");
            keep(outcome);
          }};
}

void gemm_suite(const Bench& bench) {
  const auto side = static_cast<std::size_t>(
      std::lround(std::cbrt(static_cast<double>(bench.scaled(std::size_t{2048} * 2048 * 2048)))));
  const Shape shape{side, side};
  const std::vector<double> a = normal_matrix(side, 1);
  const std::vector<double> b = normal_matrix(side, 2);
  const auto cut_to = [&](Format format) {
    const auto array = [&](const std::vector<double>& values) {
      // Both formats have the exponents of f32.
      const std::uint32_t kept = ~0U << (24 - info(format).precision);
      std::vector<float> own(values.begin(), values.end());
      for (float& x : own) x = std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & kept);
      return test::array_of(std::move(own), shape, format);
    };
    return test::Analysis("gemm", {{"a", array(a)}, {"b", array(b)}});
  };
  test::Analysis singles = cut_to(Format::f32);
  test::Analysis halves = cut_to(Format::bf16);
  test::Analysis doubles("gemm",
                         {{"a", test::array_of(a, shape)}, {"b", test::array_of(b, shape)}});

  std::vector<double> c(a.size());
  const auto n = static_cast<int>(side);
  const Contender dgemm{"OpenBLAS `dgemm`", [&] {
                          cblas_dgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, n, n, n, 1,
                                      a.data(), n, b.data(), n, 0, c.data(), n);
                          keep(c);
                        }};

  const std::string work = fmt::format("`gemm`, {} cubed", side);
  const Contender proof = analysis_of("proof", singles, cli::Goal::proof);
  bench.compare(work, proof, {{dgemm, Target::at_most(2)}});
  bench.compare(work, analysis_of("with the band", singles, cli::Goal::bound),
                {{proof, Target::at_most(4)}});
  bench.compare(work, analysis_of("f64 proof", doubles, cli::Goal::proof),
                {{{"f32 proof", proof.work}, Target::at_most(4)}});
  bench.compare_threads(work, proof);

  cli::Options on_cores;
  on_cores.profile = "tensor-core";
  bench.compare(work + ", bf16 on tensor cores",
                analysis_of("proof", halves, cli::Goal::proof, on_cores), {{dgemm}});
  bench.compare(work + ", TF32 on tensor cores",
                analysis_of("proof", singles, cli::Goal::proof, on_cores), {{dgemm}});
}

const bool gemm_added = add_suite("gemm", gemm_suite);

}  // namespace
}  // namespace errbound::bench
