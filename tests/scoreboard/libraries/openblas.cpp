#include "gemm/openblas.hpp"

#include "scoreboard/libraries/as_examples.hpp"
#include "scoreboard/library.hpp"

namespace errbound::scoreboard {
namespace {

template <std::floating_point F>
F blas_dot(const std::vector<F>& a, const std::vector<F>& b) {
  const auto size = static_cast<blasint>(a.size());
  if constexpr (std::same_as<F, float>) {
    return cblas_sdot(size, a.data(), 1, b.data(), 1);
  } else {
    return cblas_ddot(size, a.data(), 1, b.data(), 1);
  }
}

template <std::floating_point F>
std::optional<Answer> openblas_in(const Problem& problem) {
  Answer answer{"OpenBLAS", {}};
  switch (problem.recipe.kernel) {
    case Kernel::dot:
    case Kernel::stream:
      for (std::size_t i = 0; i < problem.rows("a"); ++i) {
        answer.values.push_back(blas_dot(row_of<F>(problem["a"], i), row_of<F>(problem["b"], i)));
      }
      return answer;
    case Kernel::sum:
      for (std::size_t i = 0; i < problem.rows("x"); ++i) {
        answer.values.push_back(
            blas_dot(row_of<F>(problem["x"], i), std::vector<F>(problem.columns("x"), 1)));
      }
      return answer;
    case Kernel::gemm:
      answer.values = widened(examples::gemm::openblas(as_gemm<F>(problem), problem.rows("b")));
      return answer;
    default:
      return std::nullopt;
  }
}

}  // namespace

std::optional<Answer> openblas_answer(const Problem& problem) {
  return problem.recipe.format == Format::f64 ? openblas_in<double>(problem)
                                              : openblas_in<float>(problem);
}

}  // namespace errbound::scoreboard
