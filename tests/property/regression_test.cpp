// Executions that are allowed, and that a plausible rule would leave out.

#include <array>
#include <cmath>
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

Node cast(std::size_t node, Format via) {
  return {.step = Step::cast, .operands = {node}, .via = via};
}

TEST_CASE("an operation in TF32 may end in a conversion that truncates") {
  const std::vector<Node> sum{{.value = 1}, {.value = 0x1.cp-11}, {Step::add, {0, 1}}};
  CHECK(allows(errbound::profile("cuda"), {Format::tf32, Format::tf32, Format::tf32, {}, sum}, 1));
  CHECK_FALSE(
      allows(errbound::profile("cuda"), {Format::f16, Format::f16, Format::f16, {}, sum}, 1));
}

TEST_CASE("a value that was kept wide is rounded by a narrow format that holds its own") {
  const errbound::Profile cuda = errbound::profile("cuda");
  // The conversion to f16 is left out, and the one to TF32 truncates.
  Program program{.nodes = {{.value = 1 + 0x1.cp-11}, cast(0, Format::f16), cast(1, Format::tf32)}};
  CHECK(allows(cuda, program, 1));
  program.nodes[2] = cast(1, Format::f16);
  CHECK_FALSE(allows(cuda, program, 1));
  program.nodes[2] = {.value = 1};
  program.nodes.push_back({Step::multiply, {1, 2}});
  program.operand = Format::tf32;
  CHECK(allows(cuda, program, 1));
  // In f16 it becomes a midpoint of e5m2, and that tie goes up.
  const Program twice{
      .output = Format::e5m2,
      .nodes = {{.value = 1.375 - 0x1p-12}, cast(0, Format::e5m2), cast(1, Format::f16)}};
  CHECK(allows(cuda, twice, 1.5));
}

TEST_CASE("an infinity may saturate, though it is exact") {
  const errbound::Profile cuda = errbound::profile("cuda");
  const std::vector<Node> load{{.value = HUGE_VAL}};
  CHECK(allows(cuda, {Format::f32, Format::e5m2, Format::e5m2, {}, load}, 57344));
  CHECK_FALSE(allows(cuda, {Format::f32, Format::e5m2, Format::f32, {}, load}, 57344));
  const std::vector<Node> constant{{.step = Step::literal, .value = HUGE_VAL}};
  CHECK(allows(cuda, {Format::e4m3, Format::e4m3, Format::e4m3, {}, constant}, 448));
  CHECK(allows(cuda, {Format::e4m3, Format::e4m3, Format::e4m3, {}, constant}, NAN));
}

TEST_CASE("an infinity that saturated in one narrow format saturates again in its own") {
  errbound::Profile profile = errbound::profile("cuda");
  profile[Format::bf16].overflow = errbound::Overflow::saturate;
  CHECK(allows(profile, {Format::bf16, Format::e5m2, Format::e5m2, {}, {{.value = HUGE_VAL}}},
               57344));
}

TEST_CASE("a factor that was cut may overflow the format of the operations") {
  const std::vector<Node> product{{.value = 65504}, {.value = 1}, {Step::multiply, {0, 1}}};
  CHECK(allows(errbound::profile("cuda"),
               {Format::f16, Format::f16, Format::f16, {}, product, Format::bf16}, HUGE_VAL));
}

TEST_CASE("loading a NaN from another format is undefined where values are assumed finite") {
  const std::vector<Node> load{{.value = NAN}};
  CHECK(
      allows(errbound::profile("fast-math"), {Format::f64, Format::f32, Format::f64, {}, load}, 0));
}

TEST_CASE("a store to a wider format may flush a subnormal constant") {
  const std::vector<Node> store{{.step = Step::literal, .value = 0x1p-140}, {Step::stored, {0}}};
  CHECK(allows(errbound::profile("simd"), {Format::f32, Format::f64, Format::f32, {}, store}, 0));
}

}  // namespace
}  // namespace property
