// Kernels that round in plain floats, where no number type sees it.

#ifdef _OPENMP
#include <omp.h>
#endif

#include <array>
#include <cmath>
#include <span>
#include <thread>
#include <vector>

#include <errbound/errbound.hpp>
#include <errbound/kernels/attention.hpp>
#include <errbound/kernels/gemm.hpp>
#include <errbound/kernels/softmax.hpp>

#include "support/messages.hpp"
#include "support/samples.hpp"

namespace errbound::test::plain_arithmetic {
namespace {

bool is_proven(const Tolerance& tolerance) { return std::isfinite(tolerance.outputs[0][0].hi); }

bool is_rejected(const Report& report) {
  return report.verdict == Verdict::fail || report.verdict == Verdict::suspect;
}

TEST_CASE("a fused result is not rejected for a product in plain floats, but a bug is") {
  const std::vector<float> x = uniform<float>(5000, -1, 1, 1);
  std::size_t differing = 0;
  for (std::size_t i = 0; i < 1000; i += 5) {
    const float* const v = &x[i];
    const auto added = [&](auto c) { return v[0] * v[1] + c; };
    const auto cancelled = [&](auto c) { return (v[0] * v[1] - v[2] * v[3]) * c; };
    const float fused = std::fma(v[0], v[1], v[4]);
    differing += fused != added(v[4]) ? 1 : 0;
    const Tolerance tolerance = analyze<float>(profile("cuda"), added, v[4]);
    CHECK(!is_rejected(check(tolerance, fused)));
    CHECK(check(tolerance, 1.01F * fused).verdict == Verdict::suspect);
    check_has(to_string(check(tolerance, fused)), "plain floats");
    CHECK(check(prove<float>(profile("cuda"), added, v[4]), fused).verdict ==
          Verdict::inconclusive);
    CHECK(!is_rejected(verify<float>(profile("cuda"), std::fma(v[0], v[1], -v[2] * v[3]) * v[4],
                                     cancelled, v[4])));
  }
  CHECK(differing > 20);
}

TEST_CASE("plain arithmetic shows in large kernels, threads and steps, and mere constants do not") {
  const std::vector<float> x = uniform<float>(5000, 1, 2, 2);
  for (const float divisor : {3.0F, 4.0F}) {
    CAPTURE(divisor);
    const bool is_exact = divisor == 4;
    const auto scaled = [&]<class T>(std::span<const T> all) {
      std::vector<T> result;
      for (const T& value : all) result.push_back(value * (1 / divisor) * x[0]);
      return result;
    };
    CHECK(is_proven(analyze<float>(profile("cuda"), scaled, x)) == is_exact);
    CHECK(is_proven(prove<float>(profile("cuda"), scaled, x)) == is_exact);
    CHECK(is_proven(iterate<float>(profile("cuda"), scaled, std::vector{1.1F}, 5)) == is_exact);
    const auto threaded = [&](auto value) {
      const float factor = 1 / divisor;
      std::thread([&] { value *= factor; }).join();
      return value;
    };
    CHECK(is_proven(prove<float>(profile("cuda"), threaded, 1.1F)) == is_exact);
    const auto all_in_thread = [&](auto value) {
      std::thread([&] { value *= 1 / divisor; }).join();
      return value;
    };
    CHECK(is_proven(prove<float>(profile("cuda"), all_in_thread, 1.1F)) == is_exact);
  }
}

#ifdef _OPENMP
TEST_CASE("OpenMP's threads count for what they round in the kernel, and not before") {
  for (const float divisor : {3.0F, 4.0F}) {
    const auto kernel = [&](auto x) {
      std::array<float, 2> factors{};
#pragma omp parallel for num_threads(2) schedule(static, 1)
      for (int i = 0; i < 2; ++i) factors[i] = i == 0 ? 1 : 1 / divisor;
      return x * factors[1];
    };
    omp_set_num_threads(2);
    CHECK(is_proven(prove<float>({}, kernel, 1.1F)) == (divisor == 4));
  }
}
#endif

TEST_CASE("plain doubles hide no error of a float") {
  const double n = uniform<double>(1, 2, 3, 4)[0];
  const Tolerance tolerance = analyze<double>(
      {}, [&](auto x) { return x * (1 / n); }, 0.7);
  CHECK(!is_rejected(check(tolerance, 0.7 / n)));
  CHECK(check(tolerance, 0.7 / n * (1 + 1e-7)).verdict == Verdict::suspect);
}

#ifdef __FLT16_MAX__
TEST_CASE("a captured half keeps its value") {
  const auto half = static_cast<_Float16>(1.5F);
  CHECK(prove<float>(
            {}, [&]<class T>(T x) { return T(half) + x; }, 2.0F)
            .outputs[0][0]
            .reference == 3.5);
}
#endif

TEST_CASE("the library's own templates do not round in plain floats") {
  const std::vector<float> x = uniform<float>(64, -3, 3, 3);
  const float captured = x[0];
  const auto all = [&]<class T>(std::span<const T> values) {
    const kernels::Matrix<T> m{values.data(), 8, 8};
    kernels::AttentionOptions<T> options;
    options.scale = captured;
    const T weight = kernels::softmax(values)[0];
    const T head = kernels::attention(m, m, m, options)[0];
    const T product = kernels::gemm<T>(m, m, captured, captured, m)[0];
    return (weight + head + product + errbound::sum(values)) * captured;
  };
  for (const Order order : {Order::any(), Order::lanes(4), Order::grid(2, 4), Order::source()}) {
    CHECK(is_proven(analyze<float>({profile("cuda"), order}, all, x)));
  }
}

}  // namespace
}  // namespace errbound::test::plain_arithmetic
