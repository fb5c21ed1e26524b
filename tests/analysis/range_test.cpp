// `worst_case`, against FPTaylor, the textbook and real runs in the host's floats.

#include <errbound/ranges.hpp>

#include <doctest/doctest.h>

#include <algorithm>
#include <cmath>
#include <filesystem>
#include <thread>
#include <vector>

#include <errbound/io/array.hpp>
#include <errbound/tensor.hpp>

#include "property/random.hpp"
#include "support/range_problems.hpp"

namespace errbound::range_test {
namespace {

constexpr double u = 0x1p-24;

Arithmetic as_written() { return {profile("ieee"), Order::source()}; }
doctest::Approx about(double value, double share = 0.003) {
  return doctest::Approx(value).epsilon(share).scale(0);
}

bool has_note(const WorstOutput& worst, std::string_view words) {
  return std::ranges::any_of(worst.notes,
                             [&](const auto& note) { return note.find(words) != note.npos; });
}

/// The largest error of the host's floats, on many inputs. Doubles stand for the reals.
template <class Kernel>
double error_in_floats(const Kernel& kernel, double lo, double hi) {
  double largest = 0;
  for (int i = 0; i <= 20'000; ++i) {
    const auto x = static_cast<float>(lo + (hi - lo) * i / 20'000);
    largest = std::max(largest, static_cast<double>(std::fabs(kernel(x) - kernel(double{x}))));
  }
  return largest;
}

TEST_CASE("range: FPBench's bounds are near FPTaylor's, and a real run comes near each") {
  double reached = 1;
  int count = 0;
  range_problems::each_of_fpbench([&](const range_problems::Problem& problem, auto formula) {
    CAPTURE(problem.name);
    const WorstCase worst =
        worst_case<double>(as_written(), formula, between(problem.lo, problem.hi));
    // FPTaylor does not allow for x (1 / y) in place of x / y.
    const bool divides =
        !(problem.name == "rigidBody1" || problem.name == "sqroot" || problem.name == "kepler0");
    CHECK(worst.error < (divides ? 1.3 : 1.05) * problem.fptaylor);
    const std::vector<double>& at = worst.witness.at(0).values;
    for (std::size_t i = 0; i < at.size(); ++i)
      CHECK((problem.lo[i] <= at[i] && at[i] <= problem.hi[i]));
    const std::vector<Mp> precise(at.begin(), at.end());
    const Mp error = Mp(formula(std::span(at))) - formula(std::span(precise));
    CHECK(std::fabs(static_cast<double>(error)) == about(worst.reached, 1e-9));
    CHECK(worst.reached <= worst.error);
    reached *= worst.reached / worst.error;
    ++count;
  });
  CHECK(std::pow(reached, 1.0 / count) > 0.5);
}

TEST_CASE("range: a run that multiplies by reciprocals leaves FPTaylor's bound, but not ours") {
  const auto verhulst = [](auto x) { return 4 * x / (1 + x / 1.11); };
  const double bound = worst_case<double>(as_written(), verhulst, between(0.1, 0.3)).error;
  property::Random random(603);
  double largest = 0;
  for (int i = 0; i < 20'000; ++i) {
    const double x = 0.3 - random.fraction() / 1000;
    using R = Rounded<double>;
    const auto got = static_cast<double>(4 * R(x) * (1 / (1 + R(x) * (1 / R(1.11)))));
    largest = std::max(largest, std::fabs(static_cast<double>(Mp(got) - verhulst(Mp(x)))));
  }
  MESSAGE("range: with reciprocals, verhulst errs by " << largest);
  CHECK((1.05 * 1.79e-16 < largest && largest <= bound));
}

TEST_CASE("range: the textbook's figures, at any size") {
  // Higham, Accuracy and Stability of Numerical Algorithms, 3.1 and 4.2.
  const auto total = [](auto x) { return sum(x); };
  const auto product = [](auto a, auto b) { return dot(a, b); };
  const Arithmetic any(profile("ieee"));
  const Arithmetic tree(profile("ieee"), Order::depth(40));
  CHECK(worst_case<float>(any, product, between(-2, 1, 1000), between(-3, 3, 1000)).error ==
        about(1000 * u * 6000));
  const Shape vast{std::size_t{1} << 40};
  CHECK(worst_case<float>(tree, total, between(-1, 1, vast)).error == about(40 * u * 0x1p40));
  const WorstCase positive =
      worst_case<float>(tree, product, between(0, 1, vast), between(-1, 0, vast));
  CHECK(positive.rtol == about(41 * u));
  CHECK(positive.atol < 1e-32);
  CHECK(positive.relative == HUGE_VAL);
  CHECK(positive.lo == -0x1p40);
  CHECK(positive.witness.empty());
  CHECK(worst_case<float>(any, total, between(1, 2, 100)).relative == about(99 * u));
}

TEST_CASE("range: Kahan's loop and tensor cores are charged as at their largest input") {
  const auto product = [](auto a, auto b) { return dot(a, b); };
  const auto check = [&](const Arithmetic& arithmetic, std::size_t size) {
    CAPTURE(size);
    const std::vector top(size, Float16(0x1.bfcp0));
    const Bound bound = prove<Float16>(arithmetic, product, top, top).outputs[0].bounds[0];
    const double at_top = std::max(bound.hi - bound.reference, bound.reference - bound.lo);
    for (const double lo : {0.0, -0x1.bfcp0}) {
      const auto all = between(lo, 0x1.bfcp0, size);
      const WorstCase worst = worst_case<Float16>(arithmetic, {.runs = 0}, product, all, all);
      CHECK(worst.error == about(at_top, 0.2));
      CHECK(worst.atol + worst.rtol * bound.reference == about(at_top, 0.2));
    }
  };
  for (const std::size_t size : {64, 1000}) {
    for (Arithmetic arithmetic : {Arithmetic(profile("ieee"), Order::compensated()),
                                  Arithmetic(profile("tensor-core"), Order::depth(10))}) {
      arithmetic.output = Format::f32;
      check(arithmetic, size);
    }
  }
}

TEST_CASE("range: what an FFT gives is cut like any f32 factor") {
  const auto kernel = [](auto x, auto w) { return matmul(transpose(rfft(x)), w); };
  const WorstCase worst = worst_case<float>(profile("tensor-core"), kernel,
                                            between(-1, 1, Shape{8}), between(-1, 1, Shape{5, 1}));
  CHECK(worst.error >= 2 * 0x1p-11 * worst.hi);
}

TEST_CASE("range: exact operations have no error") {
  const auto kernel = [](auto x, auto y) { return math::max(4 * math::abs(x), -y); };
  const WorstCase worst = worst_case<float>(as_written(), kernel, between(1, 2), between(-9, 9));
  CHECK(worst.error == 0);
  CHECK((worst.lo == 4 && worst.hi == 9));
}

TEST_CASE("range: a pole gives no bound, and an input near it") {
  const WorstCase worst = worst_case<double>(
      as_written(), [](auto x, auto y) { return y / (x * x - 2); }, between(0, 3), between(1, 2));
  CHECK(worst.error == HUGE_VAL);
  CHECK(worst.may_overflow);
  CHECK(worst.witness.at(0)[0] == about(std::sqrt(2.0), 1e-3));
  CHECK(has_note(worst, "divide by zero"));
  CHECK_FALSE(worst.budget_ended);
  const auto tangent = [](auto x) { return math::tan(x); };
  CHECK(worst_case<float>({}, tangent, between(1, 2)).witness.at(0)[0] == about(1.5708));
}

TEST_CASE("range: it tells whether NaN or overflow is possible") {
  const auto root = [](auto x) { return math::sqrt(x - 1); };
  const WorstCase invalid = worst_case<float>(as_written(), root, between(0, 2));
  CHECK((invalid.may_be_nan && !invalid.may_overflow && invalid.witness.at(0)[0] < 1));
  CHECK_FALSE(worst_case<float>(as_written(), root, between(1, 2)).may_be_nan);
  const auto square = [](auto x) { return x * x; };
  const WorstCase large = worst_case<float>(as_written(), square, between(0, 2e19));
  CHECK((large.may_overflow && !large.may_be_nan && large.reached == HUGE_VAL));
  CHECK_FALSE(worst_case<float>(as_written(), square, between(0, 1.8e19)).may_overflow);
  // Intervals on the whole box would divide by zero.
  const auto safe = [](auto x) { return 1 / (x * x - x + 1); };
  CHECK(worst_case<float>(as_written(), safe, between(-3, 3)).relative < 8 * u);
}

TEST_CASE("range: underflow and flushing count") {
  const auto square = [](auto x) { return x * x; };
  CHECK(worst_case<float>(as_written(), square, between(0, 1e-20)).error == about(0x1p-150));
  CHECK(worst_case<float>(profile("portable"), square, between(0, 1e-20)).error == about(1e-40));
}

TEST_CASE("range: each side of a branch counts where it is taken") {
  const auto pieces = []<class T>(T x) -> T {
    using namespace math;
    if (x > 1) return sqrt(x - 1) + 1;
    return x < -1 ? -1 / (x * x) : x * x * x;
  };
  const WorstCase worst = worst_case<float>(as_written(), pieces, between(-4, 4));
  const double seen = error_in_floats(pieces, -4, 4);
  CHECK((seen <= worst.error && worst.error < 3 * seen));

  const auto leaky = [](auto x) {
    const auto y = sum(x);
    return math::select(y > 0, y, y / 4);
  };
  CHECK(worst_case<float>(as_written(), leaky, between(-1, 1, 100)).error < 6000 * u);
  const auto window = [](auto x) { return math::select((x > 1) & !(x >= 2), x * 3, 0); };
  CHECK(worst_case<float>(as_written(), window, between(0, 3)).error < 9 * u);
}

TEST_CASE("range: a jump that rounding may move counts whole") {
  const auto step = []<class T>(T x) { return x * T(0.3F) < 1 ? T(0) : T(5); };
  CHECK(worst_case<float>(as_written(), step, between(3, 4)).error == 5);
  CHECK(worst_case<float>(as_written(), step, between(0, 3)).error == 0);
}

TEST_CASE("range: loops and indices that depend on an input are followed") {
  const auto halving = []<class T>(T x) {
    while (x > 1) x /= 2;
    return x * 3;
  };
  CHECK(worst_case<float>(as_written(), halving, between(0.5, 100)).error == about(2 * u));
  const auto lookup = [](auto x, auto table) { return table[static_cast<int>(x)] + x; };
  const WorstCase worst =
      worst_case<float>(as_written(), lookup, between(0, 3.5), std::vector<float>{0, 1, 40, 2});
  CHECK(worst.error == about(32 * u));
  CHECK(static_cast<int>(worst.witness.at(0)[0]) == 2);

  const auto count = []<class T>(std::span<const T> x) {
    T total = 0;
    for (const T& own : x) {
      if (own > 0) total += own;
    }
    return total;
  };
  CHECK(worst_case<float>(as_written(), count, between(-1, 1, 4)).error < 6 * u);
  const WorstCase too_many = worst_case<float>(as_written(), count, between(-1, 1, 40));
  CHECK((too_many.error == HUGE_VAL && has_note(too_many, "too many paths")));
}

TEST_CASE("range: a guard keeps later branches and indices inside it") {
  const std::vector<float> table{1, 2, 3, 4};
  const auto at = [](auto all, const auto& x) {
    return std::vector(all.begin(), all.end()).at(static_cast<int>(x));
  };
  const auto guarded = [&]<class T>(T x, auto all) {
    const T y = x * 3;
    return y >= 0 && y < 4 ? at(all, y) : x >= 8 && x < 9 ? at(all, (x - 8) * 4) : T(0);
  };
  CHECK(worst_case<float>(as_written(), guarded, between(-1e8, 1e8), table).hi == 4);
  const auto clamped = [&](auto x, auto all) {
    if (x < 0) x = 0;
    if (x > 3) x = 3;
    return at(all, x);
  };
  CHECK(worst_case<float>({}, clamped, between(-10, 10), table).lo == 1);
}

TEST_CASE("range: negations, conjunctions and computed values narrow a choice") {
  using namespace math;
  const auto is_bounded = [](const auto& kernel) {
    return worst_case<float>(as_written(), {.boxes = 300}, kernel, between(-2, 2), between(0, 1))
               .error < 0.01;
  };
  CHECK(is_bounded([](auto, auto y) { return select(y != 0, y * log(y), 0); }));
  CHECK(is_bounded([](auto x, auto) { return select(!(x < 0), sqrt(x), 0); }));
  CHECK(is_bounded([](auto x, auto) { return select((x >= -1) & (x <= 1), asin(x), 0); }));
  CHECK(is_bounded([](auto x, auto y) {
    const auto d = x * x - y;
    return select(d > 0, sqrt(d), 0);
  }));
}

TEST_CASE("range: one range that is given twice is two inputs") {
  const auto both = between(1, 2);
  const auto kernel = [](auto x, auto y) { return 1 / (x - y + 0.5); };
  CHECK(worst_case<float>(as_written(), kernel, both, both).may_overflow);
}

TEST_CASE("range: what cancels in one term does not in another of the same form") {
  const auto kernel = []<class T>(std::span<const T> x) {
    const auto lost = [](T big) { return ((big + 1) - big) * 3 * 5; };
    const auto term = [](T v, T p, T q) {
      const T d = (v * v + p) - q;
      return d * d;
    };
    const T same = lost(0x1p24);
    const T total = x[0] + x[1] + x[2] + x[3] + term(x[4], same * 7, same * 7);
    return total + term(x[5], lost(0x1p24) * 7, lost(0x1p24 + 2) * 7);
  };
  const WorstCase worst = worst_case<float>(as_written(), kernel, between(1, 2, 6));
  CHECK((40'000 < worst.reached && worst.reached <= worst.error));
}

TEST_CASE("range: the witness of an fma is fused") {
  const auto kernel = [](auto x, auto y) { return math::fma(x, y, -y); };
  CHECK(worst_case<float>(as_written(), kernel, between(1, 1.001), between(1, 2)).reached < 1e-9);
}

TEST_CASE("range: formulas that differ count by their difference") {
  const auto kernel = [](auto x) { return either(x, x + 0.25); };
  CHECK(worst_case<float>(as_written(), {.slack = 0.001}, kernel, between(0, 1)).error >= 0.25);
}

TEST_CASE("range: it says when the budget ended the search") {
  const auto kernel = [](auto x, auto y) { return x * y / (x + y); };
  const auto with = [&](std::size_t boxes) {
    return worst_case<double>(as_written(), {.boxes = boxes}, kernel, between(0.01, 7),
                              between(0.01, 7));
  };
  CHECK((with(4).budget_ended && has_note(with(4), "budget")));
  CHECK_FALSE(with(20'000).budget_ended);
  CHECK(with(20'000).error < with(4).error / 2);
}

TEST_CASE("range: alike elements are bisected once, and so are the terms of a long sum") {
  const auto one = [](auto x) { return x / (1 + x * x); };
  const double alone = worst_case<float>(as_written(), one, between(-9, 9)).error;
  for (const std::size_t size : {1000, 1 << 30}) {
    const WorstCase all = worst_case<float>(as_written(), one, between(-9, 9, Shape{size}));
    CHECK(all.error == about(alone, 0.03));
    CHECK(all.boxes < 1000);
    const auto total = [&](auto x) { return sum(one(x), Order::depth(30)); };
    const WorstCase summed = worst_case<float>(as_written(), total, between(-9, 9, Shape{size}));
    CHECK(summed.error < 1.3 * static_cast<double>(size) * (alone + 30 * u * 0.5));
  }
}

TEST_CASE("range: a recurrence does not explode") {
  const auto steps = [](auto e, auto h) { return range_problems::fdtd(e, h, 40); };
  const WorstCase waves =
      worst_case<float>(as_written(), steps, between(1, 2, 40), between(1, 2, 40));
  CHECK(waves.error < 1e-3);  // Intervals give over 1e10.
  CHECK(waves.error < 100 * waves.reached);
  const auto kahan = [](auto x) {
    return detail::kahan_sum(
        x[0] * 0, [&](std::size_t i) { return x[i]; }, x.size());
  };
  CHECK(worst_case<float>(as_written(), {.runs = 0}, kahan, between(0, 1, 1000)).error < 1);
  const auto turns = []<class T>(T x, T y) {
    for (int i = 0; i < 300; ++i)
      x = math::min(T(0.8F * x - 0.6F * std::exchange(y, 0.6F * x + 0.8F * y)), T(1e30F));
    return x;
  };
  CHECK(worst_case<float>(as_written(), {.boxes = 0, .runs = 0}, turns, between(-1, 1),
                          between(-1, 1))
            .error < 1e-3);
  const WorstCase fft =
      worst_case<double>(as_written(), range_problems::Fft(64), between(-1, 1, 128));
  CHECK(fft.error < 10 * fft.reached);
}

/// The range's bound holds what `prove` finds for inputs in it, at least in most of its width.
template <class Kernel>
double over_single_inputs(const Arithmetic& arithmetic, const Kernel& kernel, double size,
                          const Shape& shape) {
  const WorstCase worst = worst_case<float>(arithmetic, kernel, between(-size, size, shape));
  REQUIRE(worst.error < HUGE_VAL);
  CHECK(worst.reached <= worst.error);
  property::Random random(600);
  double widest = 0;
  for (int round = 0; round < 12; ++round) {
    std::vector<float> x(element_count(shape));
    const double spread = round % 3 == 0 ? 2 : round % 3 == 1 ? 1e-3 : 0;
    for (float& own : x) own = static_cast<float>(size * (1 - spread * random.fraction()));
    if (round % 2 == 1) x.front() = static_cast<float>(-size);
    if (round % 4 == 3) std::ranges::transform(x, x.begin(), std::negate());
    const std::vector<float> got = kernel(Tensor<float>(x, shape)).elements();
    const Tolerance proof = prove<float>(arithmetic, kernel, tensor(x, shape));
    for (std::size_t i = 0; i < got.size(); ++i) {
      const Bound& bound = proof.outputs[0].bounds[i];
      const double allowed = worst.atol + worst.rtol * std::fabs(bound.reference);
      CHECK(std::fabs(got[i] - bound.reference) <= std::min(worst.error, allowed));
      widest = std::max(widest, half_width(bound));
    }
  }
  return worst.error / widest;
}

TEST_CASE("range: softmax, the norms and attention have bounds like those of their hardest inputs" *
          doctest::test_suite("long")) {
  for (const char* name : {"ieee", "portable", "cuda-fast", "tensor-core"}) {
    for (const Shape& shape : {Shape{4, 8}, Shape{300, 64}}) {
      CAPTURE(std::string(name));
      CAPTURE(shape[0]);
      const auto ratio = [&](const auto& kernel, double size) {
        return over_single_inputs(profile(name), kernel, size, shape);
      };
      // The range takes the most rescalings and the greatest distance for its largest result.
      CHECK(ratio([](auto x) { return softmax(x); }, 10) < 20);
      CHECK(ratio([](auto x) { return log_softmax(x); }, 10) < 8);
      CHECK(ratio([](auto x) { return layer_norm(x, 1e-3F); }, 2) < 50);
      CHECK(ratio([](auto x) { return rms_norm(x, 1e-3F); }, 2) < 50);
      if (shape[0] == 4 || name == std::string("ieee"))
        CHECK(ratio([](auto x) { return attention(x, x, x); }, 1) < 8);
    }
  }
}

TEST_CASE("range: attention counts the error of a value that is not the largest") {
  const std::vector<float> zeros{0, 0};
  const std::vector<float> large{0, 4096};
  const auto kernel = [](auto k, auto shift, auto a, auto b) {
    return attention(amax(k, keepdims(0)), k, (concatenate({a, b}, 0) + shift) - shift);
  };
  const WorstCase worst = worst_case<float>(
      as_written(), kernel, tensor(zeros, Shape{2, 1}), tensor(large, Shape{2, 1}),
      between(10, 11, Shape{1, 1}), between(0, 1, Shape{1, 1}));
  // Half of the weight is on a value that loses up to 2^-12.
  CHECK((0x1p-13 <= worst.error && worst.reached <= worst.error && worst.error < 0x1p-11));
}

TEST_CASE("range: a guard on a value that may stay wide does not hold for its rounding") {
  const auto kernel = []<class T>(T x) {
    const T y = T(Rebind<T, Float16>(x));
    return select(y > 1 + 0x1p-12, 1 / (y - 1), 0);
  };
  CHECK(worst_case<float>(as_written(), kernel, between(0, 2)).may_overflow);
}

TEST_CASE("range: a summary is no tighter than the elements that it stands for") {
  const auto kernel = [](auto x) { return x - transpose(x); };
  CHECK(worst_case<float>(as_written(), kernel, between(0, 3, {200, 200})).error >= 2 * u);
  const auto centred = [](auto x) { return x - mean(x, keepdims()); };
  CHECK(worst_case<float>({}, centred, between(0, 1, {1, 20'000})).hi >= 0.9999);
}

TEST_CASE("range: a norm along another axis may become a summary on the way") {
  const auto kernel = []<class T>(std::span<const T> x, const Tensor<T>& gamma) {
    return rms_norm(Tensor<T>(x, {2, 10'000}), 1e-3F, {.gamma = gamma, .axis = 0});
  };
  CHECK(
      worst_case<float>({}, kernel, between(1, 2, 20'000), tensor(std::vector{1.0F, 2.0F})).error <
      1e-5);
}

TEST_CASE("range: a kernel that would never end is stopped") {
  const auto endless = [](auto x) {
    for (;;) x = x * x + 1;
    return x;
  };
  const auto forking = [&](auto x) {
    for (int i = 0; i < 300; ++i) x = x * 3 > 1 ? 1 - x * x : x * 4;
    return endless(x);
  };
  CHECK_THROWS_WITH_AS(worst_case<float>({}, forking, between(0, 1)),
                       doctest::Contains("too many paths"), Error);
}

TEST_CASE("range: pointers, outputs and threads") {
  const auto axpy = [](auto a, const auto* x, auto* y, auto* halves, int n) {
    std::thread([&] {
      for (int i = 0; i < n; ++i) y[i] += a * x[i];
    }).join();
    for (int i = 0; i < n; ++i) halves[i] = x[i] / 2;
  };
  const WorstCase worst =
      worst_case<float>(as_written(), axpy, between(1, 3).named("a"), in(between(1, 2, 50)),
                        inout(between(0, 1, 50).named("y")), out(50).named("halves"), 50);
  REQUIRE(worst.outputs.size() == 2);
  CHECK((worst.name == "y" && worst.error == about(8 * u) && worst.outputs[1].error == 0));

  const std::filesystem::path folder = std::filesystem::temp_directory_path() / "errbound-witness";
  save_witness(folder, worst);
  CHECK(read_array(folder / "in1.npy").rounded_to(Format::f64) == worst.witness[1].values);
  CHECK(read_array(folder / "y.npy").format() == Format::f32);
  std::filesystem::remove_all(folder);
}

TEST_CASE("range: plain arithmetic leaves no proof") {
  const volatile float third = 3;
  const auto kernel = [&](auto x) { return x * (1 / third); };
  CHECK(worst_case<float>({}, kernel, between(0, 1)).error == HUGE_VAL);
}

TEST_CASE("range: block-scaled factors are refused, with a way out") {
  const auto kernel = [](auto x) { return block_scaled(x, BlockFormat::q8_0); };
  CHECK_THROWS_WITH_AS(worst_case<float>({}, kernel, between(0, 1, Shape{32})),
                       doctest::Contains("the range of the quantised values"), Error);
}

TEST_CASE("range: a bad box is an error that says why") {
  CHECK_THROWS_WITH_AS(between(2, 1), "between: the range from 2 to 1 is reversed", Error);
  CHECK_THROWS_WITH_AS(between(0, HUGE_VAL), "between: the range from 0 to inf is not finite",
                       Error);
  CHECK_THROWS_AS(between(NAN, 1), Error);
  CHECK_THROWS_WITH_AS(between(0, 1, 0), "between: there are no elements", Error);
  CHECK_THROWS_AS(between(0, 1, Shape{3, 0}), Error);
  const auto same = [](auto x) { return x; };
  CHECK_THROWS_WITH_AS(worst_case<float>({}, same, between(0, 1e40)),
                       "the range from 0 to 1e+40 is too large for f32", Error);
  const auto last = [](auto x) { return x[1]; };
  CHECK_THROWS_WITH_AS(
      worst_case<float>({}, last, between(std::vector{0.0, 2.0}, std::vector{1.0, 1e40})),
      "the range from 2 to 1e+40 is too large for f32", Error);
}

}  // namespace
}  // namespace errbound::range_test
