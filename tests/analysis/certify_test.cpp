// The optima are known in closed form, and the distances are compared in GMP's rationals.

#include <gmpxx.h>

#include <algorithm>
#include <cfenv>
#include <cmath>
#include <random>
#include <span>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/biased_gradient.hpp>

#include "property/random.hpp"
#include "support/messages.hpp"
#include "support/oracle.hpp"

namespace errbound::test::certificates {
namespace {

using Doubles = std::vector<double>;
using Rationals = std::vector<mpq_class>;

mpq_class squared_distance(const Doubles& result, const Rationals& optimum) {
  mpq_class total;
  for (std::size_t i = 0; i < result.size(); ++i) {
    const mpq_class difference = result[i] - optimum[i];
    total += difference * difference;
  }
  return total;
}

bool encloses(const Distance& limits, const mpq_class& square) {
  if (!std::isfinite(limits.hi)) return false;
  const mpq_class lo = limits.lo;
  const mpq_class hi = limits.hi;
  return lo * lo <= square && square <= hi * hi;
}

/// The gradient of the sum of (curvature_i p_i^2 / 2 - pull_i p_i).
constexpr auto separable = []<Real T>(std::span<const T> p, std::span<const T> curvature,
                                      std::span<const T> pull) {
  std::vector<T> gradient;
  for (std::size_t i = 0; i < p.size(); ++i) gradient.push_back(curvature[i] * p[i] - pull[i]);
  return gradient;
};

/// Least squares or log-cosh regression, with an L2 term on the weights, arranged so that the
/// optimum is `sevenths` / 7: at that point the gradient is minus `subgradient`.
struct Planted {
  std::size_t weights = 0;
  bool saturates = false;
  double mu = 0;
  Doubles design;
  Doubles sevenths;
  Doubles subgradient;

  template <Real T>
  std::vector<T> operator()(std::span<const T> p) const {
    using namespace errbound::math;
    std::vector<T> offset;
    std::vector<T> gradient(p.size());
    for (std::size_t i = 0; i < p.size(); ++i) offset.push_back(p[i] - T(sevenths[i]) / 7);
    for (std::size_t row = 0; row < design.size(); row += p.size()) {
      T score = 0;
      for (std::size_t i = 0; i < p.size(); ++i) score += design[row + i] * offset[i];
      if (saturates) score = tanh(score);
      for (std::size_t i = 0; i < p.size(); ++i) gradient[i] += design[row + i] * score;
    }
    for (std::size_t i = 0; i < weights; ++i) gradient[i] += mu * offset[i] - subgradient[i];
    return gradient;
  }
};

Planted plant(const Objective& objective, std::size_t weights, std::mt19937& random) {
  const auto whole = [&](int most) { return static_cast<int>(random() % (2 * most + 1)) - most; };
  const std::size_t size = weights + objective.biases;
  Planted problem{weights, random() % 2 == 0, objective.strong_convexity, {}, {}, {}};
  for (std::size_t i = 0; i < size; ++i) {
    const double place = random() % 3 == 0 ? 0 : whole(20);
    problem.sevenths.push_back(place);
    problem.subgradient.push_back(objective.l1 *
                                  (place == 0 ? whole(2) / 2.0 : std::copysign(1.0, place)));
  }
  // Each bias has a row that it dominates, so that its optimum is unique. There may be no other
  // rows: then the biases can undo any change of the weights, and mu is all the curvature there is.
  const std::size_t free = objective.biases - (objective.shift_invariant ? 1 : 0);
  const std::size_t rows = free + random() % 3;
  for (std::size_t row = 0; row < rows; ++row) {
    double total = 0;
    for (std::size_t i = 0; i < weights; ++i) problem.design.push_back(whole(4) / 2.0);
    for (std::size_t j = 0; j < free; ++j) {
      problem.design.push_back(j == row ? 1 : whole(2) / 8.0);
      total += problem.design.back();
    }
    if (objective.shift_invariant) problem.design.push_back(-total);
  }
  return problem;
}

/// The optimal biases that are nearest to `given`.
Rationals nearest_biases(const Objective& objective, const Doubles& given, Rationals optimum) {
  if (!objective.shift_invariant) return optimum;
  mpq_class shift;
  for (std::size_t j = 0; j < given.size(); ++j) shift += given[j] - optimum[j];
  for (mpq_class& bias : optimum) bias += shift / given.size();
  return optimum;
}

TEST_CASE("certify: a lasso with a diagonal design has its optimum by soft thresholding") {
  const Doubles curvature{0.3, 7, 1.1, 0.3};
  const Doubles pull{1, -2.5, 0.2, -0.7};
  const Doubles result{2.3, -0.3, 1e-9, 0};
  for (const double l1 : {0.0, 0.25}) {
    Rationals optimum;
    for (std::size_t i = 0; i < pull.size(); ++i) {
      optimum.emplace_back((mpq_class(pull[i]) - std::clamp(pull[i], -l1, l1)) / curvature[i]);
    }
    const mpq_class truth = squared_distance(result, optimum);
    const auto judged = [&](Demand demand) {
      return certify({.strong_convexity = 0.3, .l1 = l1}, demand, result, separable, curvature,
                     pull);
    };
    const Certificate tight = judged(3);
    CHECK(encloses(tight.distance, truth));
    CHECK(tight.distance.hi - tight.distance.lo < 1e-13);
    CHECK(tight.apart == 2 * tight.radius());
    CHECK_FALSE(tight.biases);
    CHECK(tight);
    CHECK(judged(tight.distance.hi).verdict == Verdict::pass);
    CHECK(judged(tight.distance.lo).verdict == Verdict::inconclusive);
    CHECK(judged(std::nextafter(tight.distance.lo, 0)).verdict == Verdict::fail);

    const Certificate unsearched = judged({1, 0});
    CHECK(encloses(unsearched.distance, truth));
    CHECK(unsearched.verdict == Verdict::inconclusive);
    check_has(to_string(unsearched), "ended after 0 gradients");
  }
}

TEST_CASE("certify: ridge regression with an intercept, through pointers") {
  const std::vector<float> x{1, 2, 4};
  const std::vector<float> y{3, 5, 8};
  const auto ridge = []<Real T>(std::span<const T> p, const T* xs, const T* ys, T* gradient) {
    gradient[0] = p[0] / 2;
    gradient[1] = 0;
    for (int i = 0; i < 3; ++i) {
      gradient[0] += (p[0] * xs[i] + p[1] - ys[i]) * xs[i];
      gradient[1] += p[0] * xs[i] + p[1] - ys[i];
    }
  };
  // The normal equations are 21.5 w + 7 b = 45 and 7 w + 3 b = 16.
  const Rationals optimum{mpq_class(46, 31), mpq_class(58, 31)};
  const Doubles result{1.4839, 1.871};
  const Certificate certificate = certify({.strong_convexity = 0.5, .biases = 1}, 1e-4,
                                          {Doubles{result[0]}, Doubles{result[1]}}, ridge,
                                          in(x.data(), 3), in(y.data(), 3), out(2));
  CHECK(certificate);
  CHECK(encloses(certificate.distance, squared_distance(result, optimum)));
  CHECK(certificate.distance.hi - certificate.distance.lo < 1e-10);
}

TEST_CASE("certify: where mu is all the curvature, the gradient alone gives the true distance") {
  const Doubles curvature{0.3, 0.3, 0.3};
  const Doubles pull{1, -2, 0.1};
  const std::vector<float> result{2.6f, 0, 0};
  const Rationals optimum{mpq_class(0.75) / 0.3, mpq_class(-1.75) / 0.3, 0};
  const mpq_class truth = squared_distance({result.begin(), result.end()}, optimum);
  const Certificate certificate =
      certify({.strong_convexity = 0.3, .l1 = 0.25}, {9, 0}, result, separable, curvature, pull);
  CHECK(encloses(certificate.distance, truth));
  CHECK(certificate.radius() < std::sqrt(truth.get_d()) * (1 + 1e-14));
}

TEST_CASE("certify: planted optima lie within the limits, however short the search" *
          doctest::test_suite("long")) {
  std::mt19937 random(static_cast<unsigned>(property::seed()));
  std::normal_distribution<double> noise;
  double widest = 0;
  for (std::uint64_t trial = 0; trial < 600 * property::scale(); ++trial) {
    CAPTURE(trial);
    Objective objective{std::ldexp(0.7, -static_cast<int>(random() % 10)),
                        trial % 2 == 0 ? 0 : 0.25, random() % 4};
    objective.shift_invariant = objective.biases > 0 && random() % 2 == 0;
    const Planted problem = plant(objective, 1 + random() % 4, random);
    const double error = std::pow(10, 1 - static_cast<int>(random() % 10));
    Doubles w;
    Doubles b;
    Rationals best_w;
    Rationals best_b;
    for (const double place : problem.sevenths) {
      const bool is_weight = w.size() < problem.weights;
      (is_weight ? best_w : best_b).emplace_back(mpq_class(place) / 7);
      (is_weight ? w : b).push_back(place / 7 + (random() % 4 == 0 ? 0 : error * noise(random)));
    }
    if (random() % 2 == 0) b.clear();
    const std::size_t search = trial % 3 == 0 ? Demand::default_search : random() % 4 * 3;
    const Certificate certificate = certify(objective, {1e-3, search}, {w, b}, problem);

    mpq_class truth = squared_distance(w, best_w);
    CHECK(encloses(certificate.weights, truth));
    REQUIRE(certificate.biases.has_value() == !b.empty());
    if (!b.empty()) {
      const mpq_class of_biases = squared_distance(b, nearest_biases(objective, b, best_b));
      CHECK(encloses(*certificate.biases, of_biases));
      truth += of_biases;
    }
    CHECK(encloses(certificate.distance, truth));
    if (search == Demand::default_search) {
      widest = std::max(widest, certificate.distance.hi - certificate.distance.lo);
    }
  }
  MESSAGE("the widest limits after a full search: ", widest);
  CHECK(widest < 1e-9);
}

TEST_CASE("certify: a tiny bias gradient may hide a far optimum") {
  // f = w^2 / 2 + c (w + b - 1000)^2 / 2. At 0 both gradients are 1e-9.
  const auto gradient = []<Real T>(std::span<const T> p) {
    const T slope = 1e-12 * (p[0] + p[1] - 1000);
    return std::vector<T>{p[0] + slope, slope};
  };
  const Doubles zero{0};
  const Certificate certificate =
      certify({.strong_convexity = 1, .biases = 1}, 1, {zero, zero}, gradient);
  CHECK(certificate.verdict == Verdict::fail);
  CHECK(encloses(certificate.distance, 1000 * 1000));
  CHECK(certificate.weights.hi < 1e-15);
}

TEST_CASE("certify: the biases of a softmax without features are the logarithms of the counts") {
  const std::vector<int> y{0, 1, 1, 2, 2, 2, 2};
  const auto gradient = [&](auto p, auto x) {
    return kernels::biased_gradient(x, y, p, typename decltype(p)::value_type(0.125));
  };
  const Objective objective{.strong_convexity = 0.125, .biases = 3, .shift_invariant = true};
  const Certificate certificate =
      certify(objective, 1, {Doubles(3), Doubles{5, 5, 5}}, gradient, Doubles(y.size()));
  // The nearest optimum is 5 + (-log 2, 0, log 2).
  Big log_of_two(0, 256);
  mpfr_const_log2(log_of_two, MPFR_RNDN);
  mpq_class step;
  mpfr_get_q(step.get_mpq_t(), log_of_two);
  CHECK(encloses(certificate.distance, 2 * step * step));
  CHECK(certificate.distance.hi - certificate.distance.lo < 1e-12);
}

TEST_CASE("certify: without a proof there is no radius, and the note says why") {
  const Doubles one{1};
  const auto check_unproven = [](const Certificate& certificate, const std::string& cause) {
    CHECK(certificate.verdict == Verdict::inconclusive);
    CHECK(std::isinf(certificate.radius()));
    CHECK(certificate.witness.empty());
    check_has(to_string(certificate), cause);
  };
  enum class Flaw : std::uint8_t { runs_off, redundant, undefined, branches };
  const auto flawed = []<Real T>(std::span<const T> p, Flaw flaw) -> std::vector<T> {
    using namespace errbound::math;
    if (flaw == Flaw::runs_off) return {p[0], exp(p[1])};
    if (flaw == Flaw::redundant) return {p[0], p[1] - p[2], p[2] - p[1]};
    if (flaw == Flaw::undefined) return {sqrt(-1 - abs(p[0]))};
    return {T(1) / 3 * 3 < 1 ? p[0] : 2 * p[0]};
  };
  check_unproven(certify({1, 0, 1}, 1, one, flawed, Flaw::runs_off), "run off to infinity");
  check_unproven(certify({1, 0, 2}, 1, one, flawed, Flaw::redundant), "declare shift_invariant");
  CHECK(certify({1, 0, 2, true}, 1.5, one, flawed, Flaw::redundant));
  check_unproven(certify({1}, 1, one, flawed, Flaw::undefined), "overflows or is undefined");
  check_unproven(certify({1}, 1, one, flawed, Flaw::branches), "branch");
}

TEST_CASE("certify: nothing rests on the runs in doubles") {
  // In doubles the optimum seems to be 0. The real f falls for ever as both biases fall, although
  // it rises when either of them moves alone.
  const auto two_faced = []<Real T>(std::span<const T> p) -> std::vector<T> {
    if constexpr (std::floating_point<T>) return {p.begin(), p.end()};
    return {p[0], p[1] - p[2] + 1e-20, p[2] - p[1] + 1e-20};
  };
  CHECK(std::isinf(certify({1, 0, 2}, 1, Doubles{0}, two_faced).radius()));
}

TEST_CASE("certify: a diverged result fails, and a printed one stands for all of its values") {
  const Doubles one{1};
  for (const double diverged : {1e300, -HUGE_VAL, std::nan("")}) {
    CHECK(certify({1}, 1, Doubles{diverged}, separable, one, one).verdict == Verdict::fail);
  }
  const std::vector<Printed> printed{{3, 2.5, 3.5}};
  const Certificate certificate = certify({1}, 2, printed, separable, one, one);
  CHECK(certificate.distance.lo == 1.5);
  CHECK(certificate.distance.hi == 2.5);
}

TEST_CASE("certify: the text rounds outward, and the host's rounding mode changes nothing") {
  const auto one_third = [] {
    return certify({3}, 1, Doubles{0}, separable, Doubles{3}, Doubles{1});
  };
  const Certificate expected = one_third();
  for (const int mode : {FE_UPWARD, FE_DOWNWARD, FE_TOWARDZERO}) {
    std::fesetround(mode);
    const Certificate certificate = one_third();
    const std::string text = to_string(certificate);
    const int after = std::fegetround();
    std::fesetround(FE_TONEAREST);
    CHECK(after == mode);
    CHECK(certificate.distance.lo == expected.distance.lo);
    CHECK(certificate.distance.hi == expected.distance.hi);
    CHECK(text ==
          "pass: the result meets the accuracy 1\n"
          "  distance    between 0.3333 and 0.3334\n"
          "  apart       two results this near the optimum may differ by up to 0.6667\n");
  }
}

TEST_CASE("certify: bad usage and disproven claims are refused") {
  const Doubles ones{1, 1};
  const auto refusal = [&](const Objective& objective, double accuracy, const Solution& result,
                           const Doubles& curvature) {
    return error_of([&] { certify(objective, accuracy, result, separable, curvature, ones); });
  };
  const Doubles w{3, 4};
  const Doubles lone{3};
  check_has(refusal({}, 1, w, ones), "strong_convexity is 0, but it must be positive");
  check_has(refusal({1, -1}, 1, w, ones), "l1 is -1");
  check_has(refusal({1}, std::nan(""), w, ones), "the accuracy is nan");
  check_has(refusal({1}, 1, Doubles{}, ones), "no weights");
  check_has(refusal({1}, 1, {lone, lone}, ones), "1 in the result, but 0 in the objective");
  check_has(refusal({1, 0, 0, true}, 1, w, ones), "there are no biases");
  check_has(refusal({1, 0, 1, true}, 1, lone, ones), "not to 0");
  check_has(refusal({2}, 1, w, ones), "strong_convexity is 2, but");
  check_has(refusal({1}, 1, w, {-1, -1}), "not convex");
  check_has(error_of([&] { certify({1}, 1, w, [](auto p) { return p[0]; }); }),
            "the gradient has 1 element, but there are 2 parameters");
}

}  // namespace
}  // namespace errbound::test::certificates
