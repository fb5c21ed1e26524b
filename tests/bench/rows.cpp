#include "bench/rows.hpp"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <random>
#include <utility>

#include <fmt/core.h>

#include "tensor/built_in.hpp"

namespace errbound::bench {
namespace {

using Draw = std::function<double(std::mt19937_64&)>;

Draw uniform(double lo, double hi) { return std::uniform_real_distribution(lo, hi); }
Draw normal(double deviation) { return std::normal_distribution(0.0, deviation); }

struct Recipe {
  std::string name;
  Shape shape;
  Draw draw;
};

Operands drawn(Format format, const std::vector<Recipe>& recipes) {
  std::mt19937_64 random(1);
  Operands all;
  for (const auto& [name, shape, draw] : recipes) {
    std::vector<double> values(element_count(shape));
    std::vector<BFloat16> halves;
    for (double& value : values) {
      value = draw(random);
      if (format == Format::f32) value = static_cast<float>(value);
      if (format == Format::bf16) value = static_cast<float>(halves.emplace_back(value));
    }
    const Array array =
        format == Format::f64
            ? test::array_of(values, shape)
            : test::array_of(std::vector<float>(values.begin(), values.end()), shape, format);
    all.push_back({name, array, std::move(values), std::move(halves)});
  }
  return all;
}

std::size_t extent_near(double extent, std::size_t unit = 1) {
  return unit * std::max<std::size_t>(std::llround(extent / static_cast<double>(unit)), 1);
}

Problem dot_problem(double scale, Format format) {
  const std::size_t n = extent_near(0x1p25 * scale);
  return {.kernel = "dot",
          .size = fmt::format("{} terms", n),
          .operands = drawn(format, {{"a", {n}, uniform(-1, 1)}, {"b", {n}, uniform(-1, 1)}}),
          .from_cpp = from_cpp::dot,
          .peer = peers::sdot,
          .peer_error = 1e-3 * std::sqrt(n)};
}

/// The peer multiplies by ones.
Problem sum_problem(double scale, Format format) {
  const std::size_t n = extent_near(0x1p25 * scale);
  return {.kernel = "sum",
          .size = fmt::format("{} terms", n),
          .operands = drawn(format, {{"x", {n}, uniform(-1, 1)}, {"", {n}, uniform(1, 1)}}),
          .from_cpp = from_cpp::sum,
          .peer = peers::sdot,
          .peer_error = 1e-3 * std::sqrt(n)};
}

Problem gemm_problem(double scale, Format format) {
  const std::size_t n = extent_near(2048 * std::cbrt(scale));
  return {"gemm", fmt::format("{} cubed", n),
          drawn(format, {{"a", {n, n}, normal(1)}, {"b", {n, n}, normal(1)}}), from_cpp::gemm,
          peers::gemm};
}

Problem conv_problem(double scale, Format format) {
  const std::size_t n = extent_near(8 * scale);
  return {"conv",
          fmt::format("{} by 64 by 56 by 56, 64 filters of 3 by 3", n),
          drawn(format, {{"x", {n, 64, 56, 56}, normal(1)}, {"w", {64, 64, 3, 3}, normal(0.05)}}),
          from_cpp::conv,
          peers::conv,
          {"padding=1"}};
}

Problem softmax_problem(double scale, Format format) {
  const std::size_t n = extent_near(4096 * scale);
  return {"softmax", fmt::format("{} by 4096", n), drawn(format, {{"x", {n, 4096}, normal(3)}}),
          from_cpp::softmax, peers::softmax};
}

Problem layernorm_problem(double scale, Format format) {
  const std::size_t n = extent_near(4096 * scale);
  return {"layernorm",
          fmt::format("{} by 4096", n),
          drawn(format, {{"x", {n, 4096}, normal(1)},
                         {"gamma", {4096}, uniform(0.5, 1.5)},
                         {"beta", {4096}, normal(0.1)}}),
          from_cpp::layernorm,
          peers::layernorm,
          {fmt::format("eps={}", norm_eps)}};
}

Problem scan_problem(double scale, Format format) {
  const std::size_t n = extent_near(4096 * scale);
  return {"scan", fmt::format("{} by 4096", n), drawn(format, {{"x", {n, 4096}, uniform(-1, 1)}}),
          from_cpp::scan, peers::scan};
}

Problem gradient_problem(double scale, Format format) {
  const std::size_t n = extent_near(32768 * scale);
  return {"gradient",
          fmt::format("{} samples, 256 features, 16 classes", n),
          drawn(format, {{"x", {n, 256}, normal(1)},
                         {"w", {16, 256}, normal(0.1)},
                         {"y", {n}, std::uniform_int_distribution(0, 15)}}),
          from_cpp::gradient,
          peers::gradient,
          {fmt::format("lambda={}", penalty), "shift=1"}};
}

Problem stencil_problem(double scale, Format format) {
  const std::size_t n = std::max<std::size_t>(extent_near(1024 * scale), 3);
  const std::vector<double> window{0, 0.15, 0, 0.2, 0.4, 0.1, 0, 0.15, 0};
  const Draw weight = [next = window.begin()](std::mt19937_64&) mutable { return *next++; };
  return {"stencil",
          fmt::format("5 points, {} by 1024, {} steps", n, stencil_steps),
          drawn(format, {{"x", {n, 1024}, uniform(0, 1)}, {"weights", {3, 3}, weight}}),
          from_cpp::stencil,
          peers::stencil,
          {fmt::format("steps={}", stencil_steps)}};
}

Problem attention_problem(double scale, Format format) {
  const Shape shape{8, extent_near(2048 * std::sqrt(scale), peers::row_unit), 64};
  return {
      "attention", fmt::format("8 heads of {} by 64", shape[1]),
      drawn(format, {{"q", shape, normal(1)}, {"k", shape, normal(1)}, {"v", shape, normal(1)}}),
      from_cpp::attention, peers::attention};
}

cli::Options options_of(const Row& row) {
  cli::Options options;
  options.profile = row.profile;
  options.operand = row.operand;
  return options;
}

}  // namespace

const std::vector<Row>& rows() {
  constexpr bool band = true;
  constexpr bool proof = false;
  static const std::vector<Row> all{
      {"dot", dot_problem, band},
      {"dot-proof", dot_problem, proof},
      {"sum", sum_problem, band},
      {"sum-proof", sum_problem, proof},
      {"gemm", gemm_problem, band},
      {"gemm-proof", gemm_problem, proof},
      {"gemm-tf32", gemm_problem, band, Format::f32, "portable", "tf32"},
      {"gemm-tf32-proof", gemm_problem, proof, Format::f32, "portable", "tf32"},
      {"gemm-bf16", gemm_problem, band, Format::bf16, "tensor-core"},
      {"gemm-bf16-proof", gemm_problem, proof, Format::bf16, "tensor-core"},
      {"gemm-f64", gemm_problem, band, Format::f64},
      {"conv", conv_problem, band},
      {"conv-proof", conv_problem, proof},
      {"softmax", softmax_problem, band},
      {"layernorm", layernorm_problem, band},
      {"scan", scan_problem, band},
      {"gradient", gradient_problem, band},
      {"stencil", stencil_problem, band},
      {"attention", attention_problem, band}};
  return all;
}

Tolerance Row::from_cpp(const Problem& problem) const {
  const cli::Request request = cli::make_request(options_of(*this), format, cli::Goal::bound, {});
  return problem.from_cpp({problem.operands, request.arithmetic, with_band});
}

Tolerance Row::in_program(const Problem& problem) const {
  std::vector<std::pair<std::string, Array>> arrays;
  for (const Operand& own : problem.operands) {
    if (!own.name.empty()) arrays.emplace_back(own.name, own.array);
  }
  return test::Analysis(problem.kernel, arrays, problem.numbers)
      .run(options_of(*this), with_band ? cli::Goal::bound : cli::Goal::proof,
           detail::Tuning::when_large)
      .tolerance;
}

}  // namespace errbound::bench
