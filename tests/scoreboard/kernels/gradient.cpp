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
std::vector<F> gradient_at(std::vector<F> w, const Problem& problem, Machine<F>& machine) {
  const std::vector<F> x = problem.array<F>("x");
  const Values& y = problem["y"].values;
  const std::size_t features = problem.shape.back();
  const std::size_t classes = problem.shape.front();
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

template <std::floating_point F>
std::vector<F> gradient_loops(const Problem& problem, Machine<F>& machine) {
  return gradient_at(problem.array<F>("w"), problem, machine);
}

Problem pose_train(const Recipe& recipe, Source& source) {
  const std::size_t samples = recipe.size;
  const Values x = source.columns(samples, 2);
  Values y(samples);
  for (double& label : y) label = source.choice(3) == 0 ? 0 : 1;
  if (recipe.data == Data::sorted) std::sort(y.begin(), y.end());
  // The curvature is at most half the samples' mean square, so this rate is stable.
  double curvature = 0;
  for (const double value : x) curvature += value * value / static_cast<double>(samples);
  return {recipe,
          {2, 2},
          {{"x", x, {samples, 2}},
           {"y", y, {samples}, Input::Role::integers},
           {"classes", {2}},
           {"lambda", {source.scalar(0.05 * curvature)}},
           {"rate", {source.scalar(1 / curvature)}},
           {"steps", {static_cast<double>(2 + affordable(800, samples, 30))}}}};
}

template <std::floating_point F>
std::vector<F> train_loops(const Problem& problem, Machine<F>& machine) {
  std::vector<F> w(element_count(problem.shape));
  for (std::size_t left = machine.steps(problem.count("steps")); left > 0; --left) {
    const std::vector<F> slope = gradient_at(w, problem, machine);
    for (std::size_t i = 0; i < w.size(); ++i) {
      w[i] = machine.stored(w[i] - problem.scalar<F>("rate") * slope[i]);
    }
  }
  return w;
}

}  // namespace

Subject train_subject() {
  using enum Bug;
  return {Kernel::train,
          pose_train,
          train_loops,
          train_loops,
          train_loops,
          sum_styles(),
          sum_bugs({tf32_operands, coarse_exp, coarse_reciprocal, n_minus_one, step_too_few,
                    step_too_many})};
}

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
