#include <cmath>
#include <span>

#include "scoreboard/kernels/weights.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

Problem pose_gradient(const Recipe& recipe, Source& source) {
  const std::size_t samples = recipe.size;
  const std::size_t features = samples <= 100 ? 16 : samples < 10'000 ? 4 : 2;
  const std::size_t classes = samples < 2'000 ? 3 : 2;
  const Values x = source.columns(samples, features);
  Values y(samples);
  for (double& label : y) label = static_cast<double>(source.choice(classes));
  if (recipe.data == Data::sorted) std::sort(y.begin(), y.end());
  // Scores of about 1, as any initialisation aims for.
  double squares = 0;
  for (const double value : x) squares += value * value;
  const double spread = std::sqrt(static_cast<double>(samples) / squares);
  return {recipe,
          {classes, features},
          {{"x", x, {samples, features}},
           {"y", y, {samples}, Input::Role::integers},
           {"w", source.normal(classes * features, 0, spread), {classes, features}},
           {"lambda", {source.scalar(0.01)}}}};
}

template <std::floating_point F>
std::vector<F> gradient_loops(const Problem& problem, Machine<F>& machine) {
  const std::vector<F> x = problem.array<F>("x");
  const Values& y = problem["y"].values;
  std::vector<F> w = problem.array<F>("w");
  const std::size_t features = problem.columns("w");
  const std::size_t classes = problem.rows("w");
  // Terms get lost in the long sums, over the samples.
  Machine<F> short_sums = machine.keeping_all_terms();
  std::vector<F> residuals(y.size() * classes);
  for (std::size_t i = 0; i < y.size(); ++i) {
    const std::span<F> row(&residuals[i * classes], classes);
    for (std::size_t k = 0; k < classes; ++k) {
      row[k] = short_sums.dot({&x[i * features]}, {&w[k * features]}, features);
    }
    const F total = exponentiate(row, short_sums);
    for (F& weight : row) weight = machine.divide(weight, total);
    row[static_cast<std::size_t>(y[i])] -= 1;
  }
  const F lambda = machine.coefficient(problem.scalar<F>("lambda"));
  for (std::size_t i = 0; i < w.size(); ++i) {
    const F total =
        machine.dot({&residuals[i / features], classes}, {&x[i % features], features}, y.size());
    w[i] = total / machine.population(y.size()) + lambda * w[i];
  }
  return w;
}

}  // namespace

Subject gradient_subject() {
  using enum Bug;
  return {Kernel::gradient,
          pose_gradient,
          gradient_loops,
          gradient_loops,
          gradient_loops,
          sum_styles(),
          sum_bugs({tf32_operands, coarse_exp, coarse_reciprocal, n_minus_one, wrong_coefficient})};
}

}  // namespace errbound::scoreboard
