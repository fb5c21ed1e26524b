#include <errbound/errbound.hpp>

#include <algorithm>
#include <cmath>
#include <limits>
#include <span>
#include <vector>

#include "support/messages.hpp"
#include "support/oracle.hpp"
#include "support/samples.hpp"

namespace errbound::test {
namespace {

constexpr auto library_dot = [](auto a, auto b) { return dot(a, b); };
constexpr auto library_sum = [](auto x) { return sum(x); };

constexpr auto loop_dot = []<Real T>(std::span<const T> a, std::span<const T> b) {
  T total = 0;
  for (std::size_t i = 0; i < a.size(); ++i) total += a[i] * b[i];
  return total;
};

template <std::floating_point F>
double exact_dot(const std::vector<F>& a, const std::vector<F>& b) {
  Big total(0, 4400);
  for (std::size_t i = 0; i < a.size(); ++i)
    mpfr_fma(total, Big(a[i]), Big(b[i]), total, MPFR_RNDN);
  return mpfr_get_d(total, MPFR_RNDN);
}

/// Higham's gamma(depth + 1) times the sum of the products' sizes.
template <std::floating_point F>
double textbook_bound(const std::vector<F>& a, const std::vector<F>& b, std::uint64_t depth) {
  double size = 0;
  for (std::size_t i = 0; i < a.size(); ++i) size += std::fabs(static_cast<double>(a[i]) * b[i]);
  const double ku = static_cast<double>(depth + 1) * std::numeric_limits<F>::epsilon() / 2;
  return ku / (1 - ku) * size;
}

}  // namespace

TEST_CASE_TEMPLATE("a dot's tolerance is near the textbook bound, in " *
                       doctest::test_suite("long"),
                   F, float, double) {
  const double allowed = sizeof(F) == 4 ? 1.05 : 2.1;
  double worst = 0;
  unsigned seed = 0;
  for (const std::size_t n : {1, 2, 3, 4, 5, 8, 17, 100, 1000, 20000}) {
    for (std::size_t repeat = 0; repeat <= 400 / n; ++repeat) {
      const auto a = uniform<F>(n, repeat % 2 == 0 ? -1 : 0.9, 1.1, ++seed);
      const auto b = uniform<F>(n, 0.9, 1.1, ++seed);
      for (const Order order :
           {Order::any(), Order::source(), Order::depth(15), Order::lanes(4), Order::grid(4, 32)}) {
        const Bound bound = analyze<F>({profile(), order}, library_dot, a, b).outputs[0][0];
        CHECK(bound.reference == exact_dot(a, b));
        const auto native = dot(a, b, order);
        CHECK((bound.lo <= native && native <= bound.hi));
        worst = std::max(worst, half_width(bound) / textbook_bound(a, b, depth_of(order, n)));
      }
    }
  }
  MESSAGE("the largest ratio to the textbook bound is " << worst);
  CHECK(worst <= allowed);
}

TEST_CASE("an unmodified loop has the bound of dot in any order") {
  const auto a = uniform<float>(999, -1, 1, 1);
  const auto b = uniform<float>(999, -1, 1, 2);
  const Bound loop = analyze<float>(profile(), loop_dot, a, b).outputs[0][0];
  const Bound call = analyze<float>(profile(), library_dot, a, b).outputs[0][0];
  CHECK(loop.lo == call.lo);
  CHECK(loop.hi == call.hi);
  // Partial sums of mixed signs stay near half the total size.
  CHECK(half_width(loop) < 0.55 * textbook_bound(a, b, 998));
}

TEST_CASE("a serial sum can use nearly all of its bound") {
  std::vector<float> x(1000, 0x1p-24f);
  x[0] = 1;
  const Report report = check(analyze<float>(profile(), library_sum, x), sum(x));
  CHECK(report.verdict == Verdict::pass);
  CHECK(report.worst->used > 0.99);
}

TEST_CASE("Kahan's bound does not grow with the length") {
  const std::vector<float> x(100000, 0.1f);
  const Arithmetic kahan(profile(), Order::compensated());
  const Tolerance tolerance = analyze<float>(kahan, library_sum, x);
  const Bound& bound = tolerance.outputs[0][0];
  CHECK(half_width(bound) < 3.1 * 0x1p-24 * bound.reference);
  CHECK(check(tolerance, sum(x, Order::compensated())).verdict == Verdict::pass);
  CHECK(check(tolerance, sum(x)).verdict == Verdict::fail);
}

TEST_CASE("repeated terms have the bound of the same terms written out") {
  const std::vector<float> x(1237, 0.3f);
  for (const Order order : {Order::any(), Order::source(), Order::lanes(8), Order::compensated()}) {
    const auto brief = [&](auto value) { return sum(repeated(value, x.size())); };
    const Bound a = analyze<float>({profile(), order}, brief, x[0]).outputs[0][0];
    const detail::Formats single{Format::f32, Format::f32};
    const Bound b = detail::prove_in<float, Fast, false>({profile(), order}, single, library_sum, x)
                        .outputs[0][0];
    CHECK(a.lo == b.lo);
    CHECK(a.hi == b.hi);
  }
}

TEST_CASE("a sum's own order beats the declared one, which must then be used elsewhere") {
  const auto x = uniform<float>(4096, 0, 1, 4);
  const auto tree = [](auto terms) { return sum(terms, Order::depth(12)); };
  const Bound own = analyze<float>(profile(), tree, x).outputs[0][0];
  const Bound declared =
      analyze<float>({profile(), Order::depth(12)}, library_sum, x).outputs[0][0];
  CHECK(own.hi == declared.hi);
  const Arithmetic lanes(profile(), Order::lanes(8));
  check_has(error_of([&] { analyze<float>(lanes, tree, x); }), "lanes=8 was not used");
  check_has(error_of([&] { analyze<float>(lanes, loop_dot, x, x); }), "lanes=8 was not used");
}

TEST_CASE("impossible sums are refused") {
  const std::vector<float> x(100, 1);
  const std::vector<float> y(99, 1);
  check_has(error_of([&] {
              analyze<float>({profile(), Order::depth(6)}, library_sum, x);
            }),
            "depth of at least 7");
  check_has(error_of([&] { analyze<float>(profile(), library_dot, x, y); }), "100 and 99 differ");
}

TEST_CASE("overflow is ruled out only after the charge") {
  const std::vector<float> x{3e38f, 3e38f, -3e38f, -3e38f};
  const Bound bound = analyze<float>(profile(), library_sum, x).outputs[0][0];
  CHECK(bound.may_be_nan);
  CHECK(bound.hi == HUGE_VAL);
  CHECK(bound.lo == -HUGE_VAL);
}

}  // namespace errbound::test
