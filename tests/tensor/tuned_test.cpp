// Every tuned operation against its twin, whose precise engine has MPFR's numbers, and against real
// runs. tests/half holds the families against simulated devices too.

#include <algorithm>
#include <cmath>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <errbound/verify/check.hpp>

#include "rules/functions.hpp"
#include "support/oracle.hpp"
#include "tensor/tuned_cases.hpp"

namespace errbound::test::operations {
namespace {

using lines::Random;

/// The others have arguments of their own, which may be tighter than their twins'.
bool holds_its_twin(Tested operation) {
  return operation < Tested::stencil || operation == Tested::layers;
}

/// The twin rounds a lifted product up to a float.
bool holds_all_of(const Bound& outer, const Bound& inner, double share = 1) {
  if (inner.may_be_nan && !outer.may_be_nan) return false;
  if (inner.lo > inner.hi) return true;
  if (share == 1 && outer.lo <= inner.lo && inner.hi <= outer.hi) return true;
  const double slack = 1 + 0x1p-22;
  return (outer.reference - outer.lo) * share * slack >= outer.reference - inner.lo &&
         (outer.hi - outer.reference) * share * slack >= inner.hi - outer.reference;
}

std::string text_of(const Bound& bound) {
  return fmt::format("{} in [{}, {}]{}", bound.reference, bound.lo, bound.hi,
                     bound.may_be_nan ? " or NaN" : "");
}

template <std::invocable<Tested, Random&> Check>
void for_each_operation(std::uint64_t stream, std::size_t trials, const Check& check) {
  for (std::size_t index = 0; index < tested_names.size(); ++index) {
    for (std::size_t trial = 0; trial < trials * property::scale(); ++trial) {
      CAPTURE(trial);
      Random random((stream << 16 | index << 10) + trial);
      const lines::OnTarget on(trial);
      check(static_cast<Tested>(index), random);
    }
  }
}

void check_nested(Tested operation, Random& random) {
  const Trial trial = random_trial(random, operation, lines::all_kinds, true);
  INFO(trial.text());
  const Tolerance tuned = trial.tuned();
  REQUIRE(tuned.tuned_terms > 0);
  const Output precise = trial.precise().outputs[0];
  REQUIRE(tuned.outputs[0].shape == precise.shape);
  for (std::size_t i = 0; i < precise.size(); ++i) {
    const Bound& own = tuned.outputs[0][i];
    const double off = std::fabs(own.reference - precise[i].reference);
    // The host's doubles may overflow or underflow where MPFR's numbers do not.
    const bool is_centred =
        !(off > 1e-3 * half_width(own) + 0x1p-52 * std::fabs(own.reference) + 0x1p-1000);
    if (is_centred && (!holds_its_twin(operation) || holds_all_of(own, precise[i]))) continue;
    FAIL_CHECK(i, ": ", text_of(own), "; precisely ", text_of(precise[i]));
    break;
  }
}

TEST_CASE(
    "tuned operations have MPFR's references and hold their twins' bounds, in any arithmetic" *
    doctest::test_suite("long")) {
  for_each_operation(1, 90, check_nested);
}

TEST_CASE("so do a few, which the sanitizers see") { for_each_operation(2, 6, check_nested); }

TEST_CASE("tuned bounds are within 1.25 times their twins', and half of one would be too little" *
          doctest::test_suite("long")) {
  for_each_operation(3, 12, [](Tested operation, Random& random) {
    // No zeros, few ties and sums of some length: docs/proofs/tuned.md has the cases that may be
    // wider.
    Trial trial = random_trial(random, operation, static_cast<int>(lines::Data::sorted) + 1, false);
    while (trial.length < 32 && operation != Tested::layers) {
      trial = random_trial(random, operation, static_cast<int>(lines::Data::sorted) + 1, false);
    }
    trial.arithmetic.profile = random.among(profiles());
    if (trial.formats.compute == Format::f64) trial.arithmetic.profile = profile();
    INFO(trial.text());
    const Output tuned = trial.tuned().outputs[0];
    const Output twin = trial.twin().outputs[0];
    double widest = 0;
    double narrowest = detail::infinity;
    for (std::size_t i = 0; i < tuned.size(); ++i) {
      if (detail::is_exact(tuned[i]) || !std::isfinite(half_width(twin[i]))) continue;
      // In f64 each end is itself rounded.
      const double gap =
          std::fabs(twin[i].reference) * 0x1p-52 + 8 * info(trial.formats.compute).smallest_normal;
      widest = std::max(widest, (half_width(tuned[i]) - gap) / half_width(twin[i]));
      narrowest = std::min(narrowest, half_width(tuned[i]) / half_width(twin[i]));
      if (holds_its_twin(operation) && half_width(twin[i]) > 4 * gap)
        CHECK_FALSE(holds_all_of(tuned[i], twin[i], 0.5));
    }
    // Tuned attention's divisor is one more column of the product, so it is charged as the
    // dividend.
    const bool divides_on_cores =
        operation == Tested::attention && !trial.arithmetic.profile.tensor_cores.empty();
    CHECK(widest <= (divides_on_cores ? 2 : 1.25));
    // A softmax of exact values has the twin's very rules, so this fails if one of them is halved.
    const bool is_softmax = operation == Tested::softmax || operation == Tested::log_softmax;
    if (is_softmax && !trial.is_inexact) CHECK(narrowest > 0.75);
  });
}

void check_band(Tested operation, Random& random, std::vector<double>& ratios) {
  const Trial trial = random_trial(random, operation, lines::usual_kinds, false);
  INFO(trial.text());
  const Tolerance tuned = trial.tuned(true);
  const std::vector<double> real = trial.on_host();
  const Verdict verdict = check(tuned, Result(std::span(real), trial.formats.compute)).verdict;
  CHECK(verdict != Verdict::fail);
  CHECK(verdict != Verdict::suspect);
  const Output twin = trial.twin(true).outputs[0];
  for (std::size_t i = 0; i < twin.size(); ++i) {
    const double ratio =
        detail::tighter_reach(tuned.outputs[0], i).value() / detail::tighter_reach(twin, i).value();
    if (std::isnormal(ratio)) ratios.push_back(ratio);
  }
}

TEST_CASE("tuned bands pass real runs, and are about as wide as their twins'" *
          doctest::test_suite("long")) {
  std::array<std::vector<double>, tested_names.size()> ratios;
  for_each_operation(4, 30, [&](Tested operation, Random& random) {
    check_band(operation, random, ratios[static_cast<std::size_t>(operation)]);
  });
  for (std::size_t index = 0; index < ratios.size(); ++index) {
    std::vector<double>& own = ratios[index];
    if (own.empty()) continue;
    INFO(tested_names[index]);
    // A spread from sixteen runs is itself off by a fifth, so two such are within 1.5 of each
    // other.
    std::sort(own.begin(), own.end());
    CHECK(own[own.size() / 2] > 1 / 1.5);
    CHECK(own[own.size() / 2] < 1.5);
  }
}

TEST_CASE("a few tuned bands pass real runs, which the sanitizers see") {
  std::vector<double> ratios;
  for_each_operation(
      5, 3, [&](Tested operation, Random& random) { check_band(operation, random, ratios); });
}

}  // namespace
}  // namespace errbound::test::operations
