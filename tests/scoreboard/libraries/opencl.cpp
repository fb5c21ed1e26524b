#include "dot/opencl.hpp"

#include <numeric>

#include "gemm/opencl.hpp"
#include "gradient/opencl.hpp"
#include "heat/opencl.hpp"
#include "scoreboard/libraries/as_examples.hpp"
#include "scoreboard/library.hpp"

namespace errbound::scoreboard {
namespace {

examples::OpenClDevice& first_device() {
  static examples::OpenClDevice device("0");
  return device;
}

}  // namespace

std::optional<Answer> opencl_answer(const Problem& problem) {
  if (problem.recipe.format == Format::f64) return std::nullopt;
  Answer answer{"OpenCL", {}};
  switch (problem.recipe.kernel) {
    case Kernel::dot:
    case Kernel::stream:
      for (std::size_t i = 0; i < problem.rows("a"); ++i) {
        const auto groups = examples::dot::opencl(first_device(), row_of<float>(problem["a"], i),
                                                  row_of<float>(problem["b"], i));
        answer.values.push_back(std::accumulate(groups.sums.begin(), groups.sums.end(), 0.0f));
        answer.order = groups.order;
      }
      return answer;
    case Kernel::heat:
      answer.values = widened(examples::heat::opencl(first_device(), as_world(problem)).current);
      return answer;
    case Kernel::gradient: {
      const auto result =
          examples::gradient::opencl(first_device(), as_gradient(problem), problem.rows("x"));
      answer.values = widened(result.gradient);
      answer.order = result.order;
      return answer;
    }
    default:
      return std::nullopt;
  }
}

std::optional<Answer> clblast_answer(const Problem& problem) {
  if (problem.recipe.format == Format::f64 || problem.recipe.kernel != Kernel::gemm) {
    return std::nullopt;
  }
  return Answer{"CLBlast",
                widened(examples::gemm::clblast(first_device(), as_gemm<float>(problem)))};
}

}  // namespace errbound::scoreboard
