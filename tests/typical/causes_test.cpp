// What `verify` tells of results that real faulty code gave.

#include <array>
#include <cmath>
#include <functional>
#include <numeric>

#include "typical/kernels.hpp"

namespace errbound::test {
namespace {

constexpr std::size_t inner = 1003;

/// The causes of a product of 4 by 4 elements, in which `add` adds the term of each index.
std::string gemm_causes(const std::function<float(float, float, float, std::size_t)>& add) {
  const auto a = uniform<float>(4 * inner, -1, 1, 1);
  const auto b = uniform<float>(4 * inner, -1, 1, 2);
  std::vector<float> c(16);
  for (std::size_t i = 0; i < c.size(); ++i) {
    for (std::size_t k = 0; k < inner; ++k)
      c[i] = add(c[i], a[i / 4 * inner + k], b[k * 4 + i % 4], k);
  }
  const Report report = verify<float>({}, c, looped_gemm, a, b, inner);
  CHECK(detail::needs_a_cause(report));
  return causes_of(report);
}

std::string causes_with_weights(const std::function<float(std::size_t)>& weight) {
  return gemm_causes(
      [&](float c, float a, float b, std::size_t k) { return c + weight(k) * a * b; });
}

void check_only(const std::string& causes, const std::string& cause) {
  check_has(causes, "the result matches " + cause);
  CAPTURE(causes);
  CHECK(causes.find("matches") == causes.rfind("matches"));
}

}  // namespace

TEST_CASE("a narrow accumulator of equal terms is replayed to the last bit") {
  // The second term ties in one binade, and the third stagnates.
  for (const double term : {0.1, 1 + 0x1p-10, -3.3e-5}) {
    const std::size_t size = term < 0 ? 40'000'000 : 1'000'003;
    float total = 0;
    for (std::size_t i = 0; i < size; ++i) total = static_cast<float>(total + term);
    const auto kernel = [size](auto x) { return sum(repeated(x, size)); };
    const detail::Replay replay = detail::subject_of<double, Fast>({}, kernel, term)
                                      .replay({detail::Fault::Kind::accumulator, Format::f32});
    CHECK(replay.outputs[0].output[0].reference == total);
  }
}

TEST_CASE("narrow operands and accumulators are named") {
  const std::string tf32 = gemm_causes([](float c, float a, float b, std::size_t) {
    return c + through<Format::tf32>(a) * through<Format::tf32>(b);
  });
  check_has(tf32, "matches tf32 operands;");
  check_lacks(tf32, "bf16");
  check_only(gemm_causes([](float c, float a, float b, std::size_t) {
               const auto cut = [](float x) {
                 return std::bit_cast<float>(std::bit_cast<std::uint32_t>(x) & ~0x1fffU);
               };
               return c + cut(a) * cut(b);
             }),
             "tf32 operands, truncated");
  check_only(gemm_causes([](float c, float a, float b, std::size_t) {
               return c + through<Format::bf16>(a) * through<Format::bf16>(b);
             }),
             "bf16 operands");
  check_only(gemm_causes([](float c, float a, float b, std::size_t) {
               return static_cast<float>(BFloat16(c + static_cast<double>(a) * b));
             }),
             "a bf16 accumulator");
  check_only(gemm_causes([](float c, float a, float b, std::size_t k) {
               return k + 1 == inner ? through<Format::f16>(c + a * b) : c + a * b;
             }),
             "the reference rounded to f16");
  check_only(gemm_causes([](float c, float a, float b, std::size_t k) {
               const auto bits = std::bit_cast<std::uint32_t>(c + a * b);
               return std::bit_cast<float>(k + 1 == inner ? bits & ~0xffffU : bits);
             }),
             "the reference truncated to bf16");
}

TEST_CASE("a narrow accumulator in another order is told by the size of its errors") {
  float other_lane = 0;
  const std::string causes = gemm_causes([&](float c, float a, float b, std::size_t k) {
    if (k == 0) other_lane = 0;
    float& lane = k % 2 == 0 ? c : other_lane;
    lane = through<Format::f16>(lane + a * b);
    return k + 1 == inner ? through<Format::f16>(c + other_lane) : c;
  });
  CHECK(causes == "the errors are of the size that an f16 accumulator gives, in another order\n");
}

TEST_CASE("faults in a sum are found behind later operations, and in lanes") {
  const auto kernel = []<Real T>(std::span<const T> x) {
    const T mean = sum(x) / static_cast<T>(x.size());
    std::vector<T> y;
    for (const T& value : x) y.push_back(value - mean);
    return y;
  };
  const auto x = uniform<float>(512, 0, 1, 7);
  const auto causes = [&](float total) {
    std::vector<float> y = x;
    for (float& value : y) value -= total / 512;
    return causes_of(verify<float>({}, y, kernel, x));
  };
  std::array<float, 8> lanes{};
  const auto narrow_add = [](float a, float b) { return through<Format::bf16>(a + b); };
  for (std::size_t i = 0; i < x.size(); ++i) lanes[i % 8] = narrow_add(lanes[i % 8], x[i]);
  check_has(causes(std::accumulate(lanes.begin(), lanes.end(), 0.0F, narrow_add)),
            "a bf16 accumulator in 8 lanes");
  check_has(causes(std::accumulate(x.begin(), x.end(), x[0])), "a doubled first term");
}

TEST_CASE("lost and doubled terms are found") {
  check_only(causes_with_weights([](auto k) { return k < 1000; }),
             "a lost tail: the last 3 terms of 1003");
  check_only(causes_with_weights([](auto k) { return k < 993; }), "a lost tail: the last 10 terms");
  check_only(causes_with_weights([](auto k) { return k > 0; }), "a lost first term");
  check_only(causes_with_weights([](auto k) { return k != 517; }), "a lost term, number 517");
  check_only(causes_with_weights([](auto k) { return k == 40 ? 2 : 1; }),
             "a doubled term, number 40");
  check_only(causes_with_weights([](auto k) { return k / 64 != 3; }),
             "a lost block: the 64 terms from number 192");
  check_only(causes_with_weights([](auto k) { return k % 8 != 7; }), "a lost lane 7 of 8");
}

TEST_CASE("no cause is named for a fault that none describes" * doctest::test_suite("long")) {
  CHECK(causes_with_weights([](auto k) { return k != 100 && k != 700; }) == "");
  CHECK(causes_with_weights([](auto k) { return k % 3 == 0 ? 1.001F : 1; }) == "");
  // One number has the size of some term or other, which tells nothing.
  const auto a = uniform<float>(4000, -1, 1, 3);
  const auto b = uniform<float>(4000, -1, 1, 4);
  const float right = looped_dot(std::span(a), std::span(b));
  int named = 0;
  for (const float error : uniform<float>(20, 0.01, 1, 5)) {
    named += verify<float>({}, right + error, looped_dot, a, b).causes.empty() ? 0 : 1;
  }
  CHECK(named <= 1);
}

TEST_CASE("a step too few or too many is named") {
  const auto decay = []<Real T>(T x, T rate, int count) {
    for (int step = 0; step < count; ++step) x = x * rate + 1;
    return x;
  };
  const auto causes = [&](int count) {
    return causes_of(verify<float>({}, decay(0.0F, 0.99F, count), decay, 0.0F, 0.99F, steps(50)));
  };
  check_has(causes(49), "49 steps, one too few");
  check_has(causes(51), "51 steps, one too many");
  check_lacks(causes(48), "steps");
  check_has(error_of([] { steps(-1); }), "negative");
}

TEST_CASE("flushing and fast-math functions are named") {
  const auto kernel = []<Real T>(std::span<const T> x) {
    using namespace math;
    std::vector<T> y;
    for (const T& value : x) y.push_back(exp(value));
    return y;
  };
  const auto x = uniform<float>(200, -95, 5, 6);
  std::vector<float> flushed = kernel(std::span(x));
  for (float& y : flushed) y = std::isnormal(y) ? y : 0;
  check_has(causes_of(verify<float>(profile("ieee"), flushed, kernel, x)), "subnormals flushed");
  std::vector<float> fast = x;
  for (float& value : fast) value = std::exp2(value * 1.44269504F);
  check_has(causes_of(verify<float>(profile("cuda"), fast, kernel, x)),
            "fast-math functions: the result passes under profile cuda-fast");
  for (std::size_t i = 0; i < x.size(); i += 3) fast[i] *= 1.001F;
  check_lacks(causes_of(verify<float>(profile("cuda"), fast, kernel, x)), "fast-math");
}

TEST_CASE("an order that is declared wrongly is named") {
  const std::vector<float> a(20'000, 0.1F);
  const float serial = looped_dot(std::span(a), std::span(a));
  check_has(causes_of(verify<float>({profile(), Order::depth(15)}, serial, ordered_dot, a, a)),
            "passes under order any");
}

}  // namespace errbound::test
