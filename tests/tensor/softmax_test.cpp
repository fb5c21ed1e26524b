#include <doctest/doctest.h>
#include <omp.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <numbers>

#include <fmt/core.h>

#include <errbound/analysis/analyze.hpp>
#include <errbound/tensor/families.hpp>
#include <errbound/verify/check.hpp>

#include "rules/double_double.hpp"
#include "support/oracle.hpp"
#include "tensor/built_in.hpp"
#include "tensor/exponentiate.hpp"
#include "tensor/lines.hpp"

namespace errbound::test::softmax {
namespace {

using cli::Goal;
using detail::infinity;
using detail::Tuning;
using property::Random;
using Values = std::vector<double>;

using lines::OnTarget;

struct Case {
  Values x;
  std::size_t columns = 1;
  Format storage = Format::f32;
  bool online = true;
  cli::Options options{};

  Tolerance run(Goal goal, Tuning tuned, const char* engine = "fast") const {
    const Shape shape{x.size() / columns, columns};
    cli::Options own = options;
    own.engine = engine;
    own.format = name(storage);
    const Array array = storage == Format::f32
                            ? array_of(std::vector<float>(x.begin(), x.end()), shape)
                            : array_of(x, shape);
    cli::Outcome outcome = Analysis("softmax", {{"x", array}}, {online ? "online=1" : "online=0"})
                               .run(own, goal, tuned);
    CHECK(is_tuned(outcome) == (tuned == Tuning::always));
    return std::move(outcome.tolerance);
  }

  std::string text() const {
    return fmt::format("{} columns, {} in {} to {}, {}, {}, online={}", columns, name(storage),
                       options.compute.value_or("-"), options.output.value_or("-"),
                       options.profile.value_or("-"), options.order.value_or("-"), online);
  }
};

double stored(Format format, double x) {
  const double largest = info(format).largest;
  return detail::round_to(format, {std::clamp(x, -largest, largest)}, Rounding::nearest);
}

/// The relative one.
double exp_error(detail::DoubleDouble x, detail::DoubleDouble got) {
  Big truth(x.high, 200);
  mpfr_add_d(truth, truth, x.low, MPFR_RNDN);
  mpfr_exp(truth, truth, MPFR_RNDN);
  Big error(got.high, 200);
  mpfr_add_d(error, error, got.low, MPFR_RNDN);
  mpfr_sub(error, error, truth, MPFR_RNDN);
  mpfr_div(error, error, truth, MPFR_RNDN);
  return std::fabs(mpfr_get_d(error, MPFR_RNDA));
}

TEST_CASE("the vectorised exp keeps its limit on every target") {
  Random random(710);
  // The low part underflows below that.
  std::vector<detail::DoubleDouble> arguments{{0}, {-650}, {700}};
  for (std::size_t i = 0; i < 1000 * property::scale(); ++i) {
    // The series is at its worst halfway between two multiples of ln 2.
    const double halfway = (random.between(-930, 1000) + 0.5) * std::numbers::ln2;
    const double small =
        -std::ldexp(random.fraction(), -random.between(0, random.pick({60, 1070})));
    for (const double x : {halfway + 0.01 * random.fraction() * random.sign(),
                           1300 * random.fraction() - 650, small}) {
      arguments.push_back(detail::exact_sum(x, x * 0x1p-52 * random.fraction()));
    }
  }
  for (std::size_t target = 0; target < 3; ++target) {
    const OnTarget on(target);
    for (const bool for_f64 : {false, true}) {
      double worst = 0;
      for (const detail::DoubleDouble& x : arguments) {
        const double error = exp_error(x, exponentiate(x, for_f64));
        if (!(error <= worst) && !std::isnan(worst)) worst = error;
      }
      // The argument gives half the limit, and the limit is not far above what happens.
      const double limit = for_f64 ? 0x1p-60 : 0x1p-48;
      CHECK(worst < limit / 2);
      CHECK(worst > limit / 64);
    }
  }
}

TEST_CASE("tuned softmax advises on the order, and refuses what the template refuses") {
  Random random(715);
  Case own{.x = Values(300), .columns = 300};
  for (double& value : own.x) value = stored(Format::f32, random.fraction());
  const auto as_tree = [&own](Tuning tuned) {
    return own.run(Goal::bound, tuned).unordered_sum.tolerances_as_tree;
  };
  CHECK(as_tree(Tuning::always).empty());
  own.options.output = "e4m3";
  REQUIRE(as_tree(Tuning::never).size() == 1);
  REQUIRE(as_tree(Tuning::always).size() == 1);
  CHECK(as_tree(Tuning::always)[0] / as_tree(Tuning::never)[0] == doctest::Approx(1));
  for (const Tuning tuned : {Tuning::always, Tuning::never}) {
    own.options.order = "depth=3";
    CHECK_THROWS_WITH(own.run(Goal::proof, tuned),
                      "order depth=3: a sum of 300 terms has a depth of at least 9");
    Case masked{.x = Values(8, -infinity), .columns = 4};
    const Bound empty = masked.run(Goal::bound, tuned).outputs[0][7];
    CHECK((empty.may_be_nan && empty.lo == 0 && empty.hi == 0));
  }
}

/// One pass for the maximum and the sum, or two. Each exponential is moved by `ulps`, but for those
/// of the last pass.
template <std::floating_point F>
std::vector<F> real_softmax(const Case& own, std::size_t lanes, int ulps = 0) {
  const auto skewed_exp = [ulps](F x) {
    return x == 0 ? 1
                  : std::exp(x) * (1 + static_cast<F>(ulps) * std::numeric_limits<F>::epsilon());
  };
  std::vector<F> result(own.x.begin(), own.x.end());
  for (std::size_t first = 0; first < result.size(); first += own.columns) {
    const std::span<F> row(&result[first], own.columns);
    F top = own.online ? row[0] : *std::max_element(row.begin(), row.end());
    std::vector<F> totals(lanes);
    for (std::size_t i = 0; i < row.size(); ++i) {
      if (row[i] > top) {
        for (F& total : totals) total *= skewed_exp(top - row[i]);
        top = row[i];
      }
      totals[i % lanes] += skewed_exp(row[i] - top);
    }
    const F total = std::accumulate(totals.begin(), totals.end(), F(0));
    for (F& value : row) value = std::exp(value - top) / total;
  }
  return result;
}

TEST_CASE("an online softmax with a biased exp uses much of the tuned bound") {
  Case own{.x = Values(4096), .columns = 4096};
  for (std::size_t i = 0; i < own.x.size(); ++i) own.x[i] = static_cast<double>(i) * 0x1p-16;
  own.options.profile = "simd";
  const std::vector<float> result = real_softmax<float>(own, 1, 3);
  const Tolerance online = own.run(Goal::proof, Tuning::always);
  CHECK(check(online, result).verdict != Verdict::fail);
  const Bound& first = online.outputs[0][0];
  CHECK(std::fabs(result[0] - first.reference) > 0.4 * half_width(first));
  own.online = false;
  CHECK(check(own.run(Goal::proof, Tuning::always), result).verdict == Verdict::fail);
}

/// Rows of the kinds on which errors go together, and of others.
Case usual_case(Random& random, std::size_t kind) {
  Case own;
  own.storage = random.pick({Format::f32, Format::f64});
  own.columns = random.pick<std::size_t>({8, 64, 512, 2048});
  own.online = random.coin();
  own.options.profile = random.pick({"ieee", "portable", "cuda-fast"});
  const double range = random.pick({0.01, 1.0, 8.0, 100.0});
  for (std::size_t i = 0; i < 2048; ++i) {
    const double place = static_cast<double>(i % own.columns) / static_cast<double>(own.columns);
    const std::array shares{random.fraction(), place, 0.3, place == 0 ? 1 : 0.3,
                            random.between(0, 3) / 3.0};
    own.x.push_back(stored(own.storage, range * shares.at(kind % shares.size())));
    if (kind % 7 == 0 && place > 0.6) own.x.back() = -infinity;
  }
  return own;
}

/// The geometric mean of the one band over the other.
double band_ratio(const Output& ours, const Output& theirs) {
  double logs = 0;
  double count = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    if (detail::is_exact(ours[i])) continue;
    const auto reach = [i](const Output& output) {
      return output.typical[i].slack + output.typical.element_limit * output.typical[i].spread;
    };
    logs += std::log(reach(ours) / reach(theirs));
    ++count;
  }
  return std::exp(logs / count);
}

TEST_CASE("the band of tuned softmax passes real runs, and is as sharp as the template's" *
          doctest::test_suite("long")) {
  Random random(713);
  const std::size_t trials = 100 * property::scale();
  double logs = 0;
  double compared = 0;
  for (std::size_t trial = 0; trial < trials; ++trial) {
    CAPTURE(trial);
    const OnTarget on(trial);
    Case own = usual_case(random, trial);
    const std::size_t order = random.below(5);
    own.options.order = std::array{"any", "any", "lanes=8", "grid=8x1", "grid=1x64"}.at(order);
    INFO(own.text());
    const Tolerance tuned = own.run(Goal::bound, Tuning::always);
    const double ratio =
        band_ratio(tuned.outputs[0], own.run(Goal::bound, Tuning::never).outputs[0]);
    CHECK(ratio > 0.25);
    // In the runs, equal values' errors cancel in the quotient. Moments cannot see that.
    if (const bool is_mostly_equal = trial % 5 == 2 || trial % 5 == 3; !is_mostly_equal) {
      CHECK(ratio < 3);
      logs += std::log(ratio);
      ++compared;
    }
    if (order == 4) continue;
    // A declared order has one maximum for each lane.
    own.online = own.online && order == 0;
    const std::size_t lanes = order == 0 ? 1 : 8;
    const Report report = own.storage == Format::f32
                              ? check(tuned, real_softmax<float>(own, lanes))
                              : check(tuned, real_softmax<double>(own, lanes));
    CHECK(report.verdict == Verdict::pass);
  }
  CHECK(std::fabs(logs / compared) < std::log(1.15));
}

TEST_CASE(
    "both bands hold an online softmax that goes backward up a ramp, as FlashAttention does") {
  Random random(717);
  for (std::size_t trial = 0; trial < 12; ++trial) {
    CAPTURE(trial);
    Case rising{.x = Values(1024), .columns = 1024};
    const double slope = std::exp(-3 - 9 * random.fraction());
    for (std::size_t i = 0; i < rising.x.size(); ++i) {
      rising.x[i] = stored(Format::f32, slope * static_cast<double>(i));
    }
    Case falling = rising;
    std::reverse(falling.x.begin(), falling.x.end());
    std::vector<float> result = real_softmax<float>(rising, 1);
    std::reverse(result.begin(), result.end());
    for (const Tuning tuned : {Tuning::always, Tuning::never}) {
      const Tolerance tolerance = falling.run(Goal::bound, tuned);
      CHECK(check(tolerance, result).verdict == Verdict::pass);
      // The mirror image meets the same rescalings, so its band differs only by chance.
      const double ratio =
          band_ratio(tolerance.outputs[0], rising.run(Goal::bound, tuned).outputs[0]);
      CHECK(ratio > 0.6);
      CHECK(ratio < 2);
    }
  }
}

TEST_CASE("the band of tuned softmax passes peaks that are followed by equal values") {
  Random random(716);
  std::size_t alarms = 0;
  for (std::size_t trial = 0; trial < 500; ++trial) {
    const double floor = stored(Format::f32, -4 - 10 * random.fraction());
    Case own{.x = Values(2048, floor), .columns = 2048, .online = false};
    std::fill_n(own.x.begin(), random.pick({1, 2, 8}), 0);
    const std::size_t lanes = trial % 4 == 0 ? 1 : 8;
    own.options.profile = "ieee";
    own.options.order = lanes == 1 ? "any" : "lanes=8";
    const Tolerance tuned = own.run(Goal::bound, Tuning::always);
    alarms += check(tuned, real_softmax<float>(own, lanes)).verdict == Verdict::pass ? 0 : 1;
  }
  // The band allows one in a thousand.
  CHECK(alarms <= 3);
}

TEST_CASE("tuned softmax allows for a distant score that rounding may put on top") {
  // In floats the second score is 2048 - 2042, and in real numbers 1343 - 2042.
  const auto kernel = [](const auto& p, const auto& q) {
    return errbound::softmax(number::stored(number::stored(p + 0x1p34) - 0x1p34) - q);
  };
  const Shape shape{4096, 2};
  std::vector<float> p;
  std::vector<float> q;
  for (std::size_t row = 0; row < shape[0]; ++row) {
    p.insert(p.end(), {0, 1343});
    q.insert(q.end(), {0, 2042});
  }
  const Tolerance tuned =
      prove<float>(profile("ieee"), kernel, errbound::tensor(p, shape), errbound::tensor(q, shape));
  CHECK(tuned.outputs[0][0].lo <= 1 / (1 + std::exp(6.0)));
}

TEST_CASE("tuned softmax gives the same in any threads and rounding mode") {
  Random random(714);
  Case own{.x = Values(200'000), .columns = 1000};
  for (double& value : own.x) value = stored(Format::f32, 20 * random.fraction());
  const int threads = omp_get_max_threads();
  const auto run_in = [&own](int count, int mode) {
    omp_set_num_threads(count);
#pragma omp parallel
    if (omp_get_thread_num() > 0) std::fesetround(mode);
    return own.run(Goal::bound, Tuning::always).outputs[0];
  };
  const Output alone = run_in(1, FE_TONEAREST);
  const Output shared = run_in(3, FE_DOWNWARD);
  run_in(3, FE_TONEAREST);
  omp_set_num_threads(threads);
  std::size_t different = 0;
  for (std::size_t i = 0; i < alone.size(); ++i) {
    const bool is_same = alone[i].lo == shared[i].lo && alone[i].hi == shared[i].hi &&
                         alone.typical[i].spread == shared.typical[i].spread;
    different += is_same ? 0 : 1;
  }
  CHECK(different == 0);
  CHECK(alone.typical.whole_limit == shared.typical.whole_limit);
}

}  // namespace
}  // namespace errbound::test::softmax
