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
  // They have one precision, and differ only below f16's range.
  check_only(tf32, "tf32 operands; if that is meant, declare tf32 as the operand format");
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

TEST_CASE("a fault in part of the output is named, behind a factor too") {
  constexpr std::size_t k = 96;
  const auto a = uniform<float>(16 * k, -1, 1, 1);
  const auto b = uniform<float>(16 * k, -1, 1, 2);
  const auto kernel = []<Real T>(std::span<const T> x, std::span<const T> y, T alpha) {
    std::vector<T> c = looped_gemm(x, y, k);
    for (T& value : c) value = alpha * value + 1;
    return c;
  };
  const auto causes = [&](const std::function<float(std::size_t, std::size_t)>& weight) {
    std::vector<float> c(256);
    for (std::size_t i = 0; i < c.size(); ++i) {
      for (std::size_t j = 0; j < k; ++j)
        c[i] += weight(i, j) * a[i / 16 * k + j] * b[j * 16 + i % 16];
      c[i] = 0.7F * c[i] + 1;
    }
    return causes_of(verify<float>({}, c, kernel, a, b, 0.7F));
  };
  const auto in_tile = [](std::size_t i) { return i / 16 / 4 == 2 && i % 16 / 4 == 1; };
  check_has(causes([&](auto i, auto j) { return !in_tile(i) || j + 1 < k; }),
            "the result, where it is bad, matches a lost tail: the last term of 96\n");
  check_has(causes([](auto i, auto j) { return i != 77 || j != 41; }),
            "where it is bad, matches a lost term, number 41 of 96\n");
  // No one fault fits both bad elements.
  check_lacks(causes([](auto i, auto j) { return !(i == 77 && j == 41) && !(i == 9 && j == 5); }),
              "matches");
}

TEST_CASE("a block that is lost behind a function is found, and so is the end of uneven sums") {
  const auto x = uniform<float>(384, -1, 1, 8);
  const auto log_sums = []<Real T>(std::span<const T> all, std::size_t first_lost) {
    using namespace math;
    std::vector<T> y(3);
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (i % 128 - first_lost >= 32) y[i / 128] += exp(all[i]);
    }
    for (T& value : y) value = log(value);
    return y;
  };
  check_only(
      causes_of(verify<float>({}, log_sums(std::span(x), 64), log_sums, x, std::size_t{128})),
      "a lost block: the 32 terms from number 64");
  const auto triangle = []<Real T>(std::span<const T> all, std::size_t fewer) {
    std::vector<T> y(12);
    for (std::size_t i = 0; i < y.size(); ++i) {
      for (std::size_t j = 0; j + fewer < i + 3; ++j) y[i] += all[16 * i + j];
    }
    return y;
  };
  check_only(causes_of(verify<float>({}, triangle(std::span(x), 1), triangle, x, std::size_t{0})),
             "a lost tail: the last term of each sum");
}

TEST_CASE("an intermediate that was stored in a narrow format is named") {
  const auto gated = []<Real T>(std::span<const T> x, std::span<const T> y) {
    using namespace math;
    std::vector<T> z;
    for (std::size_t i = 0; i < x.size(); ++i) z.push_back(x[i] / (1 + exp(-x[i])) * y[i] + x[i]);
    return z;
  };
  const auto x = uniform<float>(300, -3, 3, 9);
  const auto y = uniform<float>(300, -3, 3, 10);
  using Store = float (*)(float);
  const auto causes = [&](Store exponential, Store quotient) {
    std::vector<float> z;
    for (std::size_t i = 0; i < x.size(); ++i)
      z.push_back(quotient(x[i] / (1 + exponential(std::exp(-x[i])))) * y[i] + x[i]);
    return causes_of(verify<float>({}, z, gated, x, y));
  };
  const Store kept = [](float value) { return value; };
  check_has(causes(kept, through<Format::bf16>),
            "an intermediate stored in bf16: the quotients 3 operations from the inputs\n");
  const std::string both = causes(through<Format::f16>, through<Format::f16>);
  check_has(both, "an intermediate stored in f16");
  check_has(both, "the quotients 3 operations");
  check_has(both, "the function values 1 operation");
  // Errors of the same size, which no format gives.
  check_lacks(causes(kept, [](float value) { return through<Format::bf16>(1.3F * value) / 1.3F; }),
              "16");
}

TEST_CASE("explanations that cannot be told apart share one cause") {
  // One f16 accumulator stops at 2048, and eight in bf16 at 256 each.
  const std::vector<float> ones(4096, 1);
  const auto kernel = [](auto x) { return sum(x); };
  const Report report = verify<float>({}, 2048.0F, kernel, ones);
  REQUIRE(!report.causes.empty());
  for (const std::string part :
       {"an f16 accumulator", "cannot be told from a bf16 accumulator in 8 lanes"})
    check_has(report.causes.back(), part);
}

TEST_CASE("a mean over n - 1 is named") {
  const auto x = uniform<float>(200, 1, 2, 11);
  const auto kernel = []<Real T>(std::span<const T> all, int count) {
    using namespace math;
    return log(sum(all) / static_cast<T>(count));
  };
  check_only(causes_of(verify<float>({}, kernel(std::span(x), 199), kernel, x, 200)),
             "a mean of 200 terms over n - 1");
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

TEST_CASE("a dot that passes only under a shader's rounding is not blamed on functions") {
  std::vector<float> x(1000);
  std::iota(x.begin(), x.end(), 1.0F);
  const float low = 333'823'500.0F;  // 10,000 below the sum of the squares.
  const std::string causes = causes_of(verify<float>({}, low, ordered_dot, x, x));
  check_has(causes, "another direction of rounding: the result passes under profile vulkan");
  check_lacks(causes, "fast-math");
  Profile directed = profile();
  directed.rounding = Rounding::any;
  CHECK(verify<float>(directed, low, ordered_dot, x, x).verdict == Verdict::pass);
}

TEST_CASE("an order that is declared wrongly is named") {
  const std::vector<float> a(20'000, 0.1F);
  const float serial = looped_dot(std::span(a), std::span(a));
  check_has(causes_of(verify<float>({profile(), Order::depth(15)}, serial, ordered_dot, a, a)),
            "passes under order any");
}

}  // namespace errbound::test
