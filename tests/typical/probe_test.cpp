#include <algorithm>
#include <cmath>
#include <set>

#include "analysis/probe_terms.hpp"
#include "typical/kernels.hpp"

namespace errbound::test {
namespace {

/// Whether the bounds admit only what whole numbers give, and none of that is 0.
void check_exact(const Tolerance& tolerance, const std::vector<double>& truth) {
  const Output& output = tolerance.outputs[0];
  REQUIRE(output.size() == truth.size());
  for (std::size_t i = 0; i < truth.size(); ++i) {
    CHECK((output[i].lo == truth[i] && output[i].hi == truth[i] && truth[i] != 0));
  }
  CHECK(output.notes.empty());
}

std::vector<double> whole_gemm(const std::vector<float>& a, const std::vector<float>& b,
                               std::size_t k) {
  const std::vector<double> left(a.begin(), a.end());
  const std::vector<double> right(b.begin(), b.end());
  return looped_gemm(std::span(left), std::span(right), k);
}

}  // namespace

TEST_CASE("a probe for a user's dot shows each lost or doubled term") {
  std::vector<float> a(1000);
  std::vector<float> b(1000);
  const Tolerance tolerance = probe<float>({}, {a, b}, looped_dot, a, b);
  check_exact(tolerance, whole_gemm(a, b, 1000));
  CHECK(std::set(a.begin(), a.end()) == std::set<float>{-2, -1, 1, 2});
  const float right = looped_dot(std::span<const float>(a), std::span<const float>(b));
  CHECK(check(tolerance, right));
  for (std::size_t i = 0; i < a.size(); ++i) {
    CHECK(check(tolerance, right - a[i] * b[i]).verdict == Verdict::fail);
    CHECK(check(tolerance, right + a[i] * b[i]).verdict == Verdict::fail);
  }
}

TEST_CASE("probes are found for users' matrix products and polynomials") {
  for (const std::size_t k : {1, 2, 16, 300}) {
    std::vector<float> a(9 * k);
    std::vector<float> b(9 * k);
    const Tolerance tolerance = probe<float>({}, {a, b}, looped_gemm, a, b, k);
    check_exact(tolerance, whole_gemm(a, b, k));
  }
  const auto distance = []<Real T>(std::span<const T> x, std::span<const T> y) {
    T total = 0;
    for (std::size_t i = 0; i < x.size(); ++i) total += (x[i] - y[i]) * (x[i] - y[i]) * T(0.5);
    return total;
  };
  std::vector<float> x(5000);
  std::vector<float> y(5000);
  const Tolerance tolerance = probe<float>({}, {x, y}, distance, x, y);
  double truth = 0;
  for (std::size_t i = 0; i < x.size(); ++i) {
    REQUIRE(x[i] != y[i]);
    truth += (x[i] - y[i]) * (x[i] - y[i]) / 2;
  }
  check_exact(tolerance, {truth});
}

TEST_CASE("where no probe exists, the refusal says why and leaves the inputs alone") {
  const auto before = uniform<float>(10, 1, 2, 1);
  std::vector<float> x = before;
  const auto refusal = [&](const auto& kernel) {
    return error_of([&] { probe<float>({}, {x}, kernel, x); });
  };
  check_has(refusal([](auto v) { return exp(v[0]) + v[1]; }), "calls a math function");
  check_has(refusal([](auto v) { return v[0] * 0.1 + v[1]; }),
            "rounds a sum of up to 2 terms, a constant");
  CHECK(x == before);
  check_has(error_of([&] { probe<float>({}, {}, looped_dot, x, x); }), "give the arrays");
}

TEST_CASE("a product probe stays in its range, up to the last size that has one") {
  for (const detail::ExactRange range :
       {detail::ExactRange{256, 256}, {2048, 8}, {64, 1 << 24}, {1 << 24, 256}, {8, 8}}) {
    const std::size_t most = std::min<std::size_t>(detail::most_probe_terms(range), 4091);
    for (const std::size_t k :
         {std::size_t{1}, std::size_t{2}, std::size_t{3}, most / 2, most - 1, most}) {
      CAPTURE(k);
      const detail::ProductProbe found = detail::product_probe(3, k, 5, range).value();
      for (std::size_t element = 0; element < 15; ++element) {
        double positive = 0;
        double negative = 0;
        bool prefixes_hold = true;
        for (std::size_t i = 0; i < k; ++i) {
          const double term = found.left[element / 5 * k + i] * found.right[i * 5 + element % 5];
          (term > 0 ? positive : negative) += std::fabs(term);
          const double total = std::fabs(positive - negative);
          const bool counts = element % 5 == 0 || i + 1 == k;
          prefixes_hold = prefixes_hold && term != 0 &&
                          (!counts || (total > 0 && total <= static_cast<double>(range.total)));
        }
        CHECK(prefixes_hold);
        CHECK(std::max(positive, negative) <= static_cast<double>(range.mass));
      }
    }
    CHECK_FALSE(detail::product_probe(1, detail::most_probe_terms(range) + 1, 1, range));
  }
}

}  // namespace errbound::test
