// Two threads, because the sums of more would be joined in an order that changes from run to run.

#include <algorithm>
#include <cmath>

#include "scoreboard/libraries/as_examples.hpp"
#include "scoreboard/library.hpp"

namespace errbound::scoreboard {
namespace {

template <std::floating_point F>
F reduced_dot(const std::vector<F>& a, const std::vector<F>& b) {
  const std::size_t size = a.size();
  F total = 0;
#pragma omp parallel for simd num_threads(2) reduction(+ : total)
  for (std::size_t i = 0; i < size; ++i) total += a[i] * b[i];
  return total;
}

template <std::floating_point F>
F reduced_sum(const std::vector<F>& x) {
  const std::size_t size = x.size();
  F total = 0;
#pragma omp parallel for num_threads(2) reduction(+ : total)
  for (std::size_t i = 0; i < size; ++i) total += x[i];
  return total;
}

template <std::floating_point F>
std::vector<F> reduced_scan(const std::vector<F>& x) {
  const std::size_t size = x.size();
  std::vector<F> sums(size);
  F total = 0;
#pragma omp simd reduction(inscan, + : total)
  for (std::size_t i = 0; i < size; ++i) {
    total += x[i];
#pragma omp scan inclusive(total)
    sums[i] = total;
  }
  return sums;
}

template <std::floating_point F>
std::vector<F> reduced_softmax(std::vector<F> x) {
  const F largest = *std::max_element(x.begin(), x.end());
  for (F& value : x) value = std::exp(value - largest);
  const F total = reduced_sum(x);
  for (F& value : x) value /= total;
  return x;
}

template <std::floating_point F>
std::optional<Answer> openmp_in(const Problem& problem) {
  std::vector<F> result;
  switch (problem.recipe.kernel) {
    case Kernel::dot:
    case Kernel::stream:
      for (std::size_t i = 0; i < problem.rows("a"); ++i) {
        result.push_back(reduced_dot(row_of<F>(problem["a"], i), row_of<F>(problem["b"], i)));
      }
      break;
    case Kernel::sum:
      for (std::size_t i = 0; i < problem.rows("x"); ++i) {
        result.push_back(reduced_sum(row_of<F>(problem["x"], i)));
      }
      break;
    case Kernel::scan:
      result = reduced_scan(problem.array<F>("x"));
      break;
    case Kernel::softmax:
      for (std::size_t i = 0; i < problem.rows("x"); ++i) {
        for (const F value : reduced_softmax(row_of<F>(problem["x"], i))) result.push_back(value);
      }
      break;
    default:
      return std::nullopt;
  }
  return Answer{"OpenMP", widened(result)};
}

}  // namespace

std::optional<Answer> openmp_answer(const Problem& problem) {
  return problem.recipe.format == Format::f64 ? openmp_in<double>(problem)
                                              : openmp_in<float>(problem);
}

}  // namespace errbound::scoreboard
