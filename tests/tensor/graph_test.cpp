// Tuned kernels that are large enough for tiles, threads, kept tensors and deep graphs.

#include <cblas.h>
#include <omp.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <thread>
#include <vector>

#include <doctest/doctest.h>

#include <errbound/tensor.hpp>

#include "tensor/lines.hpp"
#include "tensor/node.hpp"

namespace errbound::test::graphs {
namespace {

std::vector<float> normals(std::size_t size, std::uint64_t seed, double scale = 1) {
  lines::Random random(seed);
  std::vector<float> values(size);
  for (float& x : values) x = static_cast<float>(scale * lines::normal(random));
  return values;
}

template <class Kernel, class... Args>
Tolerance tuned(const Kernel& kernel, const Args&... args) {
  return detail::analyze_tuned<float, Fast>(true, {}, {}, {}, kernel, args...).value();
}

bool are_same(const Output& a, const Output& b) {
  for (std::size_t i = 0; i < a.size(); ++i) {
    if (a[i].lo != b[i].lo || a[i].hi != b[i].hi || a.typical[i].spread != b.typical[i].spread)
      return false;
  }
  return true;
}

/// The same in any threads; a real run passes, and one with an element that is off does not.
template <class Kernel>
void check_kernel(const Kernel& kernel, const Shape& left, const Shape& right, double scale = 1) {
  const std::vector<float> a = normals(element_count(left), 1);
  const std::vector<float> b = normals(element_count(right), 2, scale);
  const int threads = omp_get_max_threads();
  omp_set_num_threads(1);
  const Tolerance alone = tuned(kernel, tensor(a, left), tensor(b, right));
  omp_set_num_threads(3);
  const Tolerance shared = tuned(kernel, tensor(a, left), tensor(b, right));
  omp_set_num_threads(threads);
  CHECK(are_same(alone.outputs[0], shared.outputs[0]));
  std::vector<float> real = kernel(Tensor<float>(a, left), Tensor<float>(b, right)).elements();
  CHECK(check(shared, real).verdict == Verdict::pass);
  *std::max_element(real.begin(), real.end()) *= 1.002F;
  const Verdict verdict = check(shared, real).verdict;
  CHECK((verdict == Verdict::fail || verdict == Verdict::suspect));
}

TEST_CASE("a huge tensor that is not kept has the same bounds" * doctest::test_suite("long")) {
  const std::vector<float> images = normals(element_count({9, 3, 40, 50}), 1);
  const std::vector<float> filters = normals(element_count({20, 3, 3, 3}), 2, 0.2);
  const auto block = [](auto x, auto w) {
    const auto y = conv(x, w, {.padding = 1});
    return pad(slice(y * math::tanh(y), {3, 40}), 1, 2) * 2;
  };
  const auto analysis = [&] {
    return tuned(block, tensor(images, {9, 3, 40, 50}), tensor(filters, {20, 3, 3, 3}));
  };
  const Tolerance kept = analysis();
  const std::size_t usual = std::exchange(detail::tuned::huge_size, 1000);
  const Tolerance repeated = analysis();
  detail::tuned::huge_size = usual;
  CHECK(are_same(kept.outputs[0], repeated.outputs[0]));
}

TEST_CASE("a product of several tiles and panels holds OpenBLAS's" * doctest::test_suite("long")) {
  constexpr int m = 531;
  constexpr int k = 601;
  constexpr int n = 1030;
  const std::vector<float> a = normals(std::size_t{2} * m * k, 3);
  const std::vector<float> b = normals(std::size_t{k} * n, 4);
  const Tolerance tolerance =
      tuned([](auto x, auto y) { return matmul(x, y); }, tensor(a, {2, m, k}), tensor(b, {k, n}));
  std::vector<float> c(std::size_t{2} * m * n);
  cblas_sgemm(CblasRowMajor, CblasNoTrans, CblasNoTrans, 2 * m, n, k, 1, a.data(), k, b.data(), n,
              0, c.data(), n);
  CHECK(check(tolerance, c).verdict == Verdict::pass);
  c.back() -= a.back() * b.back();
  CHECK(check(tolerance, c).verdict == Verdict::fail);
}

TEST_CASE("layers share their tensors, and end in a transposition") {
  check_kernel(
      [](auto x, auto w) {
        using namespace math;
        const auto h = matmul(layer_norm(x, 0x1p-17F), w);
        return transpose(softmax(x + matmul(h * (1 + tanh(h)), transpose(w))));
      },
      {53, 24}, {24, 40}, 0.1);
}

TEST_CASE("a convolution and rows of other axes" * doctest::test_suite("long")) {
  check_kernel([](auto x, auto w) { return conv(x, w, {.stride = 2, .padding = 1}); },
               {2, 3, 41, 37}, {5, 3, 3, 3});
  check_kernel([](auto x, auto y) { return cumsum(rms_norm(x, 0x1p-17F, {.axis = 0}) * y, 0); },
               {300, 250}, {250});
}

TEST_CASE("attention over more keys than a block has" * doctest::test_suite("long")) {
  check_kernel([](auto q, auto k) { return attention(q, k, -k, {.causal = true, .offset = 480}); },
               {2, 60, 8}, {2, 530, 8});
}

TEST_CASE("attention's band holds equal terms, at whatever scale a kernel adds them" *
          doctest::test_suite("long")) {
  constexpr std::size_t keys = 1003;
  constexpr std::size_t heads = 300;
  const std::vector<float> zeros(heads * keys);
  const std::vector<float> values = normals(heads, 7);
  std::vector<float> v;
  std::vector<float> divided_last;
  for (const float value : values) {
    v.insert(v.end(), keys, value);
    divided_last.push_back(std::accumulate(v.end() - keys, v.end(), 0.0F) / keys);
  }
  const Tolerance tolerance = tuned([](auto q, auto k, auto x) { return attention(q, k, x); },
                                    tensor(values, {heads, 1, 1}), tensor(zeros, {heads, keys, 1}),
                                    tensor(v, {heads, keys, 1}));
  double worst = 0;
  for (std::size_t i = 0; i < heads; ++i) {
    worst = std::max(
        worst, std::fabs(divided_last[i] - values[i]) / tolerance.outputs[0].typical[i].spread);
  }
  CHECK(worst < 4.8);
}

TEST_CASE("a long product of factors with few right bits keeps its band") {
  constexpr std::size_t k = 1 << 16;
  const std::vector<float> a(k, 1.3F);
  const auto kernel = [](auto x, auto y) { return matmul(abs(x + 0x1p20F - 0x1p20F), y); };
  const Tolerance tolerance = tuned(kernel, tensor(a, {1, k}), tensor(a, {k, 1}));
  // Each factor becomes 1.25.
  const double error = k * 0.05 * 1.3;
  CHECK(tolerance.outputs[0].typical[0].spread > error / 4.8);
  CHECK(tolerance.outputs[0].typical[0].spread < error * 4);
}

TEST_CASE("a long loop of operations neither overflows the stack nor takes long") {
  const auto loop = [](auto x, auto y) {
    for (int step = 0; step < 3000; ++step) x = x * 0.5F + y;
    return x;
  };
  check_kernel(loop, {16}, {16});
}

TEST_CASE("a kernel's own threads may build its tensors") {
  const auto kernel = [](auto x, auto w) {
    auto product = x;
    std::thread([&] { product = matmul(x, w); }).join();
    return product;
  };
  check_kernel(kernel, {40, 40}, {40, 40});
}

TEST_CASE("one NaN spoils only its own row of a large product" * doctest::test_suite("long")) {
  constexpr std::size_t n = 200;
  std::vector<float> a = normals(n * n, 5);
  a[n + 3] = NAN;
  a[2 * n] = INFINITY;
  const std::vector<float> ones(n * n, 1);
  const Output output =
      tuned([](auto x, auto y) { return matmul(x, y); }, tensor(a, {n, n}), tensor(ones, {n, n}))
          .outputs[0];
  CHECK((output[n].may_be_nan && output[n].lo > output[n].hi));
  CHECK((!output[2 * n].may_be_nan && output[2 * n].lo == INFINITY));
  CHECK((!output[3 * n].may_be_nan && half_width(output[3 * n]) < 0.01));
}

}  // namespace
}  // namespace errbound::test::graphs
