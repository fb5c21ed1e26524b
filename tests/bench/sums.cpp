// The built-in `dot`, `sum` and `stream`.

#include <cblas.h>
#include <omp.h>

#include <random>
#include <string>
#include <vector>

#include "bench/bench.hpp"
#include "bulk/analysis.hpp"

namespace errbound::bench::sums {
namespace {

using cli::Goal;

template <std::floating_point F>
Array random_array(const Shape& shape, std::uint64_t seed) {
  std::mt19937_64 random(seed);
  std::vector<F> values(element_count(shape));
  for (F& x : values) x = static_cast<F>(static_cast<double>(random() >> 11) * 0x1p-52 - 1);
  return test::array_of(std::move(values), shape);
}

Contender run(const std::string& name, test::Analysis& analysis, Goal goal,
              const std::string& order = "any") {
  return {name, [&analysis, goal, order] {
            cli::Options options;
            options.order = order;
            keep(analysis.run(options, goal, cli::BulkUse::when_large));
          }};
}

/// OpenBLAS keeps `sdot` on one thread, so each thread gets a part.
Contender sdot(const Array& a, const Array& b) {
  const auto x = std::get<std::span<const float>>(a.as_result());
  const auto y = std::get<std::span<const float>>(b.as_result());
  const auto work = [=] {
    float total = 0;
#pragma omp parallel reduction(+ : total)
    {
      const std::size_t first = x.size() * omp_get_thread_num() / omp_get_num_threads();
      const std::size_t end = x.size() * (omp_get_thread_num() + 1) / omp_get_num_threads();
      total += cblas_sdot(static_cast<blasint>(end - first), &x[first], 1, &y[first], 1);
    }
    keep(total);
  };
  return {"OpenBLAS `sdot`", work};
}

void compare_rows(const Bench& bench, const std::string& what, const Shape& shape) {
  const Array a = random_array<float>(shape, 1);
  const Array b = random_array<float>(shape, 2);
  const Array wide_a = random_array<double>(shape, 1);
  const Array wide_b = random_array<double>(shape, 2);
  const bool is_one_row = shape.size() == 1;
  const auto compare = [&](const std::string& kernel, test::Analysis single, test::Analysis wide) {
    const std::string work = "`" + kernel + "`, " + what;
    const Contender proof = run("proof", single, Goal::proof);
    bench.compare(work, proof, {{sdot(a, b), Target::at_most(1.5)}});
    bench.compare(work, run("with the band", single, Goal::bound), {{proof, Target::at_most(4)}});
    if (!is_one_row) return;
    bench.compare(work, run("f64", wide, Goal::proof), {{{"f32", proof.work}, Target::at_most(4)}});
    if (kernel != "dot") return;
    for (const std::string order : {"lanes=32", "grid=256x256"}) {
      bench.compare(std::string(work).append(", ").append(order),
                    run("with the band", single, Goal::bound, order),
                    {{run("proof", single, Goal::proof, order), Target::at_most(4)}});
    }
    bench.compare_threads(work, proof);
  };
  compare("dot", {"dot", {{"a", a}, {"b", b}}}, {"dot", {{"a", wide_a}, {"b", wide_b}}});
  compare("sum", {"sum", {{"x", a}}}, {"sum", {{"x", wide_a}}});
}

/// The peer is one iteration of the hundred, without the dot product.
void compare_stream(const Bench& bench, std::size_t size) {
  test::Analysis stream("stream", {}, {"n=" + std::to_string(size), "iterations=100"});
  std::vector<double> a(size, 0.1);
  std::vector<double> b(size);
  std::vector<double> c(size);
  const auto iteration = [&] {
#pragma omp parallel for simd schedule(static)
    for (std::size_t i = 0; i < size; ++i) {
      b[i] = 0.4 * a[i];
      c[i] = a[i] + b[i];
      a[i] = b[i] + 0.4 * c[i];
    }
    keep(a);
  };
  bench.compare("`stream`, " + std::to_string(size) + " elements, 100 iterations",
                run("with the band", stream, Goal::bound),
                {{{"one iteration in double", iteration}, Target::at_most(1)}});
}

void suite(const Bench& bench) {
  constexpr std::size_t side = 4096;
  const std::size_t rows = bench.scaled(2 * side);
  compare_rows(bench, std::to_string(rows * side) + " terms", {rows * side});
  compare_rows(bench, std::to_string(rows) + " rows of 4096", {rows, side});
  compare_stream(bench, rows * side);
}

const bool is_added = add_suite("sums", suite);

}  // namespace
}  // namespace errbound::bench::sums
