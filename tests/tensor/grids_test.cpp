// The tuned forms of `stencil` and `heat`. Their bounds are tighter than the precise engine's, so
// simulated and real executions are their truth.

#include <omp.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>
#include <hwy/targets.h>

#include <errbound/analysis/stretches.hpp>
#include <errbound/tensor.hpp>
#include <errbound/verify/check.hpp>

#include "io/files.hpp"
#include "tensor/built_in.hpp"
#include "tensor/grid_cases.hpp"

namespace errbound::test::grids {
namespace {

using cli::Goal;
using detail::Tuning;

const std::vector<double> five_points{0, 0.15, 0, 0.2, 0.4, 0.1, 0, 0.15, 0};

Tolerance by_path(const Case& trial, Goal goal = Goal::proof, const cli::Leg* leg = nullptr) {
  cli::Outcome outcome = trial.analyze(goal, Tuning::always, leg);
  REQUIRE(is_tuned(outcome));
  return std::move(outcome.tolerance);
}

Tolerance by_template(const Case& trial, Goal goal = Goal::proof, const cli::Leg* leg = nullptr) {
  return trial.analyze(goal, Tuning::never, leg).tolerance;
}

std::string text_of(const Bound& bound) {
  return fmt::format("{:a} in [{:a}, {:a}]", bound.reference, bound.lo, bound.hi);
}

/// Returns the largest share of its side of the bound that a result uses.
double require_within(const Tolerance& tolerance, const std::vector<double>& results) {
  double used = 0;
  for (std::size_t i = 0; i < results.size(); ++i) {
    const Bound& bound = tolerance.outputs[0][i];
    if (!(bound.lo <= results[i] && results[i] <= bound.hi)) {
      FAIL(fmt::format("element {} is {:a}, not {}", i, results[i], text_of(bound)));
    }
    const double error = results[i] - bound.reference;
    if (error == 0) continue;
    used = std::max(used, error / ((error > 0 ? bound.hi : bound.lo) - bound.reference));
  }
  return used;
}

/// The largest ratio of an element's tolerance, less an allowance, to the template's. All else must
/// be the same.
double ratio_to_template(const Tolerance& ours, const Tolerance& theirs, double allowance = 0) {
  const Output& own = ours.outputs.at(0);
  const Output& other = theirs.outputs.at(0);
  REQUIRE(own.shape == other.shape);
  CHECK(own.name == other.name);
  CHECK(own.format == other.format);
  CHECK(ours.arithmetic == theirs.arithmetic);
  CHECK(ours.advice == theirs.advice);
  CHECK(ours.caveats == theirs.caveats);
  CHECK(ours.unordered_sum.terms == theirs.unordered_sum.terms);
  double ratio = 0;
  for (std::size_t i = 0; i < own.size(); ++i) {
    const double width = half_width(other[i]);
    // In f64 the ends and the references are themselves rounded, and the template's underflow.
    const double gap = width == 0 ? 0 : std::fabs(other[i].reference) * 0x1p-52 + 0x1p-1074;
    if (std::fabs(own[i].reference - other[i].reference) > 1e-6 * width + gap + 0x1p-1070 ||
        (width == 0 && half_width(own[i]) != 0)) {
      FAIL(fmt::format("element {} is {}, not {}", i, text_of(own[i]), text_of(other[i])));
    }
    if (width > 0) ratio = std::max(ratio, (half_width(own[i]) - gap - allowance) / width);
  }
  return ratio;
}

/// The bounds are not nested. Where the template's end falls on a value of the format and the
/// sweep's just beyond it, that moves on by one rounding. So each step may add a gap of the largest
/// value, and the later steps enlarge it by their gain.
double gaps_of_all_steps(const Case& trial) {
  double gain = trial.is_heat() ? 1 : 0;
  for (const double weight : trial.weights) gain += std::fabs(weight);
  double largest = 0;
  for (const double x : trial.start) largest = std::max(largest, std::fabs(x));
  const auto steps = static_cast<double>(trial.steps);
  const FormatInfo& format = info(trial.storage());
  return steps * std::pow(std::max(gain, 1.0), steps) *
         std::max(largest * format.epsilon, format.smallest_subnormal);
}

bool are_equal(const Output& a, const Output& b) {
  const auto same_bound = [](const Bound& x, const Bound& y) {
    return x.reference == y.reference && x.lo == y.lo && x.hi == y.hi;
  };
  const auto same_band = [](const Band& x, const Band& y) {
    return x.spread == y.spread && x.slack == y.slack;
  };
  return std::ranges::equal(a.bounds, b.bounds, same_bound) &&
         std::ranges::equal(a.typical.elements, b.typical.elements, same_band) &&
         a.typical.whole_limit == b.typical.whole_limit;
}

/// The mean error that the band lets pass.
double band_width(const Tolerance& tolerance) {
  const TypicalBand& typical = tolerance.outputs[0].typical;
  double total = 0;
  for (const Band& band : typical.elements) total += band.slack + typical.whole_limit * band.spread;
  return total / static_cast<double>(typical.elements.size());
}

Case usual_case(bool is_heat, const std::string& format, const Shape& shape, std::size_t steps,
                property::Random& random) {
  return is_heat ? heat_case(format, shape, 0.1, steps, random)
                 : stencil_case(format, shape, {3, 3}, five_points, steps);
}

TEST_CASE("swept grids hold simulated executions, and are as tight as the template" *
          doctest::test_suite("long")) {
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  std::vector<double> ratios;
  for (std::uint64_t index = 0; index < 240 * property::scale(); ++index) {
    property::Random random(index);
    const Case trial = random_case(random);
    INFO("case ", index, ": ", trial.text());
    hwy::SetSupportedTargetsForTest(random.among(targets));
    const cli::Outcome ours = trial.analyze(Goal::proof, Tuning::always);
    hwy::SetSupportedTargetsForTest(0);
    REQUIRE(is_tuned(ours));
    const Tolerance theirs = by_template(trial);
    CHECK(ratio_to_template(ours.tolerance, theirs, gaps_of_all_steps(trial)) <= 1.05);
    ratios.push_back(ratio_to_template(ours.tolerance, theirs));
    for (int run = 0; run < 2; ++run) require_within(ours.tolerance, simulated(trial, random));
  }
  // In most grids no cell needs that.
  std::sort(ratios.begin(), ratios.end());
  CHECK(ratios[ratios.size() / 2] <= 1.05);
}

TEST_CASE("swept grids have the precise engine's references, on every target") {
  property::Random random(1);
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (const bool is_heat : {false, true}) {
    for (const char* format : {"f32", "f64"}) {
      Case trial = usual_case(is_heat, format, {9, 21}, 10, random);
      fill(trial, Field::positive, random);
      Case precise = trial;
      precise.options.engine = "precise";
      const Tolerance truth = by_template(precise);
      for (const std::int64_t target : targets) {
        INFO(trial.text(), " on ", std::string(hwy::TargetName(target)));
        hwy::SetSupportedTargetsForTest(target);
        const Tolerance ours = by_path(trial, Goal::bound);
        hwy::SetSupportedTargetsForTest(0);
        CHECK(ratio_to_template(ours, truth) <= 1.05);
        CHECK(check(ours, on_host(trial, 0, false)).verdict == Verdict::pass);
      }
    }
  }
}

TEST_CASE("the worst real orders use much of a stencil's tuned bound") {
  property::Random random(2);
  for (const char* format : {"f32", "f64"}) {
    for (const std::vector<double>& weights :
         {std::vector{0.3, 0.5, 0.2}, {0.001, 0.998, 0.001}, {0.3, 0.7, 0}, {0.25, 0.5, 0.25}}) {
      for (const std::size_t steps : {1, 8}) {
        Case trial = stencil_case(format, {600}, {3}, weights, steps);
        fill(trial, Field::positive, random);
        INFO(trial.text());
        const Tolerance tolerance = by_path(trial);
        const double used = std::max(require_within(tolerance, at_worst(trial, 1)),
                                     require_within(tolerance, at_worst(trial, -1)));
        CHECK(used > (steps == 1 ? 0.8 : 0.3));
      }
    }
  }
}

TEST_CASE("a pulse keeps the template's tolerance through the subnormals, and zeros stay exact") {
  property::Random random(3);
  for (const char* profile : {"portable", "ieee"}) {
    for (const bool is_heat : {false, true}) {
      for (const char* format : {"f32", "f64"}) {
        Case trial = is_heat ? heat_case(format, {5, 70}, 0, 50, random)
                             : stencil_case(format, {130}, {3}, {0.03, 0.95, 0.02}, 50);
        trial.options.profile = profile;
        trial.start.assign(element_count(trial.shape), 0);
        trial.start[is_heat ? 141 : 1] = trial.storage() == Format::f64 ? 0x1p-900 : 1;
        INFO(trial.text());
        const Tolerance tolerance = by_path(trial);
        CHECK(ratio_to_template(tolerance, by_template(trial)) <= 1.05);
        require_within(tolerance, on_host(trial, 0, false));
        CHECK(half_width(tolerance.outputs[0][is_heat ? 205 : 120]) == 0);
      }
    }
  }
}

TEST_CASE("a power of two may lift a subnormal that was kept wide, and round it more finely") {
  property::Random random(8);
  Case trial = stencil_case("f32", {2000, 3}, {3}, {0.3, 0x1p20, 0.7}, 2);
  trial.options.profile = "ieee";
  const auto held = [](double x) -> double { return static_cast<float>(x); };
  std::vector<double> results;
  for (std::size_t row = 0; row < trial.shape[0]; ++row) {
    const double left = held(0x1p-128 * (1 + random.fraction()));
    const double right = held(0x1p-128 * (1 + random.fraction()));
    const double first = trial.weights[0] * left;
    const double last = trial.weights[2] * right;
    const double lifted = held(trial.weights[1] * (first + last));
    trial.start.insert(trial.start.end(), {left, 0, right});
    results.insert(results.end(), {left, held(held(lifted + first) + last), right});
  }
  require_within(by_path(trial), results);
}

TEST_CASE("a swept stencil's last sums may be regrouped with a later addition") {
  property::Random random(11);
  const std::vector<float> weights{0.3F, -0.5F, 0.2F};
  std::vector<float> x(20'000);
  std::vector<float> y(x.size());
  for (float& value : x) value = static_cast<float>(random.fraction());
  for (float& value : y) value = static_cast<float>(1000 + random.fraction());
  const auto step_from = [&](const std::vector<float>& state, std::vector<float> totals) {
    for (std::size_t i = 1; i + 1 < state.size(); ++i) {
      for (std::size_t j = 0; j < 3; ++j)
        totals[i] = std::fma(weights[j], state[i + j - 1], totals[i]);
    }
    totals.front() += state.front();
    totals.back() += state.back();
    return totals;
  };
  std::vector<float> state = x;
  for (std::size_t steps = 1; steps <= 3; ++steps) {
    const auto kernel = [steps](auto u, auto w, auto v) { return v + stencil(u, w, steps); };
    const Tolerance tolerance =
        analyze<float>(profile("ieee"), kernel, tensor(x), tensor(weights), tensor(y));
    REQUIRE(tolerance.tuned_terms > 0);
    const Report report = check(tolerance, step_from(state, y));
    CHECK_MESSAGE(report.verdict == Verdict::pass, to_string(report));
    state = step_from(state, std::vector<float>(x.size()));
  }
}

TEST_CASE("a swept stencil in f64 holds the unrounded results that a later operation may see") {
  property::Random random(12);
  const std::vector<double> weights{0.3};
  std::vector<double> x(40'000);
  for (double& value : x) value = random.fraction();
  const auto kernel = [](auto u, auto w) { return stencil(u, w); };
  const Tolerance tolerance = prove<double>(profile("ieee"), kernel, tensor(x), tensor(weights));
  REQUIRE(tolerance.tuned_terms > 0);
  std::size_t held = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    const Bound& bound = tolerance.outputs[0][i];
    held += std::fma(0.3, x[i], -bound.lo) >= 0 && std::fma(0.3, x[i], -bound.hi) <= 0 ? 1 : 0;
  }
  CHECK(held == x.size());
}

TEST_CASE("an output in the sweep may saturate") {
  const io_test::ScratchFile profile(
      R"({"base": "cuda", "formats": {"f16": {"overflow": "saturate"}}})");
  for (const double sign : {1, -1}) {
    Case trial = stencil_case("f32", {20}, {3}, {0.3, 0.5, 0.2}, 1);
    trial.options.profile = profile.path().string();
    trial.options.output = "f16";
    trial.start.assign(20, sign * 100'001);
    require_within(by_path(trial), std::vector(20, sign * info(Format::f16).largest));
  }
}

TEST_CASE("a narrow memory may round down the subnormal that the clamp of heat passes") {
  property::Random random(9);
  Case trial = heat_case("f16", {3, 3}, 0, 1, random);
  trial.options.rounding = "down";
  trial.options.output = "f16";
  trial.cells[1] = trial.cells[7] = kernels::Cell::fixed;
  trial.start = {0, 0.5, 0, 0, 0, 0, 0, -0.5, 0};
  const double lowest = -info(Format::f16).smallest_subnormal;
  REQUIRE(by_template(trial).outputs[0][4].lo == lowest);
  CHECK(by_path(trial).outputs[0][4].lo == lowest);
}

TEST_CASE("exact steps in the sweep have no tolerance") {
  property::Random random(4);
  for (const char* format : {"f32", "f64"}) {
    Case trial = stencil_case(format, {40, 40}, {3, 3}, {0, 1, 0, 1, -4, 1, 0, 1, 0}, 6);
    fill(trial, Field::whole, random);
    const Tolerance tolerance = by_path(trial, Goal::bound);
    const std::vector<double> results = on_host(trial, 0, false);
    require_within(tolerance, results);
    CHECK(std::ranges::all_of(tolerance.outputs[0].bounds, detail::is_exact));

    // These partial sums need every bit of the format.
    const double gap = info(trial.storage()).epsilon / 2;
    Case level = stencil_case(format, {40}, {3}, {0.25 + gap, 0.5 - 2 * gap, 0.25 + gap}, 6);
    level.start.assign(40, 1);
    CHECK(std::ranges::all_of(by_path(level).outputs[0].bounds, detail::is_exact));
    level.weights[1] += gap;
    CHECK_FALSE(detail::is_exact(by_path(level).outputs[0][20]));
  }
}

TEST_CASE("swept grids do not depend on threads or on the host's modes") {
  property::Random random(5);
  const int threads = omp_get_max_threads();
  for (const bool is_heat : {false, true}) {
    Case trial = usual_case(is_heat, "f32", {190, 70}, 21, random);
    fill(trial, Field::positive, random);
    omp_set_num_threads(1);
    const Tolerance alone = by_path(trial, Goal::bound);
    omp_set_num_threads(3);
#pragma omp parallel
    std::fesetround(FE_UPWARD);
    const cli::Outcome shared = trial.analyze(Goal::bound, Tuning::when_large);
#pragma omp parallel
    std::fesetround(FE_TONEAREST);
    omp_set_num_threads(threads);
    CHECK(is_tuned(shared));
    CHECK(are_equal(alone.outputs[0], shared.tolerance.outputs[0]));
    CHECK(check(alone, on_host(trial, 1, true)).verdict == Verdict::pass);
  }
}

TEST_CASE("a leg in the sweep starts from all that the written state may stand for") {
  for (std::uint64_t index = 0; index < 40 * property::scale(); ++index) {
    property::Random random(index + 1'000'000);
    Case trial = random_case(random);
    trial.options.output.reset();
    if (trial.start.size() > 1000 || trial.steps == 1) continue;
    INFO("case ", index, ": ", trial.text());
    const cli::Request request = trial.request();
    const cli::Leg leg{detail::resumed_from({5, trial.start}, request.arithmetic, request.formats),
                       5 + trial.steps};
    const Tolerance ours = by_path(trial, Goal::proof, &leg);
    CHECK(ratio_to_template(ours, by_template(trial, Goal::proof, &leg),
                            gaps_of_all_steps(trial)) <= 1.05);
    for (std::size_t i = 0; i < trial.start.size(); ++i) {
      trial.start[i] = index % 2 == 0 ? leg.start->ranges[i].lo : leg.start->ranges[i].hi;
    }
    require_within(ours, simulated(trial, random, true));
  }
}

TEST_CASE("a tuned bound names the step at which it gave out") {
  property::Random random(6);
  Case trial = stencil_case("f32", {1100}, {3}, {0.45, 0.9, -0.45}, 40);
  fill(trial, Field::either_sign, random);
  const auto step_in = [](const Tolerance& tolerance) {
    const std::string note = tolerance.outputs[0].notes.at(0);
    const std::string start = "the proven bound gave out at step ";
    REQUIRE(note.starts_with(start));
    CHECK(note.find(" of 40;") != std::string::npos);
    return std::stoi(note.substr(start.size()));
  };
  const int ours = step_in(by_path(trial));
  const int theirs = step_in(by_template(trial));
  CHECK(theirs <= ours);
  CHECK(ours <= theirs + 2);
  trial.steps = static_cast<std::size_t>(ours) - 1;
  CHECK(by_path(trial).outputs[0].notes.empty());
}

TEST_CASE("grids leave to the template what they cannot bound, and give its errors") {
  property::Random random(7);
  for (const bool is_heat : {false, true}) {
    Case usual = usual_case(is_heat, "f32", {8, 8}, 3, random);
    fill(usual, Field::positive, random);
    std::vector<Case> others(4, usual);
    others[0].start[20] = NAN;
    others[1].start[20] = HUGE_VAL;
    others[2].options.order = "source";
    others[3].options.operand = "tf32";
    for (const Case& trial : others) {
      CHECK_FALSE(is_tuned(trial.analyze(Goal::proof, Tuning::always)));
    }
    usual.options.order = "depth=1";
    CHECK_THROWS_WITH_AS(usual.analyze(Goal::proof, Tuning::always),
                         doctest::Contains("order depth=1"), Error);
  }
  Case growing = stencil_case("f32", {50}, {3}, {100, 100, 100}, 20);
  fill(growing, Field::positive, random);
  CHECK_FALSE(is_tuned(growing.analyze(Goal::proof, Tuning::always)));
  Case open = heat_case("f32", {5, 5}, 0, 2, random);
  fill(open, Field::positive, random);
  open.cells[1] = kernels::Cell::free;
  CHECK_THROWS_WITH_AS(open.analyze(Goal::proof, Tuning::always),
                       doctest::Contains("border cell [0, 1] is free"), Error);
}

TEST_CASE("the band of a swept grid allows for a bf16 memory just above the subnormals") {
  property::Random random(10);
  Case trial = stencil_case("bf16", {300}, {3}, {0.3, 0.4, 0.3}, 40);
  trial.options.profile = "ieee";
  trial.options.output = "bf16";
  for (std::size_t i = 0; i < trial.shape[0]; ++i) {
    trial.start.push_back(std::ldexp(random.between(128, 255), -129));
  }
  const Report report = check(by_path(trial, Goal::bound), on_host(trial, 0, false));
  CHECK_MESSAGE(report.verdict == Verdict::pass, to_string(report));
}

TEST_CASE("the band of a swept grid passes a fused mean of many cells" *
          doctest::test_suite("long")) {
  for (std::uint64_t seed = 0; seed < 6; ++seed) {
    property::Random random(seed);
    Case trial = stencil_case("f32", {20, 20}, {5, 5}, std::vector<double>(25, 1.0F / 25), 200);
    fill(trial, Field::positive, random);
    const Report report = check(by_path(trial, Goal::bound), on_host(trial, 0, true));
    CHECK_MESSAGE(report.verdict == Verdict::pass, to_string(report));
  }
}

TEST_CASE("the band of a swept grid passes real runs, and is as sharp as the template's" *
          doctest::test_suite("long")) {
  double log_ratios = 0;
  const std::uint64_t count = 40 * property::scale();
  for (std::uint64_t index = 0; index < count; ++index) {
    property::Random random(index + 2'000'000);
    const std::string format = random.pick({"f32", "f32", "f64", "f16"});
    const std::size_t steps = random.pick({1, 20, 60});
    const double rate = 0.25 * std::exp2(-8 * random.fraction());
    Case trial =
        random.chance(0.4) ? heat_case(format, {9, 12}, random.pick({0.0, 0.1}), steps, random)
        : random.coin()    ? stencil_case(format, {100}, {3}, {rate, 1 - 2 * rate, rate}, steps)
                           : stencil_case(format, {10, 12}, {3, 3},
                                          {0, rate, 0, rate, 1 - 4 * rate, rate, 0, rate, 0}, steps);
    trial.dt = 4 * rate;
    const auto [rounding, mode] = random.pick<std::pair<const char*, int>>(
        {{"up", FE_UPWARD}, {"zero", FE_TOWARDZERO}, {"any", FE_DOWNWARD}});
    if (format != "f16" && random.chance(0.2)) trial.options.rounding = rounding;
    trial.options.profile = random.pick({"portable", "ieee"});
    fill(trial, random.pick({Field::positive, Field::constant, Field::constant, Field::smooth}),
         random);
    INFO("case ", index, ": ", trial.text());
    const Tolerance ours = by_path(trial, Goal::bound);
    for (int run = 0; run < 3; ++run) {
      std::fesetround(trial.options.rounding ? mode : FE_TONEAREST);
      const std::vector<double> results = on_host(trial, random.below(5), random.coin());
      std::fesetround(FE_TONEAREST);
      const Report report = check(ours, results);
      CHECK_MESSAGE(report.verdict == Verdict::pass, to_string(report));
    }
    if (ours.outputs[0].typical.empty()) continue;
    const double ratio = band_width(ours) / band_width(by_template(trial, Goal::bound));
    CHECK(ratio < 6);
    log_ratios += std::log(ratio);
  }
  CHECK(std::exp(log_ratios / static_cast<double>(count)) < 1.2);
}

}  // namespace
}  // namespace errbound::test::grids
