#include "dot/simd.hpp"
#include "gradient/simd.hpp"
#include "heat/simd.hpp"
#include "scoreboard/libraries/as_examples.hpp"
#include "scoreboard/library.hpp"

namespace errbound::scoreboard {

std::optional<Answer> highway_answer(const Problem& problem) {
  if (problem.recipe.format == Format::f64) return std::nullopt;
  Answer answer{"Highway", {}};
  switch (problem.recipe.kernel) {
    case Kernel::dot:
    case Kernel::stream:
      for (std::size_t i = 0; i < problem.rows("a"); ++i) {
        const auto result =
            examples::dot::simd(row_of<float>(problem["a"], i), row_of<float>(problem["b"], i));
        answer.values.push_back(result.value);
        answer.order = Order::lanes(result.accumulators);
      }
      return answer;
    case Kernel::heat:
      answer.values = widened(examples::heat::simd(as_world(problem)).state);
      return answer;
    case Kernel::gradient: {
      const auto result = examples::gradient::simd(as_gradient(problem), problem.rows("x"));
      answer.values = widened(result.gradient);
      answer.order = Order::lanes(result.lanes);
      return answer;
    }
    default:
      return std::nullopt;
  }
}

}  // namespace errbound::scoreboard
