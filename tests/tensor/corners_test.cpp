// Real runs in the corners of what a tuned operation allows. Each is large enough to be tuned.

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/analysis/iterate.hpp>
#include <errbound/kernels/gemm.hpp>
#include <errbound/tensor.hpp>

#include "tensor/lines.hpp"

namespace errbound::test::corners {
namespace {

using Floats = std::vector<float>;

bool holds(const Tolerance& tolerance, std::size_t i, double real) {
  const Bound& bound = tolerance.outputs[0][i];
  return bound.lo <= real && real <= bound.hi;
}

/// Without the twins' help.
template <class F = float, class Kernel, class... Args>
Tolerance tuned(Order order, const Kernel& kernel, const Args&... args) {
  detail::Formats formats;
  formats.tuning = detail::Tuning::always;
  return detail::analyze_tuned<F, Fast>(true, {}, {profile("ieee"), order}, formats, kernel,
                                        args...)
      .value();
}

Floats serial_product(const Floats& a, const Floats& b, std::size_t k, Floats c, float alpha = 1) {
  const std::size_t n = b.size() / k;
  for (std::size_t i = 0; i < c.size(); ++i) {
    for (std::size_t t = 0; t < k; ++t) c[i] += alpha * a[i / n * k + t] * b[t * n + i % n];
  }
  return c;
}

TEST_CASE("a key whose mask is undecided may be seen") {
  const Floats zeros(64, 0);
  Floats first(64, 0);
  first[0] = 1;
  const auto kernel = [](auto q, auto v) {
    return attention(q, q, v, {.mask = where(transpose(v) * 0.7 < 0.7, 0.0, -HUGE_VAL)});
  };
  const Tolerance tolerance =
      tuned(Order::any(), kernel, tensor(zeros, {64, 1}), tensor(first, {64, 1}));
  CHECK(holds(tolerance, 0, 0));
  CHECK(holds(tolerance, 0, 1.0 / 64));
}

TEST_CASE("a scalar's terms may be regrouped with a tensor's") {
  const Floats x(100, 0.3F);
  const Floats large{1e4F, 1e4F};
  const auto kernel = [](auto a, auto b) {
    const auto pair = b.elements();
    return a + (pair[0] - pair[1]);
  };
  const Tolerance tolerance = tuned(Order::any(), kernel, tensor(x), tensor(large));
  CHECK(holds(tolerance, 0, x[0]));
  CHECK(holds(tolerance, 0, x[0] + large[0] - large[1]));
  CHECK(half_width(tolerance.outputs[0][0]) < 2e-3);
}

TEST_CASE("an accumulator that starts at the addend may overflow at alpha's scale") {
  Floats a(4UL * 64, 0);
  a[0] = 5e34F;
  a[1] = -5e34F;
  const Floats b(64UL * 4, 1);
  const Floats c(16, 3e38F);
  const auto kernel = []<class T>(Tensor<T> x, Tensor<T> y, Tensor<T> z) {
    return kernels::gemm(x, y, T(1024), T(1), {z});
  };
  const float real = serial_product(a, b, 64, c, 1024)[0];
  REQUIRE(std::isinf(real));
  CHECK(
      holds(tuned(Order::any(), kernel, tensor(a, {4, 64}), tensor(b, {64, 4}), tensor(c, {4, 4})),
            0, real));
}

TEST_CASE("the twin's band allows for an accumulator that starts at a large addend") {
  lines::Random random(3);
  const auto normals = [&](std::size_t size, double scale) {
    Floats all(size);
    for (float& x : all) x = static_cast<float>(scale * lines::normal(random));
    return all;
  };
  const Floats a = normals(3UL * 1024, 1);
  const Floats b = normals(1024UL * 5, 1);
  const Floats c = normals(15, 1000);
  const auto kernel = []<class T>(Tensor<T> x, Tensor<T> y, Tensor<T> z) {
    return kernels::gemm(x, y, T(0.3F), T(1), {z});
  };
  const Tolerance tolerance = analyze<float>(profile(), kernel, tensor(a, {3, 1024}),
                                             tensor(b, {1024, 5}), tensor(c, {3, 5}));
  REQUIRE(tolerance.tuned_terms == 0);
  CHECK(check(tolerance, serial_product(a, b, 1024, c, 0.3F)).verdict == Verdict::pass);
}

TEST_CASE("an online softmax's sum may overflow before the maximum arrives" *
          doctest::test_suite("long")) {
  std::vector<Float16> x(std::size_t{1} << 17, Float16(0));
  std::fill(x.end() - 1024, x.end(), Float16(12));
  const auto kernel = [](auto row) { return softmax(row); };
  // The first half's weights are 1 each, and f16 ends at 65,504. The quotients are then 0.
  CHECK(holds(tuned<Float16>(Order::depth(17), kernel, tensor(x)), x.size() - 1, 0));
}

TEST_CASE("values keep their 16-bit format beside zeros, and beside others leave it to the twins") {
  lines::Random random(4);
  std::vector<BFloat16> x(64UL * 8);
  for (BFloat16& value : x) value = BFloat16(lines::normal(random));
  const auto width = [&](const auto& values, bool is_tuned) {
    const auto kernel = [&](auto narrow) {
      const auto q = cast<float>(narrow);
      return attention(q, q, values(q));
    };
    const Tolerance tolerance =
        prove<float>(profile("ieee"), kernel, as<BFloat16>(tensor(x, {64, 8})));
    CHECK((tolerance.tuned_terms > 0) == is_tuned);
    return half_width(tolerance.outputs[0][0]);
  };
  const double plain = width([](const auto& q) { return q; }, true);
  // The probabilities are rounded to bf16.
  REQUIRE(plain > 1e-4);
  CHECK(width([](const auto& q) { return where(q < 100, q, 0); }, true) >= plain);
  CHECK(width([](const auto& q) { return where(q < 100, q, q * q); }, false) > plain / 1.25);
}

TEST_CASE("the families have a bound under every profile, tuned or not") {
  lines::Random random(6);
  Floats x(32UL * 32);
  for (float& value : x) value = static_cast<float>(lines::normal(random));
  const auto kernel = [](auto a) {
    return std::array{softmax(a), layer_norm(a, 1e-5), rms_norm(a, 1e-5), attention(a, a, a)};
  };
  for (const Profile& platform : profiles()) {
    for (const detail::Tuning tuning : {detail::Tuning::always, detail::Tuning::never}) {
      detail::Formats formats;
      formats.tuning = tuning;
      const Tolerance tolerance =
          detail::prove_in<float, Fast>({platform}, formats, kernel, tensor(x, {32, 32}));
      for (const Output& output : tolerance.outputs) {
        INFO(platform.name, ", ", output.name, ", tuned terms ", tolerance.tuned_terms);
        CHECK(half_width(output[0]) < 1);
      }
    }
  }
}

TEST_CASE("a merge whose dividend is beyond the profile's range has no bound") {
  for (const float size : {0x1p10F, 0x1p26F}) {
    Floats x(64, size);
    std::fill_n(x.begin(), 32, -size);
    const Tolerance tolerance = prove<float>(
        profile("fast-math"), [](auto row) { return layer_norm(row, 1e-5); }, tensor(x));
    CHECK(std::isfinite(half_width(tolerance.outputs[0][0])) == (size < 0x1p20F));
  }
}

TEST_CASE("on tensor cores a zero factor lifts its product, whichever factor it is") {
  const Floats zeros(64, 0);
  const Floats large(64, 0x1p100F);
  const auto kernel = [](auto a, auto b) {
    return dot(cast<float>(a), cast<float>(b), 0x1.02p-60);
  };
  detail::Formats formats;
  formats.tuning = detail::Tuning::always;
  const auto width = [&](const Floats& a, const Floats& b) {
    const std::vector<BFloat16> x(a.begin(), a.end());
    const std::vector<BFloat16> y(b.begin(), b.end());
    return half_width(detail::prove_in<float, Fast>({profile("tensor-core")}, formats, kernel,
                                                    as<BFloat16>(tensor(x)),
                                                    as<BFloat16>(tensor(y)))
                          .outputs[0][0]);
  };
  CHECK(width(zeros, large) == width(large, zeros));
  CHECK(width(zeros, large) >= 0x1p-61);
}

TEST_CASE("a step that ends in a dot of bf16 pays for rounding to odd") {
  const auto step = []<class T>(std::span<const T> x) {
    return std::vector<T>(x.size(), dot(x, x));
  };
  std::vector<double> start(1000, 0x1.02p-5);
  start[0] = 0x1.02p-40;
  const auto width = [&](bool may_round_to_odd) {
    Arithmetic arithmetic{profile("ieee")};
    arithmetic.profile[Format::bf16].dots_may_round_to_odd = may_round_to_odd;
    auto iteration = detail::iteration_of<detail::Declared, Fast, false>(
        arithmetic, {Format::f32, Format::bf16}, step);
    iteration.stores_last = false;
    return half_width(
        detail::analyze_iteration(iteration, detail::start_of(start), 1).outputs[0][0]);
  };
  CHECK(width(true) > 1.9 * width(false));
}

TEST_CASE("terms with random signs drift if their sizes depend on the sign") {
  constexpr std::size_t k = 4096;
  lines::Random random(5);
  const Floats b(k * 9, 0.7F);
  for (const auto& choices : {Floats{4.9F, -0.1F}, Floats{0.3F, 1.7F, -1, -1}}) {
    Floats a(4 * k);
    for (float& x : a) {
      x = choices.size() == 2 ? choices[random.fraction() < 0.02 ? 0 : 1] : random.among(choices);
    }
    const Tolerance tolerance = tuned(
        Order::any(), [](auto x, auto y) { return matmul(x, y); }, tensor(a, {4, k}),
        tensor(b, {k, 9}));
    CHECK(check(tolerance, serial_product(a, b, k, Floats(36))).verdict == Verdict::pass);
  }
}

}  // namespace
}  // namespace errbound::test::corners
