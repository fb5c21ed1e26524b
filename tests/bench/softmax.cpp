#include <algorithm>
#include <cmath>
#include <limits>
#include <memory>
#include <random>
#include <stdexcept>

#include <fmt/core.h>

#include "bench/bench.hpp"
#include "bulk/analysis.hpp"

namespace errbound::bench {
namespace {

constexpr std::size_t columns = 4096;

/// Its output is new, as errbound's is, and no thread clears it first.
void plain_softmax(const std::vector<float>& x) {
  // NOLINTNEXTLINE(modernize-avoid-c-arrays): a vector would be cleared
  const auto result = std::make_unique_for_overwrite<double[]>(x.size());
#pragma omp parallel for schedule(static)
  for (std::size_t first = 0; first < x.size(); first += columns) {
    const float* const row = &x[first];
    double* const weights = &result[first];
    float top = row[0];
    for (std::size_t i = 0; i < columns; ++i) top = std::max(top, row[i]);
    double total = 0;
    for (std::size_t i = 0; i < columns; ++i) {
      weights[i] = std::exp(static_cast<double>(row[i]) - top);
      total += weights[i];
    }
    const double factor = 1 / total;
    for (std::size_t i = 0; i < columns; ++i) weights[i] *= factor;
  }
  keep(result[0]);
}

template <std::floating_point F>
std::vector<F> logits(std::size_t rows) {
  std::mt19937_64 random(1);
  std::normal_distribution<F> distribution(0, 3);
  std::vector<F> x(rows * columns);
  for (F& value : x) value = distribution(random);
  return x;
}

template <std::floating_point F>
Array matrix_of(std::vector<F> x) {
  const Shape shape{x.size() / columns, columns};
  return test::array_of(std::move(x), shape);
}

Contender analysis(const std::string& name, const Array& x, cli::Goal goal,
                   const std::vector<std::string>& numbers = {}) {
  return {
      name, [=] {
        const cli::Outcome outcome =
            test::Analysis("softmax", {{"x", x}}, numbers).run({}, goal, cli::BulkUse::when_large);
        if (!outcome.in_bulk) throw std::logic_error("softmax left its bulk path");
      }};
}

void softmax_suite(const Bench& bench) {
  using cli::Goal;
  const std::size_t rows = bench.scaled(4096);
  const std::string work = fmt::format("`softmax`, {} by {}", rows, columns);
  std::vector<float> x = logits<float>(rows);
  const Peer plain{{"plain double", [&x] { plain_softmax(x); }}, Target::at_most(2)};
  {
    const Array singles = matrix_of(x);
    const Contender proof = analysis("proof", singles, Goal::proof);
    bench.compare(work, proof, {plain});
    bench.compare(work + ", `online=0`", analysis("proof", singles, Goal::proof, {"online=0"}),
                  {plain});
    bench.compare(work, analysis("with the band", singles, Goal::bound),
                  {{proof, Target::at_most(4)}});
    bench.compare(work, analysis("f64", matrix_of(logits<double>(rows)), Goal::proof),
                  {{{"f32", proof.work}, Target::at_most(4)}});
    bench.compare_threads(work, proof);
  }
  for (std::size_t i = 0; i < x.size(); ++i) {
    if (i % columns > i / columns % columns) x[i] = -std::numeric_limits<float>::infinity();
  }
  bench.compare(work + ", causal", analysis("proof", matrix_of(x), Goal::proof), {plain});
}

const bool is_added = add_suite("softmax", softmax_suite);

}  // namespace
}  // namespace errbound::bench
