#include <cblas.h>
#include <omp.h>

#include <cfenv>
#include <concepts>
#include <numeric>

#include <doctest/doctest.h>
#include <hwy/targets.h>

#include <errbound/verify/check.hpp>

#include "support/oracle.hpp"
#include "tensor/gemm_cases.hpp"

namespace errbound::test::gemm {
namespace {

using cli::Goal;
using detail::Tuning;

Tolerance by_tuned(const Case& own, Goal goal = Goal::proof) {
  cli::Outcome outcome = own.run(goal, Tuning::always);
  REQUIRE(is_tuned(outcome));
  return std::move(outcome.tolerance);
}

Tolerance by_template(const Case& own, Goal goal = Goal::proof) {
  return own.run(goal, Tuning::never).tolerance;
}

bool contains(const Bound& outer, const Bound& inner) {
  return (inner.lo > inner.hi || (outer.lo <= inner.lo && inner.hi <= outer.hi)) &&
         (outer.may_be_nan || !inner.may_be_nan);
}

/// Each sum in `lanes` strided accumulators, which are then joined in order.
template <std::floating_point F>
std::vector<F> product_in(const Case& own, std::size_t lanes, bool fuses = false,
                          bool backward = false) {
  std::vector<F> result;
  for (std::size_t index = 0; index < own.m * own.n; ++index) {
    std::vector<F> totals(lanes);
    for (std::size_t step = 0; step < own.k; ++step) {
      const std::size_t i = backward ? own.k - 1 - step : step;
      const auto a = static_cast<F>(own.a[index / own.n * own.k + i]);
      const auto b = static_cast<F>(own.b[i * own.n + index % own.n]);
      F& total = totals[i % lanes];
      total = fuses ? std::fma(a, b, total) : total + a * b;
    }
    result.push_back(std::accumulate(totals.begin(), totals.end(), F{0}));
  }
  return result;
}

std::vector<float> by_sgemm(const Case& own) {
  const std::vector<float> a(own.a.begin(), own.a.end());
  const std::vector<float> b(own.b.begin(), own.b.end());
  std::vector<float> c(own.c.begin(), own.c.end());
  c.resize(own.size());
  const auto m = static_cast<int>(own.m);
  const auto n = static_cast<int>(own.n);
  const auto k = static_cast<int>(own.k);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, m, n, k, static_cast<float>(own.alpha),
              a.data(), k, b.data(), n, static_cast<float>(own.beta), c.data(), n);
  return c;
}

template <std::floating_point F>
Verdict verdict_on(const Tolerance& tolerance, const std::vector<F>& result) {
  return check(tolerance, result, Need::percent(1e9)).verdict;
}

/// Of the typical half-widths, as a geometric mean.
double band_ratio(const Output& ours, const Output& theirs) {
  double logs = 0;
  double count = 0;
  for (std::size_t i = 0; i < ours.size(); ++i) {
    const double own = detail::tighter_reach(ours, i).value();
    const double other = detail::tighter_reach(theirs, i).value();
    // Only the twin sees every exact sum; another test has those that both must see.
    if (own == other || other == 0) continue;
    logs += std::log(own / other);
    ++count;
  }
  return count == 0 ? 1 : std::exp(logs / count);
}

TEST_CASE("tuned gemm: batches and any output format hold the precise engine's bound") {
  Random random(2);
  for (std::uint64_t round = 0; round < 100 * property::scale(); ++round) {
    Case own = random_case(random, usual_kinds);
    own.options.output = random.pick({"f32", "f16", "bf16", "e4m3"});
    INFO(round, ": ", own.text());
    const Output fast = by_tuned(own).outputs[0];
    const Output precise = own.run(Goal::proof, Tuning::never, "precise").tolerance.outputs[0];
    for (std::size_t i = 0; i < own.size(); ++i) CHECK(contains(fast[i], precise[i]));
  }
}

TEST_CASE("tuned gemm: long sums, and threads") {
  Random random(3);
  for (const Format format : {Format::f32, Format::f64}) {
    Case own{.m = 4, .k = 20'000, .n = 3, .format = format};
    own.draw(Data::wide, Data::normal, random);
    const int threads = omp_get_max_threads();
    omp_set_num_threads(1);
    const Output alone = by_tuned(own, Goal::bound).outputs[0];
    omp_set_num_threads(3);
    const Output fast = by_tuned(own, Goal::bound).outputs[0];
    omp_set_num_threads(threads);
    const Output slow = by_template(own).outputs[0];
    for (std::size_t i = 0; i < own.size(); ++i) {
      CHECK(fast[i].hi == alone[i].hi);
      CHECK(fast.typical[i].spread == alone.typical[i].spread);
      CHECK(half_width(fast[i]) == doctest::Approx(half_width(slow[i])).epsilon(0.001).scale(0));
    }
  }
}

TEST_CASE("tuned gemm: an f64 reference is the real result, rounded") {
  Random random(4);
  for (const Data data : {Data::normal, Data::positive, Data::wide}) {
    Case own{.m = 3, .k = 1000, .n = 3, .format = Format::f64};
    own.draw(data, data, random);
    const Output output = by_tuned(own).outputs[0];
    for (std::size_t index = 0; index < own.size(); ++index) {
      Big total(0, 400);
      for (std::size_t i = 0; i < own.k; ++i) {
        mpfr_fma(total, Big(own.a[index / own.n * own.k + i]),
                 Big(own.b[i * own.n + index % own.n]), total, MPFR_RNDN);
      }
      CHECK(output[index].reference == mpfr_get_d(total, MPFR_RNDN));
    }
  }
}

TEST_CASE("tuned gemm: exact products have no tolerance") {
  Random random(5);
  for (const Format format : {Format::f32, Format::f64, Format::bf16}) {
    for (const char* profile : {"portable", "tensor-core"}) {
      Case own{.m = 5, .k = 3000, .n = 20, .format = format};
      own.options.profile = profile;
      own.options.output = format == Format::f64 ? "f64" : "f32";
      own.draw(Data::normal, Data::normal, random);
      for (std::vector<double>* values : {&own.a, &own.b}) {
        for (double& x : *values) x = std::round(4 * x) / 8;
      }
      std::fill_n(own.a.begin(), own.k, 0);
      const Output output = by_tuned(own).outputs[0];
      const std::vector<double> result = product_in<double>(own, 1);
      for (std::size_t i = 0; i < own.size(); ++i) {
        CHECK((output[i].lo == result[i] && output[i].hi == result[i]));
      }
    }
  }
}

TEST_CASE_TEMPLATE("tuned gemm: a run that loses every term uses nearly all the bound", F, float,
                   double) {
  Case own{.m = 1, .k = 1000, .n = 3, .format = format_of<F>};
  own.a.assign(own.k, 1);
  own.b.assign(own.k * own.n, static_cast<F>(0.499 * std::numeric_limits<F>::epsilon()));
  own.b[0] = 1;
  const Bound bound = by_tuned(own).outputs[0][0];
  const double result = product_in<F>(own, 1)[0];
  CHECK(bound.lo <= result);
  CHECK(bound.reference - result > 0.98 * half_width(bound));
}

TEST_CASE("tuned gemm: alpha may overflow a factor whose partner is 0") {
  Case own{.m = 1, .k = 200, .n = 1, .alpha = 8};
  own.a.assign(own.k, 0);
  own.b.assign(own.k, 0x1p126);
  REQUIRE(std::isnan(static_cast<float>(own.a[0]) * (8 * static_cast<float>(own.b[0]))));
  CHECK(by_tuned(own).outputs[0][0].may_be_nan);
  own.b.assign(own.k, 0x1p100);
  CHECK(detail::is_exact(by_tuned(own).outputs[0][0]));
}

TEST_CASE("tuned gemm: with alpha too, loading a narrower format may flush") {
  Case own{.m = 1, .k = 2000, .n = 1, .alpha = 3};
  own.options.profile = "simd";
  own.options.compute = own.options.output = "f64";
  own.a.assign(own.k, 0x1p-127);
  own.b.assign(own.k, 1);
  CHECK(by_tuned(own).outputs[0][0].lo <= 0);
}

TEST_CASE("tuned gemm: the host's rounding direction changes nothing") {
  Random random(6);
  Case own{.m = 40, .k = 2000, .n = 40, .format = Format::f64};
  own.draw(Data::positive, Data::positive, random);
  const Output usual = by_tuned(own).outputs[0];
  const auto round_in_all_threads = [](int direction) {
#pragma omp parallel
    std::fesetround(direction);
    std::fesetround(direction);  // Clang's runtime gives this thread its earlier mode back.
  };
  round_in_all_threads(FE_UPWARD);
  const Output upward = by_tuned(own).outputs[0];
  const int after = std::fegetround();
  round_in_all_threads(FE_TONEAREST);
  CHECK(after == FE_UPWARD);
  CHECK(std::equal(usual.bounds.begin(), usual.bounds.end(), upward.bounds.begin(),
                   [](const Bound& a, const Bound& b) { return a.lo == b.lo && a.hi == b.hi; }));
}

TEST_CASE("tuned gemm: what it declines") {
  Random random(7);
  Case own{.m = 2, .k = 100, .n = 2};
  own.draw(Data::normal, Data::normal, random);
  own.options.order = "source";
  CHECK_FALSE(is_tuned(own.run(Goal::proof, Tuning::always)));
  own.options.order = "depth=6";
  CHECK_THROWS_WITH(by_tuned(own), "order depth=6: a sum of 100 terms has a depth of at least 7");
}

TEST_CASE_TEMPLATE("tuned gemm: real runs are within the band, on every target", F, float, double) {
  Random random(8);
  const std::vector<std::int64_t> targets = hwy::SupportedAndGeneratedTargets();
  for (std::uint64_t round = 0; round < 3 * property::scale() * usual_kinds; ++round) {
    Case own{.m = 2, .k = random.pick<std::size_t>({5, 30, 200, 1000, 3000}), .n = 18};
    own.format = format_of<F>;
    const auto left = static_cast<Data>(round % usual_kinds);
    own.draw(left, random.coin() ? left : static_cast<Data>(random.below(usual_kinds)), random);
    INFO(round, ": ", own.text());
    hwy::SetSupportedTargetsForTest(targets[round % targets.size()]);
    const Tolerance any = by_tuned(own, Goal::bound);
    own.options.order = "lanes=8";
    const Tolerance lanes = by_tuned(own, Goal::bound);
    hwy::SetSupportedTargetsForTest(0);
    CHECK(verdict_on(any, product_in<F>(own, 1)) == Verdict::pass);
    CHECK(verdict_on(any, product_in<F>(own, 1, true, true)) == Verdict::pass);
    CHECK(verdict_on(any, product_in<F>(own, random.pick({2, 3, 4, 16}))) == Verdict::pass);
    CHECK(verdict_on(lanes, product_in<F>(own, 8, random.coin())) == Verdict::pass);
    if constexpr (std::same_as<F, float>) {
      own.options.order = "any";
      own.alpha = 0.7;
      own.beta = 1.3;
      own.c = line_of(left, own.size(), own.format, random);
      CHECK(verdict_on(by_tuned(own, Goal::bound), by_sgemm(own)) == Verdict::pass);
    }
  }
}

TEST_CASE("tuned gemm: the band is about as wide as the template's" * doctest::test_suite("long")) {
  Random random(9);
  const std::uint64_t rounds = 200 * property::scale();
  double logs = 0;
  for (std::uint64_t round = 0; round < rounds; ++round) {
    const Case own = random_case(random, usual_kinds);
    INFO(round, ": ", own.text());
    const double ratio =
        band_ratio(by_tuned(own, Goal::bound).outputs[0], by_template(own, Goal::bound).outputs[0]);
    CHECK((0.25 < ratio && ratio < 6));
    logs += std::log(ratio);
  }
  CHECK(std::exp(logs / static_cast<double>(rounds)) == doctest::Approx(1).epsilon(0.15).scale(0));
}

TEST_CASE("tuned gemm: TF32 operands are suspect at 4096 terms, unless they are declared") {
  Random random(10);
  Case own{.m = 8, .k = 4096, .n = 8};
  own.draw(Data::normal, Data::normal, random);
  const Tolerance plain = by_tuned(own, Goal::bound);
  own.options.operand = "tf32";
  const Tolerance declared = by_tuned(own, Goal::bound);
  for (const Rounding rounding : {Rounding::nearest, Rounding::zero}) {
    Case cut = own;
    for (std::vector<double>* values : {&cut.a, &cut.b}) {
      for (double& x : *values) x = detail::round_to(Format::tf32, {x, 0}, rounding);
    }
    CHECK(verdict_on(plain, by_sgemm(cut)) == Verdict::suspect);
    CHECK(verdict_on(declared, by_sgemm(cut)) == Verdict::pass);
  }
}

}  // namespace
}  // namespace errbound::test::gemm
