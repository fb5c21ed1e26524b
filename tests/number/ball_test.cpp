// Large analyses, which try balls first. tests/property holds their rules against executions.

#include <errbound/errbound.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "support/messages.hpp"
#include "support/samples.hpp"

namespace errbound::test::balls {
namespace {

constexpr std::size_t size = 5000;

struct Proof {
  Tolerance tolerance;
  bool ended_in_balls = false;

  const Bound& operator[](std::size_t index) const { return tolerance.outputs.at(0)[index]; }
};

template <std::floating_point F, class Kernel>
Proof proof_of(const Arithmetic& arithmetic, const Kernel& kernel, const std::vector<F>& x) {
  Proof proof;
  const auto noted = [&]<Real T>(std::span<const T> all) {
    proof.ended_in_balls = std::same_as<typename T::Engine, detail::engine::Balls>;
    return kernel(all);
  };
  // As `analyze` proves it: unoptimised, a literal is not told from a captured float.
  const detail::BoundKernel bound(noted, x);
  proof.tolerance = detail::prove_scalars(arithmetic, {format_of<F>, format_of<F>},
                                          bound.template runs<F, Fast>(), true);
  return proof;
}

const auto neighbours = []<Real T>(std::span<const T> x) {
  T total = 0;
  for (std::size_t i = 1; i < x.size(); ++i) total += x[i] * x[i - 1];
  return total;
};

const auto declared_sum = [](auto x) { return sum(x); };

const auto diffusion = []<Real T>(std::span<const T> x) {
  using namespace math;
  std::vector<T> next(x.begin(), x.end());
  for (std::size_t i = 1; i + 1 < x.size(); ++i) {
    next[i] = clamp(x[i] + 0.2 * (x[i - 1] + x[i + 1] - 2 * x[i]), -2, 2);
  }
  return next;
};

/// The precise engine's bounds lie inside, and the total width is at most `most` times theirs.
template <std::floating_point F, class Kernel>
void compare_with_precise(const Arithmetic& arithmetic, const Kernel& kernel,
                          const std::vector<F>& x, double most) {
  const Proof quick = proof_of(arithmetic, kernel, x);
  const Tolerance precise = prove<F, Precise>(arithmetic, kernel, x);
  CHECK(quick.ended_in_balls);
  CHECK(quick.tolerance.unordered_sum.terms == precise.unordered_sum.terms);
  CHECK(quick.tolerance.advice == precise.advice);
  double widths = 0;
  double precise_widths = 0;
  std::size_t faults = 0;
  for (std::size_t i = 0; i < precise.outputs[0].size(); ++i) {
    const Bound& truth = precise.outputs[0][i];
    // A stored result is a double, so a ball's ends need not be rounded outward.
    const double gap = std::fabs(truth.reference) * 0x1p-52;
    const bool holds = quick[i].lo <= truth.lo + gap && truth.hi - gap <= quick[i].hi;
    const double off = std::fabs(quick[i].reference - truth.reference);
    faults += holds && off <= gap + half_width(truth) * 0x1p-16 ? 0 : 1;
    widths += half_width(quick[i]);
    precise_widths += half_width(truth) + gap;  // An end is a whole double.
  }
  CHECK(faults == 0);
  CHECK(widths <= most * precise_widths);
}

}  // namespace

TEST_CASE_TEMPLATE("balls hold the precise engine's bound, and little more, in ", F, float,
                   double) {
  const Profile cuda = profile("cuda");
  for (const double least : {-1.0, 0.0}) {
    const std::vector<F> x = uniform<F>(size, least, 1, 7);
    compare_with_precise(cuda, neighbours, x, 1.001);
    compare_with_precise({cuda, Order::grid(4, 64)}, declared_sum, x, 1.01);
    compare_with_precise({cuda, Order::source()}, neighbours, x, 1.4);
  }
  compare_with_precise(cuda, diffusion, uniform<F>(size, 0, 1, 8), 1.2);
}

TEST_CASE_TEMPLATE("exact sums stay exact in balls, in ", F, float, double) {
  std::vector<F> x = uniform<F>(size, -4, 4, 9);
  for (F& value : x) value = std::round(value) / 8;
  const Proof proof = proof_of(profile("portable"), neighbours, x);
  CHECK(proof.ended_in_balls);
  CHECK(proof[0].lo == neighbours(std::span<const F>(x)));
  CHECK(proof[0].hi == proof[0].lo);
}

TEST_CASE("a subnormal input is copied exactly, and may be flushed when it is read") {
  const std::vector<float> x(size, 0x1p-140F);
  const auto copy_and_scale = [](auto all) { return std::vector{all[0], all[1] * 0x1p100F}; };
  const Proof proof = proof_of(profile("simd"), copy_and_scale, x);
  CHECK(proof.ended_in_balls);
  CHECK((proof[0].lo == 0x1p-140 && proof[0].hi == 0x1p-140));
  CHECK((proof[1].lo <= 0 && proof[1].hi >= 0x1p-40));
}

TEST_CASE("Bounded takes over where balls would say less") {
  std::vector<float> x = uniform<float>(size, 1, 2, 10);
  SUBCASE("a small input") { x.resize(20); }
  SUBCASE("a NaN") { x[7] = std::numeric_limits<float>::quiet_NaN(); }
  SUBCASE("an overflow") { x[7] = x[8] = 0x1p100F; }
  const Proof proof = proof_of(profile("ieee"), neighbours, x);
  const Tolerance precise = prove<float, Precise>(profile("ieee"), neighbours, x);
  CHECK_FALSE(proof.ended_in_balls);
  CHECK(proof.tolerance.outputs[0].notes == precise.outputs[0].notes);
  CHECK(proof[0].may_be_nan == precise.outputs[0][0].may_be_nan);
}

TEST_CASE("balls forget a sign, but the analysis does not") {
  const auto root = []<Real T>(std::span<const T> x) {
    using namespace math;
    return sqrt(abs(x[0] / 3 * 3 - x[0]));
  };
  const Proof proof = proof_of(profile("ieee"), root, uniform<float>(size, 1, 2, 11));
  CHECK_FALSE(proof[0].may_be_nan);
  CHECK(proof[0].hi < 1e-3);
}

TEST_CASE("a jump that only balls would leave undecided is not widened") {
  const std::vector<float> x(size, 0.1F);
  const auto whole = []<Real T>(std::span<const T> all) { return math::floor(all[0] * 10); };
  const auto choice = []<Real T>(std::span<const T> all) {
    return math::select(all[0] * 10 >= 1, all[0], all[0] * 1000);
  };
  const auto saturated = []<Real T>(std::span<const T> all) {
    return T(Rebind<T, Float8E4M3>(all[0] * 10000));
  };
  Profile saturating = profile("ieee");
  saturating[Format::e4m3].overflow = Overflow::saturate;
  for (const auto& [proof, value] : {std::pair{proof_of(saturating, whole, x), 1.0F},
                                     std::pair{proof_of(saturating, choice, x), 0.1F},
                                     std::pair{proof_of(saturating, saturated, x), 448.0F}}) {
    CHECK((proof[0].lo == value && proof[0].hi == value));
  }
}

TEST_CASE("a sum that passes through the library again and again grows no wider") {
  const auto two_formulas = []<Real T>(std::span<const T> x) {
    T total = 0;
    for (const T& term : x) total = either(total + term, total + term * 1.001F);
    return total;
  };
  compare_with_precise(profile("ieee"), two_formulas, uniform<float>(size, 0, 1, 14), 1.1);
}

TEST_CASE_TEMPLATE("balls divide by a sum, and start a maximum from infinity, in ", F, float,
                   double) {
  const auto scaled = []<Real T>(std::span<const T> x) {
    using namespace math;
    const T total = sum(x);
    T most = -std::numeric_limits<T>::infinity();
    for (const T& value : x) most = max(most, value);
    std::vector<T> shares;
    for (const T& value : x) shares.push_back(value / total + value / most / 3);
    return shares;
  };
  for (const char* name : {"ieee", "opencl"}) {
    compare_with_precise(profile(name), scaled, uniform<F>(size, 1, 2, 15), 1.4);
  }
}

TEST_CASE("balls are not tried with tensor cores or an operand format") {
  const std::vector<float> x = uniform<float>(size, 1, 2, 12);
  Arithmetic cut = profile("cuda");
  cut.operand = Format::tf32;
  CHECK_FALSE(proof_of(cut, neighbours, x).ended_in_balls);
  CHECK_FALSE(proof_of(profile("tensor-core"), neighbours, x).ended_in_balls);
}

TEST_CASE("a ball from another arithmetic is not used") {
  const auto remembering = []<Real T>(std::span<const T> x) {
    static const T third = x[0] / 3;
    return third * x[1];
  };
  const std::vector<float> x = uniform<float>(size, 1, 2, 13);
  CHECK(proof_of(profile("ieee"), remembering, x).ended_in_balls);
  CHECK_FALSE(proof_of(profile("opencl"), remembering, x).ended_in_balls);
  check_has(error_of([&] { proof_of(profile("cuda"), remembering, x); }), "another profile");
}

}  // namespace errbound::test::balls
