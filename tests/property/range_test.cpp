// No simulated execution, at any input of a box, escapes the worst case of that box.

#include <algorithm>
#include <cmath>
#include <optional>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <errbound/ranges.hpp>

#include "property/execution.hpp"
#include "property/fields.hpp"
#include "property/interpreter.hpp"

namespace property::range_test {
namespace {

using errbound::WorstCase;
using errbound::detail::Box;

/// A program, some of whose inputs have ranges.
class Question {
 public:
  Question(Program program, Random& random)
      : program_(std::move(program)), grid_(info(program_.storage)) {
    for (std::size_t i = 0; i < program_.nodes.size(); ++i) {
      const double x = program_.nodes[i].value;
      if (program_.nodes[i].step != Step::input || !std::isfinite(x) || held(x) != x) continue;
      if (random.chance(0.15)) continue;
      const double width = std::ldexp(x == 0 ? 1 : x, -random.pick({-2, 0, 1, 1, 2, 4, 10, 20}));
      const double other = held(random.chance(0.1) ? 0 : x + width * (random.fraction() * 2 - 1));
      if (!std::isfinite(other)) continue;
      inputs_.push_back(i);
      box_.ranges.push_back({std::min(x, other), std::max(x, other)});
    }
    box_.shape = {inputs_.size()};
  }

  WorstCase answer(errbound::Arithmetic arithmetic, std::size_t boxes) const {
    using namespace errbound::detail;
    using T = Ranged<Declared>;
    arithmetic.order = program_.order;
    arithmetic.operand = program_.operand;
    arithmetic.output = program_.output;
    const auto kernel = [this] {
      std::vector<T> values;
      errbound::Condition unused = true;
      for (const Node& node : program_.nodes) {
        const auto own = std::ranges::find(inputs_, values.size());
        values.push_back(own == inputs_.end() ? computed(node, values, unused)
                                              : by_rule<T>(RangeRules::input, box_,
                                                           std::size_t(own - inputs_.begin())));
      }
      return values.back();
    };
    const Box* const box = &box_;
    const KernelRun run{[](const Gatherer& gatherer, const void* bound) {
                          return evaluate<T>(gatherer, *static_cast<decltype(&kernel)>(bound));
                        },
                        &kernel};
    return worst_case_of(arithmetic, {program_.compute, program_.storage},
                         {.boxes = boxes, .runs = 8}, {&box, 1}, run);
  }

  /// At an input in the box: often a corner or the witness, where the bound is nearest.
  Program drawn(const WorstCase& worst, Random& random) const {
    Program own = program_;
    const bool at_witness = !worst.witness.empty() && random.chance(0.2);
    for (std::size_t k = 0; k < inputs_.size(); ++k) {
      const auto [lo, hi] = box_.ranges[k];
      const double near_end = std::ldexp(random.fraction(), -random.between(3, 30));
      const double share = random.pick({0.0, 1.0, random.fraction(), near_end, 1 - near_end});
      const double value = held(std::clamp(lo * (1 - share) + hi * share, lo, hi));
      own.nodes[inputs_[k]].value = at_witness ? worst.witness[0][k] : value;
    }
    return own;
  }

  std::string ranges() const {
    std::string text;
    for (std::size_t k = 0; k < inputs_.size(); ++k)
      text +=
          fmt::format("  v{} in [{:a}, {:a}]\n", inputs_[k], box_.ranges[k].lo, box_.ranges[k].hi);
    return text;
  }

 private:
  double held(double x) const { return grid_.round(x).to_double(); }

  Program program_;
  Grid grid_;
  std::vector<std::size_t> inputs_;
  Box box_;
};

/// The figure that an execution refutes, if any.
const char* refuted(const WorstCase& worst, const Big& real, const Big& computed) {
  if (computed.is_nan() && !worst.may_be_nan) return "may_be_nan";
  if (worst.error == HUGE_VAL || computed == real) return nullptr;
  // The real value has 192 bits, and so an error of its own.
  const Big doubt = abs(real).scaled(-150);
  if (!(worst.lo <= real + doubt && real - doubt <= worst.hi)) return "the range";
  const Big error = abs(computed - real) - doubt;
  if (!(error <= worst.error)) return "error";
  if (!(error <= abs(real) * worst.rtol + worst.atol)) return "rtol and atol";
  return worst.relative == HUGE_VAL || error <= abs(real) * worst.relative ? nullptr : "relative";
}

struct Census {
  std::size_t programs = 0;
  std::size_t executions = 0;
  std::size_t inexact = 0;    ///< Their bound is finite, and not 0.
  std::size_t half_used = 0;  ///< Some execution has half of it.
  int failures = 0;
};

void examine(const Question& question, const errbound::Arithmetic& arithmetic, Random& random,
             Census& census) {
  const WorstCase worst = question.answer(arithmetic, random.pick({0, 8, 40}));
  ++census.programs;
  const auto fail = [&](const std::string& cause, const Program& program) {
    if (++census.failures > 3) return;
    FAIL_CHECK(fmt::format("{}\nseed {}, {}\n{}{}", cause, seed(), to_string(worst),
                           describe(program), question.ranges()));
  };
  if (!(worst.reached <= worst.error)) return fail("the witness", question.drawn(worst, random));
  double largest = worst.reached;
  for (int input = 0; input < 6; ++input) {
    const Program program = question.drawn(worst, random);
    const Execution real = execute(program, arithmetic.profile, Habits::real(), random);
    for (int i = 0; i < 4 && !real.clamped; ++i, ++census.executions) {
      const Big output = execute(program, arithmetic.profile, Habits::draw(random), random).output;
      largest = std::max(largest, abs(output - real.output).to_double());
      if (const char* figure = refuted(worst, real.output, output)) {
        return fail(
            fmt::format("{}: {:a} for {:a}", figure, output.to_double(), real.output.to_double()),
            program);
      }
    }
  }
  if (worst.error == 0 || worst.error == HUGE_VAL) return;
  ++census.inexact;
  if (largest >= worst.error / 2) ++census.half_used;
}

void survey(const Field& field, std::size_t programs,
            Program (*generate)(const errbound::Profile&, Palette, Random&)) {
  using enum errbound::Rounding;
  Random random(programs);
  Census census;
  while (census.programs < programs * scale()) {
    errbound::Arithmetic arithmetic(random.among(field.profiles));
    if (random.chance(0.25)) arithmetic.profile.rounding = random.pick({zero, up, down, any});
    const Question question(generate(arithmetic.profile, random.among(field.palettes), random),
                            random);
    examine(question, arithmetic, random, census);
  }
  fmt::print(
      "# {} executions on {} boxes, of which {} have an inexact bound, {} of them half used\n",
      census.executions, census.programs, census.inexact, census.half_used);
  CHECK(census.failures == 0);
  CHECK(census.inexact > census.programs / 4);
  CHECK(census.half_used > census.inexact / 10);
}

TEST_CASE("range: no execution of a random expression escapes") {
  survey(wide_field(), 6000, any_expression);
  survey(narrow_field(), 3000, any_expression);
}

TEST_CASE("range: no execution of a random sum escapes") {
  survey(wide_field(), 1500, any_sum);
  survey(narrow_field(), 1501, any_sum);
}

TEST_CASE("range: no result of a function escapes") {
  survey(wide_field(), 2000, any_call);
  survey(narrow_field(), 1000, any_call);
}

TEST_CASE("range: no execution of a chain of conversions escapes") {
  survey(narrow_field(), 3001, any_conversions);
}

}  // namespace
}  // namespace property::range_test
