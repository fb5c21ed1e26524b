// No simulated execution escapes either engine, and the bounds are worth having.

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "property/fields.hpp"
#include "property/trial.hpp"

namespace property {
namespace {

using errbound::Bound;

constexpr int executions_per_program = 12;

bool is_finite(const Bound& bound) {
  return std::isfinite(bound.lo) && std::isfinite(bound.hi) && !bound.may_be_nan;
}

/// How much the bounds of one engine say.
struct Yield {
  std::uint64_t finite = 0;
  std::uint64_t inexact = 0;
  std::uint64_t half_used = 0;  ///< Some execution went half of the way to an end.
  std::uint64_t decided = 0;
};

struct Census {
  std::uint64_t programs = 0;
  std::uint64_t executions = 0;
  std::uint64_t comparisons = 0;
  std::uint64_t references = 0;
  std::array<Yield, 2> engines;
  /// The half-width of each output in balls, over that of the fast engine.
  std::vector<double> ball_widths;
  int failures = 0;

  void fail(const std::string& message) {
    if (++failures <= 3) FAIL_CHECK(message);
  }
};

/// Whether a reference's own last bits may decide its value: at a jump, in a vast angle, or in a
/// choice or a flat function of which an operand is vastly less certain than the result.
bool is_chaotic(const Node& node, const Claim& claim, const Claims& earlier) {
  const double width = claim.bound.hi - claim.bound.lo;
  if (node.step == Step::min || node.step == Step::max) {
    return width > 0 && std::any_of(node.operands.begin(), node.operands.end(), [&](std::size_t i) {
             return earlier.nodes[i].bound.hi - earlier.nodes[i].bound.lo > width * 0x1p60;
           });
  }
  if (node.step == Step::select) return !claim.condition.is_decided();
  if (node.step >= Step::floor && node.step <= Step::round) return width > 0;
  if (node.step == Step::pair) return node.pair != Pair::hypot && width > 0;
  if (node.step == Step::function && width > 0) {
    const errbound::Bound& argument = earlier.nodes[node.operands.front()].bound;
    if (argument.hi - argument.lo > width * 0x1p30) return true;
  }
  using enum Operation;
  const bool periodic = node.function == sin || node.function == cos || node.function == sinpi ||
                        node.function == cospi;
  return node.step == Step::function && periodic && width >= 2;
}

/// Each reference is the real result, but for its rounding and a negligible share of the bound.
void check_references(const Trial& trial, const Execution& real, Census& census) {
  std::array negligible{0x1p-30, 0x1p-60};
  for (std::size_t i = 0; i < real.nodes.size(); ++i) {
    const Claim& fast = trial.claims()[0].nodes[i];
    if (!is_finite(fast.bound) || is_chaotic(trial.program().nodes[i], fast, trial.claims()[0]))
      return;
    if (!real.nodes[i].value) continue;
    const Big& exact = *real.nodes[i].value;
    // Below this, the second half of the fast engine's pair of doubles underflows.
    if (exact.is_regular() && exact.exponent() < -969) negligible[0] = 1;
    const double truth = exact.to_double();
    const double rounding = std::max(std::fabs(truth) * 0x1p-52, 0x1p-1074);
    for (std::size_t engine = 0; engine < negligible.size(); ++engine) {
      const Bound& bound = trial.claims()[engine].nodes[i].bound;
      const double slack = rounding + (fast.bound.hi - fast.bound.lo) * negligible[engine];
      if (std::fabs(bound.reference - truth) <= slack) continue;
      return census.fail(fmt::format("{} engine: v{} is really {:a}, but has {}\n{}",
                                     engine_names[engine], i, truth, describe(bound),
                                     trial.describe()));
    }
    ++census.references;
  }
}

void check_nesting(const Trial& trial, Census& census) {
  for (std::size_t i = 0; i < trial.program().nodes.size(); ++i) {
    const Bound& fast = trial.claims()[0].nodes[i].bound;
    const Bound& precise = trial.claims()[1].nodes[i].bound;
    const double hair = is_finite(fast) ? (fast.hi - fast.lo) * 0x1p-20 : 0;
    const bool inside = fast.lo - hair <= precise.lo && precise.hi <= fast.hi + hair;
    if (inside && (fast.may_be_nan || !precise.may_be_nan)) continue;
    return census.fail(fmt::format("v{} has {} from the precise engine, but {} from the fast\n{}",
                                   i, describe(precise), describe(fast), trial.describe()));
  }
}

/// An analysis drops the balls of a run in which any is not finite.
void compare_balls(const Trial& trial, Census& census) {
  if (!trial.ball_claims()) return;
  const Claims& balls = *trial.ball_claims();
  const auto has_ends = [](const Claim& claim) { return is_finite(claim.bound); };
  if (!is_finite(balls.output) || !std::all_of(balls.nodes.begin(), balls.nodes.end(), has_ends))
    return;
  const double own = errbound::half_width(balls.output);
  const double fast = errbound::half_width(trial.claims()[0].output);
  census.ball_widths.push_back(own == fast ? 1 : own / fast);
}

void check_ball_widths(std::vector<double> widths, bool has_narrow) {
  REQUIRE(widths.size() > 100);
  std::sort(widths.begin(), widths.end());
  const auto at = [&](std::size_t percent) { return widths[widths.size() * percent / 100]; };
  fmt::print(
      "# balls: {} finite outputs; over the fast engine, half are within {:.4f}, 90% within {:.3f} "
      "and 99% within {:.2f}\n",
      widths.size(), at(50), at(90), at(99));
  CHECK(at(50) < 1.01);
  // A ball forgets the narrow format that it has been rounded to, so a return to it counts twice.
  CHECK(at(90) < (has_narrow ? 2.1 : 1.5));
}

void count_yield(const Claims& claims, double lowest, double highest, Yield& yield) {
  for (const Claim& claim : claims.nodes) yield.decided += claim.condition.is_decided() ? 1 : 0;
  const Bound& bound = claims.output;
  if (!is_finite(bound)) return;
  ++yield.finite;
  if (bound.lo == bound.hi) return;
  ++yield.inexact;
  const double error = std::max(highest - bound.reference, bound.reference - lowest);
  if (error >= errbound::half_width(bound) / 2) ++yield.half_used;
}

void examine(const Trial& trial, Random& random, Census& census) {
  const Execution real = trial.run(Habits::real(), random);
  // No device leaves out a conversion that clamps, so after one the real result may be outside.
  if (!real.clamped) {
    if (const auto escape = trial.escape(real)) census.fail("in real arithmetic, " + *escape);
    check_references(trial, real, census);
  }
  check_nesting(trial, census);
  compare_balls(trial, census);
  double lowest = HUGE_VAL;
  double highest = -HUGE_VAL;
  for (int i = 0; i < executions_per_program; ++i, ++census.executions) {
    const Execution execution = trial.run(Habits::draw(random), random);
    if (const auto escape = trial.escape(execution)) return census.fail(*escape);
    lowest = std::min(lowest, execution.output.to_double());
    highest = std::max(highest, execution.output.to_double());
  }
  ++census.programs;
  for (const Trace& trace : real.nodes) census.comparisons += trace.outcome ? 1 : 0;
  for (std::size_t i = 0; i < census.engines.size(); ++i) {
    count_yield(trial.claims()[i], lowest, highest, census.engines[i]);
  }
}

double share(std::uint64_t part, std::uint64_t whole) {
  return static_cast<double>(part) / static_cast<double>(std::max<std::uint64_t>(whole, 1));
}

/// Spreads at least so many executions over the field and all roundings.
template <std::invocable<const errbound::Profile&, Palette, Random&> Generate>
Census survey(const Field& field, std::uint64_t executions, const Generate& generate) {
  using enum errbound::Rounding;
  constexpr std::array roundings{nearest, nearest, nearest, nearest, nearest, nearest, nearest,
                                 nearest, nearest, nearest, zero,    up,      down,    any};
  const std::size_t settings = field.profiles.size() * roundings.size() * field.palettes.size();
  const std::uint64_t programs = executions * scale() / executions_per_program / settings + 1;
  Random random(executions);
  Census census;
  for (const errbound::Profile& profile : field.profiles) {
    errbound::Arithmetic arithmetic(profile);
    for (const errbound::Rounding rounding : roundings) {
      arithmetic.profile.rounding = rounding == nearest ? profile.rounding : rounding;
      for (const Palette palette : field.palettes) {
        for (std::uint64_t i = 0; i < programs; ++i) {
          examine(Trial(generate(profile, palette, random), arithmetic), random, census);
        }
      }
    }
  }
  CHECK(census.failures == 0);
  CHECK(census.executions >= executions * scale());
  CHECK(census.references >= census.programs);
  check_ball_widths(census.ball_widths, field.palettes.front().has_narrow);
  for (std::size_t i = 0; i < census.engines.size(); ++i) {
    const Yield& yield = census.engines[i];
    fmt::print(
        "# {}: {} executions of {} programs; {:.0f}% finite, of which {:.0f}% inexact, of "
        "which {:.0f}% half used; {} of {} comparisons decided\n",
        engine_names[i], census.executions, census.programs,
        100 * share(yield.finite, census.programs), 100 * share(yield.inexact, yield.finite),
        100 * share(yield.half_used, yield.inexact), yield.decided, census.comparisons);
    CHECK(share(yield.finite, census.programs) > 0.5);
    CHECK(share(yield.inexact, yield.finite) > 0.5);
    CHECK(share(yield.half_used, yield.inexact) > 0.1);
  }
  return census;
}

void check_comparisons(const Census& census) {
  for (const Yield& yield : census.engines) {
    CHECK(share(yield.decided, census.comparisons) > 0.3);
    CHECK(share(yield.decided, census.comparisons) < 0.9);
  }
}

TEST_CASE("no execution of a random expression escapes") {
  check_comparisons(survey(wide_field(), 600'000, any_expression));
}

TEST_CASE("no execution of a random sum escapes") { survey(wide_field(), 250'000, any_sum); }

TEST_CASE("no result of a function escapes") { survey(wide_field(), 200'000, any_call); }

TEST_CASE("no execution of a random expression with narrow formats escapes") {
  check_comparisons(survey(narrow_field(), 140'000, any_expression));
}

TEST_CASE("no execution of a random sum with narrow formats escapes") {
  survey(narrow_field(), 50'000, any_sum);
}

TEST_CASE("no result of a function with narrow formats escapes") {
  survey(narrow_field(), 70'000, any_call);
}

TEST_CASE("no execution of a chain of conversions escapes") {
  survey(narrow_field(), 160'000, any_conversions);
}

}  // namespace
}  // namespace property
