// The host's own floats and math library stay inside the profiles that describe them.

#include <array>
#include <cfenv>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#ifdef __SSE2_MATH__
#include <xmmintrin.h>
#endif

#include <doctest/doctest.h>

#include <errbound/verify/environment.hpp>

#include "property/generate.hpp"
#include "property/interpreter.hpp"
#include "property/trial.hpp"

namespace property {
namespace {

struct HostMode {
  int direction = FE_TONEAREST;
  bool flushes = false;
};

template <std::floating_point T>
std::vector<T> host_values(const Program& program, HostMode mode) {
  // Inputs and constants are in memory before the modes change.
  std::vector<T> values;
  for (const Node& node : program.nodes) values.push_back(static_cast<T>(node.value));
  const errbound::detail::SavedEnvironment restore;
  std::fesetround(mode.direction);
#ifdef __SSE2_MATH__
  constexpr unsigned flush_results_and_operands = 0x8040;
  if (mode.flushes) _mm_setcsr(_mm_getcsr() | flush_results_and_operands);
#endif
  errbound::Condition unused = true;
  for (std::size_t i = 0; i < values.size(); ++i) {
    if (program.nodes[i].step > Step::literal)
      values[i] = computed(program.nodes[i], values, unused);
  }
  return values;
}

template <std::floating_point T>
void run_on_host(errbound::Arithmetic arithmetic, HostMode mode, std::uint64_t programs) {
  constexpr Format format = errbound::format_of<T>;
  Random random(sizeof(T) + mode.direction);
  for (std::uint64_t i = 0; i < programs * scale(); ++i) {
    const Operation operation = random.among(errbound::operations);
    Program program = i % 3 == 0   ? random_expression(format, random)
                      : i % 3 == 1 ? random_sum(format, random_order_kind(random), random)
                                   : random_call(format, operation, {}, random);
    if (program.storage != format || program.output != format) continue;
    Execution execution;
    for (const T value : host_values<T>(program, mode)) {
      execution.output = value;
      execution.nodes.push_back({execution.output, {}});
    }
    if (const auto escape = Trial(std::move(program), arithmetic).escape(execution)) FAIL(*escape);
  }
}

void run_both_formats(const errbound::Arithmetic& arithmetic, HostMode mode,
                      std::uint64_t programs) {
  run_on_host<float>(arithmetic, mode, programs);
  run_on_host<double>(arithmetic, mode, programs);
}

TEST_CASE("the host stays inside the profile ieee") {
  run_both_formats(errbound::profile("ieee"), {}, 12'000);
}

TEST_CASE("the host stays inside the profile simd when it flushes") {
  run_both_formats(errbound::profile("simd"), {.flushes = true}, 6'000);
}

TEST_CASE("the host stays inside the bounds of sums with more terms than a float can count") {
  errbound::Arithmetic arithmetic(errbound::profile("ieee"));
  for (const Order order : {Order::any(), Order::lanes(8), Order::grid(2, 16), Order::grid(64, 256),
                            Order::compensated()}) {
    const Node sum{.step = Step::sum, .operands = {0}, .order = order, .repeats = (1U << 24) + 99};
    const Program program{.nodes = {{.value = double{0.7F}}, sum}};
    const Execution execution{{{}, {}}, host_values<float>(program, {}).back()};
    if (const auto escape = Trial(program, arithmetic).escape(execution)) FAIL(*escape);
  }
}

TEST_CASE("the host stays inside the bounds of directed rounding") {
  using enum errbound::Rounding;
  constexpr std::array<std::pair<errbound::Rounding, int>, 3> directions{
      {{zero, FE_TOWARDZERO}, {up, FE_UPWARD}, {down, FE_DOWNWARD}}};
  errbound::Profile profile = errbound::profile("ieee");
  for (const auto& [rounding, direction] : directions) {
    profile.rounding = rounding;
    run_both_formats(profile, {direction}, 2'000);
  }
}

}  // namespace
}  // namespace property
