// No simulated execution escapes either engine, and the bounds are worth having.

#include <algorithm>
#include <array>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include "property/generate.hpp"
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
  int failures = 0;

  void fail(const std::string& message) {
    if (++failures <= 3) FAIL_CHECK(message);
  }
};

/// Whether a reference's own last bits may decide its value: at a jump, or in a vast angle.
bool is_chaotic(const Node& node, const Claim& claim) {
  const double width = claim.bound.hi - claim.bound.lo;
  if (node.step == Step::select) return !claim.condition.is_decided();
  if (node.step >= Step::floor && node.step <= Step::round) return width > 0;
  const bool periodic = node.function == Operation::sin || node.function == Operation::cos;
  return node.step == Step::function && periodic && width >= 2;
}

/// Each reference is the real result, but for its rounding and a negligible share of the bound.
void check_references(const Trial& trial, const Execution& real, Census& census) {
  std::array negligible{0x1p-30, 0x1p-60};
  for (std::size_t i = 0; i < real.nodes.size(); ++i) {
    const Claim& fast = trial.claims()[0].nodes[i];
    if (!is_finite(fast.bound) || is_chaotic(trial.program().nodes[i], fast)) return;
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
  if (const auto escape = trial.escape(real)) census.fail("in real arithmetic, " + *escape);
  check_references(trial, real, census);
  check_nesting(trial, census);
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

/// Spreads at least so many executions over all profiles, roundings and formats.
template <std::invocable<const errbound::Profile&, Format, Random&> Generate>
Census survey(std::uint64_t executions, const Generate& generate) {
  using enum errbound::Rounding;
  constexpr std::array roundings{nearest, nearest, nearest, nearest, nearest, nearest, nearest,
                                 nearest, nearest, nearest, zero,    up,      down,    any};
  const std::size_t settings =
      errbound::profiles().size() * roundings.size() * errbound::formats.size();
  const std::uint64_t programs = executions * scale() / executions_per_program / settings + 1;
  Random random(executions);
  Census census;
  for (const errbound::Profile& profile : errbound::profiles()) {
    errbound::Arithmetic arithmetic(profile);
    for (const errbound::Rounding rounding : roundings) {
      arithmetic.profile.rounding = rounding;
      for (const errbound::FormatInfo& format : errbound::formats) {
        for (std::uint64_t i = 0; i < programs; ++i) {
          examine(Trial(generate(profile, format.format, random), arithmetic), random, census);
        }
      }
    }
  }
  CHECK(census.failures == 0);
  CHECK(census.executions >= executions * scale());
  CHECK(census.references >= census.programs);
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

TEST_CASE("no execution of a random expression escapes") {
  const Census census =
      survey(600'000, [](const errbound::Profile&, Format format, Random& random) {
        return random_expression(format, random);
      });
  for (const Yield& yield : census.engines) {
    CHECK(share(yield.decided, census.comparisons) > 0.3);
    CHECK(share(yield.decided, census.comparisons) < 0.9);
  }
}

TEST_CASE("no execution of a random sum escapes") {
  survey(250'000, [](const errbound::Profile&, Format format, Random& random) {
    return random_sum(format, random_order_kind(random), random);
  });
}

TEST_CASE("no result of a function escapes") {
  survey(200'000, [](const errbound::Profile& profile, Format format, Random& random) {
    const Operation operation = random.among(errbound::operations);
    return random_call(format, operation, profile[format][operation], random);
  });
}

}  // namespace
}  // namespace property
