#include <errbound/kernels/stream.hpp>

#include "cli/kernels/catalog.hpp"
#include "cli/work_limit.hpp"
#include "rules/nearest.hpp"

namespace errbound::cli {
namespace {

Outcome run_stream(const Request& request, const Inputs& inputs) {
  const std::size_t size = inputs.count("n", 1);
  // Only a sum that is carried out takes time for each element.
  const bool is_serial =
      request.goal == Goal::all_runs || request.arithmetic.order == Order::source();
  const double added = is_serial ? static_cast<double>(size) : 0;
  require_time(request, added + 4 * static_cast<double>(inputs.count("iterations")));
  const auto constant = [&](double written) {
    return detail::round_to(request.formats.storage, {written}, Rounding::nearest);
  };
  const auto kernel = [&]<Real T>(T* a, T* b, T* c, T* product, const T& scale, const T* starts,
                                  std::size_t iterations) {
    *a = starts[0];
    *b = starts[1];
    *c = 0;
    kernels::stream(a, b, c, product, scale, size, iterations);
  };
  const std::vector starts{constant(0.1), constant(0.2)};
  Outcome outcome = carry_out(request, {size}, kernel, out(1).named("a"), out(1).named("b"),
                              out(1).named("c"), out(1).named("dot").shaped({}), constant(0.4),
                              in(starts.data(), starts.size()), steps(inputs.count("iterations")));
  for (const std::size_t array : {1, 2}) reshape(outcome, array, {size});
  return outcome;
}

}  // namespace

BuiltIn stream_kernel() {
  using enum Parameter::Kind;
  return {"stream",
          "BabelStream's copy, scale, add and triad, then the dot product of a and b",
          {{"n", other, "the length of the arrays"}, {"iterations", other, "the number of rounds"}},
          {"a", "b", "c", "dot"},
          run_stream};
}

}  // namespace errbound::cli
