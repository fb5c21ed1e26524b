#include <cmath>

#include "scoreboard/rounding.hpp"
#include "scoreboard/subject.hpp"

namespace errbound::scoreboard {
namespace {

/// One element of each of the two arrays that enter the dot product.
template <std::floating_point F>
struct Streamed {
  F a;
  F b;
};

template <std::floating_point F>
Streamed<F> streamed(const Machine<F>& machine, Format format, std::size_t iterations) {
  const auto constant = [format](double written) {
    return static_cast<F>(rounded(format, written));
  };
  const F scale = machine.coefficient(constant(0.4));
  F a = constant(0.1);
  F b = constant(0.2);
  for (std::size_t i = 0; i < machine.steps(iterations); ++i) {
    b = machine.stored(scale * a);
    const F c = machine.stored(a + b);
    a = machine.stored(machine.style() == Style::fused ? std::fma(scale, c, b) : b + scale * c);
  }
  return {a, b};
}

/// The benchmark sets its own data, so recipes differ in the number of iterations instead.
Problem pose_stream(const Recipe& recipe, Source& source) {
  const std::size_t n = recipe.size;
  const std::size_t iterations = 1 + source.choice(100);
  const auto arrays = [&]<std::floating_point F>(const Machine<F>& machine) {
    const Streamed<F> last = streamed(machine, recipe.format, iterations);
    return Streamed<double>{last.a, last.b};
  };
  const Streamed<double> last =
      recipe.format == Format::f64
          ? arrays(Machine<double>(Style::serial, Bug::none))
          : arrays(Machine<float>(Style::serial, Bug::none, recipe.format));
  return {recipe,
          {1},
          {count_input("n", n),
           count_input("iterations", iterations),
           {"a", Values(n, last.a), {1, n}, Input::Role::intermediate},
           {"b", Values(n, last.b), {1, n}, Input::Role::intermediate}}};
}

template <std::floating_point F>
std::vector<F> stream_loops(const Problem& problem, Machine<F>& machine) {
  const Streamed<F> last = streamed(machine, problem.recipe.format, problem.count("iterations"));
  return {machine.dot({&last.a, 0}, {&last.b, 0}, problem.count("n"))};
}

}  // namespace

Subject stream_subject() {
  return {Kernel::stream,
          pose_stream,
          stream_loops,
          stream_loops,
          stream_loops,
          sum_styles(),
          sum_bugs({Bug::step_too_few, Bug::step_too_many, Bug::wrong_coefficient})};
}

}  // namespace errbound::scoreboard
