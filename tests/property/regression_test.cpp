// Executions that are allowed, and that a plausible rule would leave out.

#include <array>
#include <limits>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/analysis/analyze.hpp>

#include "property/trial.hpp"

namespace property {
namespace {

/// Whether both engines admit the result.
bool allows(errbound::Arithmetic arithmetic, const Program& program, double result) {
  return !Trial(program, arithmetic).escape({std::vector<Trace>(program.nodes.size()), result});
}

TEST_CASE("a load from another format may flush a subnormal float") {
  const errbound::Profile simd = errbound::profile("simd");
  const std::vector<Node> load{{.value = 0x1p-140}};
  CHECK(allows(simd, {Format::f64, Format::f32, Format::f64, {}, load}, 0));
  CHECK(allows(simd, {Format::f32, Format::f64, Format::f32, {}, load}, 0));
  CHECK_FALSE(allows(simd, {Format::f32, Format::f32, Format::f32, {}, load}, 0));
}

TEST_CASE("a float argument of a double kernel may be flushed") {
  const auto lowest = [](const char* profile, auto kernel, const auto& argument) {
    return errbound::analyze<double>(errbound::profile(profile), kernel, argument).outputs[0][0].lo;
  };
  const auto element = [](auto x) { return x[0]; };
  const auto scalar = [](auto x) { return x; };
  const std::array floats{0x1p-140F};
  CHECK(lowest("simd", element, floats) == 0);
  CHECK(lowest("simd", scalar, floats[0]) == 0);
  CHECK(lowest("ieee", element, floats) == 0x1p-140);
  CHECK(lowest("ieee", scalar, floats[0]) == 0x1p-140);
}

TEST_CASE("min and max may choose a subnormal that they compared as zero") {
  const errbound::Profile simd = errbound::profile("simd");
  const auto against_zero = [](Step step, double x) {
    return Program{.nodes = {{.value = x}, {.value = 0}, {step, {0, 1}}}};
  };
  CHECK(allows(simd, against_zero(Step::max, -0x1p-140), -0x1p-140));
  CHECK(allows(simd, against_zero(Step::min, 0x1p-140), 0x1p-140));
  CHECK_FALSE(allows(simd, against_zero(Step::max, -1), -0x1p-140));
  CHECK_FALSE(allows(errbound::profile("ieee"), against_zero(Step::max, -0x1p-140), -0x1p-140));
}

TEST_CASE("Kahan's loop may move a lone term while it adds zeros") {
  // The first step's result is flushed where the compensation reads it, so the term counts twice.
  const Program program{
      .nodes = {{.value = 0x1p-127},
                {.value = 0},
                {.step = Step::sum, .operands = {0, 1}, .order = Order::compensated()}}};
  CHECK(allows(errbound::profile("simd"), program, 0x1p-126));
}

TEST_CASE("ulps may count from an overflow that directed rounding stopped") {
  errbound::Profile profile = errbound::profile("cuda-fast");
  profile.rounding = errbound::Rounding::zero;
  const Program program{.nodes = {{.value = 0x1p100}, {.value = 0x1p-60}, {Step::divide, {0, 1}}}};
  CHECK(allows(profile, program, std::numeric_limits<float>::max() - 0x1p105));
}

}  // namespace
}  // namespace property
