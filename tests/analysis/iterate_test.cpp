// iterate and verify_stretches, against runs in this machine's floats.

#include <algorithm>
#include <array>
#include <cfenv>
#include <cmath>
#include <cstddef>
#include <map>

#include <span>
#include <string>
#include <thread>
#include <type_traits>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <errbound/errbound.hpp>
#include <errbound/io/array.hpp>
#include <errbound/kernels/train.hpp>

#include "property/random.hpp"
#include "support/messages.hpp"

namespace errbound::test::iteration {
namespace {

using Floats = std::vector<float>;

static_assert(std::is_trivially_copyable_v<Affine<float>>);

double widest(const Output& output) {
  double width = 0;
  for (const Bound& bound : output.bounds) width = std::max(width, half_width(bound));
  return width;
}

struct Iris {
  Floats x;
  std::vector<int> y;
};

/// With a column of ones.
Iris iris(bool standardised) {
  const auto raw = read_array(ERRBOUND_TEST_DATA "/iris-x.csv").rounded_to(Format::f64);
  const auto labels = read_array(ERRBOUND_TEST_DATA "/iris-y.csv").integers();
  Iris data{Floats(150 * std::size_t{5}, 1), {labels.begin(), labels.end()}};
  for (std::size_t j = 0; j < 4; ++j) {
    double mean = 0;
    double variance = 0;
    for (std::size_t i = 0; i < 150; ++i) mean += raw[4 * i + j] / 150;
    for (std::size_t i = 0; i < 150; ++i) variance += std::pow(raw[4 * i + j] - mean, 2) / 150;
    for (std::size_t i = 0; i < 150; ++i) {
      const double value = raw[4 * i + j];
      data.x[5 * i + j] =
          static_cast<float>(standardised ? (value - mean) / std::sqrt(variance) : value);
    }
  }
  return data;
}

/// The samples first, first + stride and so on, around the end.
Iris reordered(const Iris& data, std::size_t stride, std::size_t count = 150) {
  Iris result;
  for (std::size_t k = 0; k < count; ++k) {
    const std::size_t i = k * stride % 150;
    result.x.insert(result.x.end(), &data.x[5 * i], &data.x[5 * i] + 5);
    result.y.push_back(data.y[i]);
  }
  return result;
}

Tolerance training_bound(const Iris& data, float lambda, float rate, const Schedule& steps) {
  const auto step = [](auto... arguments) { return kernels::train_step(arguments...); };
  return prove_iteration<float>(profile(), step, Floats(15), steps, data.x, data.y, lambda, rate,
                                kernels::Shift::by_maximum);
}

Floats trained(const Iris& data, float lambda, float rate, std::size_t steps) {
  return kernels::train<float>(data.x, data.y, 3, lambda, rate, steps, kernels::Shift::by_maximum);
}

TEST_CASE("training on standardised data stays within 1e-4" * doctest::test_suite("long")) {
  // The bound has all but settled by step 250.
  const std::size_t steps = property::scale() > 1 ? 1000 : 250;
  const Iris data = iris(true);
  const Tolerance tolerance = training_bound(data, 0x1p-4F, 0.5F, steps);
  fmt::print("# iris, standardised: {:.3g} after {} steps\n", widest(tolerance.outputs[0]), steps);
  CHECK(widest(tolerance.outputs[0]) <= 1e-4);
  const auto verdict = [&](const Iris& own) {
    return check(tolerance, trained(own, 0x1p-4F, 0.5F, steps)).verdict;
  };
  for (const std::size_t stride : {1, 7, 149})
    CHECK(verdict(reordered(data, stride)) == Verdict::pass);
  CHECK(verdict(reordered(data, 1, 149)) == Verdict::fail);
}

TEST_CASE("training on raw data stays bounded" * doctest::test_suite("long")) {
  const std::size_t steps = property::scale() > 1 ? 1000 : 300;
  const Iris data = iris(false);
  const Tolerance tolerance = training_bound(data, 0x1p-7F, 0x1p-5F, steps);
  fmt::print("# iris, raw: {:.3g} after {} steps\n", widest(tolerance.outputs[0]), steps);
  CHECK(widest(tolerance.outputs[0]) <= 2e-6 * static_cast<double>(steps));
  CHECK(check(tolerance, trained(reordered(data, 7), 0x1p-7F, 0x1p-5F, steps)));
}

template <Real T>
std::vector<T> diffuse(std::span<const T> u, std::size_t n, T r) {
  std::vector<T> next(u.begin(), u.end());
  for (std::size_t i = n; i + n < u.size(); ++i) {
    if (i % n == 0 || i % n == n - 1) continue;
    next[i] = u[i] + r * (u[i - n] + u[i + n] + u[i - 1] + u[i + 1] - 4 * u[i]);
  }
  return next;
}

constexpr auto diffusion = [](auto u, std::size_t n, auto r) { return diffuse(u, n, r); };

Floats noise(std::size_t size) {
  property::Random random(511);
  Floats values(size);
  for (float& value : values) value = static_cast<float>(random.fraction());
  return values;
}

TEST_CASE("a diffusion in increment form gains at most 8e-7 in a step" *
          doctest::test_suite("long")) {
  const bool in_full = property::scale() >= 10;
  const std::size_t n = in_full ? 256 : 40;
  const std::size_t steps = in_full ? 1000 : 100;
  const Floats u = noise(n * n);
  const Tolerance tolerance = prove_iteration<float>(profile(), diffusion, u, steps, n, 0.2);
  fmt::print("# diffusion, {} by {}: {:.3g} after {} steps\n", n, n, widest(tolerance.outputs[0]),
             steps);
  CHECK(widest(tolerance.outputs[0]) <= 8e-7 * static_cast<double>(steps));
  CHECK(half_width(tolerance.outputs[0][0]) == 0);
  const auto verdict = [&](float r) {
    Floats state = u;
    for (std::size_t step = 0; step < steps; ++step) state = diffuse<float>(state, n, r);
    return check(tolerance, state).verdict;
  };
  CHECK(verdict(0.2F) == Verdict::pass);
  CHECK(verdict(0.18F) == Verdict::fail);
}

constexpr std::size_t wave_cells = 256;

/// The state is the present wave, and then the one before.
template <Real T>
std::vector<T> leapfrog(std::span<const T> u, T courant_squared) {
  std::vector<T> next(u.begin(), u.end());
  for (std::size_t i = 1; i + 1 < wave_cells; ++i) {
    next[i] = 2 * u[i] - u[wave_cells + i] + courant_squared * (u[i - 1] - 2 * u[i] + u[i + 1]);
    next[wave_cells + i] = u[i];
  }
  return next;
}

/// The same sums in another order, and fused.
Floats regrouped_leapfrog(std::span<const float> u, float courant_squared) {
  Floats next(u.begin(), u.end());
  for (std::size_t i = 1; i + 1 < wave_cells; ++i) {
    const float curvature = std::fma(-2.0F, u[i], u[i + 1] + u[i - 1]);
    next[i] = std::fma(2.0F, u[i], std::fma(courant_squared, curvature, -u[wave_cells + i]));
    next[wave_cells + i] = u[i];
  }
  return next;
}

TEST_CASE("a wave equation passes, and a coefficient wrong by 0.1% does not" *
          doctest::test_suite("long")) {
  const int steps = property::scale() > 1 ? 2000 : 400;
  Floats pulse(2 * wave_cells);
  for (std::size_t i = 1; i + 1 < wave_cells; ++i) {
    const double x = static_cast<double>(i) / (wave_cells - 1);
    pulse[i] = pulse[wave_cells + i] = static_cast<float>(std::exp(-std::pow((x - 0.3) / 0.05, 2)));
  }
  const Tolerance tolerance = iterate<float>(
      profile(), [](auto u, auto c) { return leapfrog(u, c); }, pulse, steps, 0.25F);
  const auto report = [&](auto device, float courant_squared) {
    Floats u = pulse;
    for (int step = 0; step < steps; ++step) u = device(u, courant_squared);
    return check(tolerance, u);
  };
  const Report right = report(leapfrog<float>, 0.25F);
  const Report wrong = report(leapfrog<float>, 0.25F * 1.001F);
  fmt::print("# wave: proven {:.3g}, typical {:.3g} after {} steps; the wrong one is {}\n",
             right.max_tolerance, right.typical.value().max_tolerance, steps, name(wrong.verdict));
  CHECK(right.verdict == Verdict::pass);
  CHECK(report(regrouped_leapfrog, 0.25F).verdict == Verdict::pass);
  CHECK((wrong.verdict == Verdict::suspect || wrong.verdict == Verdict::fail));
  CHECK(right.max_tolerance <= 3e-5 * steps);
}

constexpr auto logistic = [](auto x, auto r) { return r * x * (1 - x); };

/// The state after every `stride` steps. One step uses another rate, unless `wrong_step` is 0.
std::map<int, float> logistic_run(int steps, int stride, int wrong_step = 0) {
  std::map<int, float> states{{0, 0.3F}};
  float x = 0.3F;
  for (int step = 1; step <= steps; ++step) {
    x = logistic(x, step == wrong_step ? 3.874F : 3.875F);
    if (step % stride == 0) states[step] = x;
  }
  return states;
}

TEST_CASE("the report names the step at which chaos ends the proven bound") {
  const Tolerance tolerance = iterate<float>(profile(), logistic, 0.3F, {0, 10, 200}, 3.875F);
  const std::map<int, float> run = logistic_run(200, 10);
  CHECK(half_width(tolerance.outputs[0][0]) == 0);
  CHECK(tolerance.outputs[1].notes.empty());
  CHECK(check(tolerance, named("step10", run.at(10))).verdict == Verdict::pass);
  const Report last = check(tolerance, named("result", run.at(200)));
  CHECK(last.verdict == Verdict::inconclusive);
  REQUIRE(tolerance.outputs[2].notes.size() == 1);
  const std::string lead = "the proven bound gave out at step ";
  check_has(to_string(last), lead);
  const int step = std::stoi(tolerance.outputs[2].notes[0].substr(lead.size()));
  const Tolerance around =
      prove_iteration<float>(profile(), logistic, 0.3F, {step - 1, step}, 3.875F);
  CHECK(half_width(around.outputs[0][0]) < around.outputs[0][0].reference / 4);
  CHECK(half_width(around.outputs[1][0]) >= around.outputs[1][0].reference / 4);
  CHECK(step > 20);
}

TEST_CASE("stretches verify a chaotic run, and the first wrong one is named") {
  const StretchReport right =
      verify_stretches<float>(profile(), logistic, logistic_run(2000, 8), 3.875F);
  CHECK(right.stretches.size() == 250);
  CHECK(right.verdict() == Verdict::pass);
  CHECK(right.first_wrong() == nullptr);
  const StretchReport wrong =
      verify_stretches<float>(profile(), logistic, logistic_run(2000, 8, 1234), 3.875F);
  CHECK(wrong.verdict() == Verdict::fail);
  check_has(to_string(wrong),
            "fail: 249 of 250 stretches pass; the first wrong one is from step 1232 to step 1240");
  CHECK(verify_stretches<float>(profile(), logistic, logistic_run(400, 200), 3.875F).verdict() ==
        Verdict::inconclusive);
}

TEST_CASE("a device may go on from a wider state than it wrote out") {
  std::map<int, float> states{{0, 0.3F}};
  double x = 0.3F;
  for (int step = 1; step <= 300; ++step) states[step] = static_cast<float>(x = logistic(x, 3.875));
  CHECK(verify_stretches<float>(profile("ieee"), logistic, states, 3.875F).verdict() !=
        Verdict::fail);
}

TEST_CASE("a state that overflowed or was flushed on its way out starts no false fail") {
  const auto there_and_back = []<Real T>(T x, std::size_t step, T first, T second) {
    return x * (step == 0 ? first : second);
  };
  const auto verdict = [&](const std::map<int, float>& states, float first, float second) {
    return verify_stretches<float>(profile(), there_and_back, states, step_number, first, second)
        .verdict();
  };
  // The device keeps x in a double.
  CHECK(verdict({{0, 0x1p70F}, {1, INFINITY}, {2, 0x1p70F}}, 0x1p70F, 0x1p-70F) != Verdict::fail);
  CHECK(verdict({{0, 0x1p-65F}, {1, 0.0F}, {2, 0x1p-65F}}, 0x1p-65F, 0x1p65F) != Verdict::fail);
  CHECK(verdict({{0, 0x1p-65F}, {1, 0.0F}, {2, 0x1p-59F}}, 0x1p-65F, 0x1p65F) == Verdict::fail);
}

TEST_CASE("a step may know its number, in a stretch too") {
  const auto forced = [](auto x, std::size_t step) { return x / 2 + step; };
  CHECK(iterate<float>(profile(), forced, 0.0F, 4, step_number).outputs[0][0].reference == 4.25);
  const std::map<int, float> states{{2, 1}, {3, 2.5}, {4, 4.25}};
  CHECK(verify_stretches<float>(profile(), forced, states, step_number));
}

TEST_CASE("an oscillator in f64 gains only in proportion to the steps") {
  const auto turn = []<Real T>(std::span<const T> state) {
    const T velocity = state[1] - state[0] * 0.125;
    return std::array{state[0] + velocity * 0.125, velocity};
  };
  const Tolerance tolerance =
      prove_iteration<double, Precise>(profile(), turn, std::vector{1.0, 0.0}, 1000);
  std::array<Mp, 2> real{1, 0};
  std::array<double, 2> run{1, 0};
  for (int step = 0; step < 1000; ++step) {
    real = turn(std::span<const Mp>(real));
    run = turn(std::span<const double>(run));
  }
  CHECK(tolerance.outputs[0][0].reference == static_cast<double>(real[0]));
  CHECK(check(tolerance, std::vector(run.begin(), run.end())));
  CHECK(widest(tolerance.outputs[0]) < 1000 * 5 * 0x1p-53);
}

TEST_CASE("iterate keeps what the plain bound knows: exact values, NaN and overflow") {
  const auto step = []<Real T>(std::span<const T> x) {
    return std::vector<T>{x[0] + x[0] - x[0] + 1, x[1] * 2, x[2] * 1e10F};
  };
  const Output output = prove_iteration<float>(profile(), step, Floats{0, NAN, 3}, 5).outputs[0];
  CHECK((output[0].lo == 5 && output[0].hi == 5));
  CHECK((output[1].may_be_nan && output[1].lo > output[1].hi));
  CHECK(std::isinf(output[2].hi));
  check_has(output.notes.at(1), "may overflow");
}

TEST_CASE("a branch counts as decided if either number type decides it") {
  const auto step = [](auto x) { return x < 0.75F ? 3 * x - 2 * x : x / 2; };
  const auto bound_from = [&](float x) { return prove_iteration<float>(profile(), step, x, 100); };
  CHECK(widest(bound_from(0.7F).outputs[0]) < 1e-4);
  CHECK_FALSE(bound_from(0.7F).undecided_branch);
  CHECK(bound_from(0.749999F).undecided_branch);
}

TEST_CASE("a step may use threads, and the host's rounding mode does not matter") {
  const Floats u = noise(64);
  const auto in_threads = []<Real T>(std::span<const T> state, std::size_t n, T r) {
    std::vector<T> second;
    std::thread worker([&] { second = diffuse(state, n, r); });
    std::vector<T> first = diffuse(state, n, r);
    worker.join();
    std::copy(second.begin() + 32, second.end(), first.begin() + 32);
    return first;
  };
  const std::size_t n = 8;
  const Output alone = prove_iteration<float>(profile(), diffusion, u, 30, n, 0.2).outputs[0];
  std::fesetround(FE_DOWNWARD);
  const Output together = prove_iteration<float>(profile(), in_threads, u, 30, n, 0.2).outputs[0];
  CHECK(std::fegetround() == FE_DOWNWARD);
  std::fesetround(FE_TONEAREST);
  for (std::size_t i = 0; i < u.size(); ++i)
    CHECK((alone[i].lo == together[i].lo && alone[i].hi == together[i].hi));
}

TEST_CASE("bad usage of iterate is named") {
  const auto shrinks = []<Real T>(std::span<const T> x) { return x.subspan(1); };
  const auto bound = [&](const Floats& state, const Schedule& steps) {
    prove_iteration<float>(profile(), shrinks, state, steps);
  };
  check_has(error_of([&] {
              bound({1, 2}, 3);
            }),
            "the state has 2 elements, but the step returns 1");
  check_has(error_of([&] { bound({}, 3); }), "the state has no elements");
  check_has(error_of([&] { bound({1}, -1); }), "the number of steps is -1");
  check_has(error_of([&] { bound({1}, {5, 5}); }), "the steps must rise, but 5 follows 5");
  check_has(error_of([] {
              iterate<float>({profile(), Order::lanes(4)}, logistic, 0.3F, 2, 3.875F);
            }),
            "was not used");
  check_has(
      error_of([] { verify_stretches<float>(profile(), logistic, logistic_run(0, 1), 3.875F); }),
      "needs two states");
}

}  // namespace
}  // namespace errbound::test::iteration
