// Right results from real platforms pass with the profile's name alone, and bugs there do not.

#include <array>
#include <numbers>
#include <string>

#include <fmt/core.h>

#include <errbound/errbound.hpp>
#include <errbound/kernels/attention.hpp>

#include "cli/program.hpp"
#include "half/device.hpp"
#include "half/fast_powers.hpp"
#include "half/tally.hpp"

namespace half {
namespace {

using errbound::Real;
using errbound::Verdict;
using errbound::test::Workplace;

Values normal(Random& random, Format format, std::size_t size, double scale) {
  return filled(format, size, [&](std::size_t) {
    const double radius = std::sqrt(-2 * std::log(1 - random.fraction()));
    return scale * radius * std::cos(2 * std::numbers::pi * random.fraction());
  });
}

std::vector<float> floats(const Values& values) { return {values.begin(), values.end()}; }

bool is_rejected(const std::string& verdict) { return verdict == "fail" || verdict == "suspect"; }

TEST_CASE("a square root may be an ulp off on a CPU, as MKL's is") {
  const auto root = [](auto x) { return sqrt(x); };
  for (const std::string_view name : {"simd", "portable"}) {
    const auto single = errbound::analyze<float>(errbound::profile(name), root, 19.0F);
    CHECK(errbound::check(single, 4.3588986F).verdict == Verdict::pass);
    CHECK(errbound::check(single, 4.358903F).verdict == Verdict::fail);
    const auto wide = errbound::analyze<double>(errbound::profile(name), root, 19.0);
    const double nearest = std::sqrt(19.0);
    const double other = std::nextafter(nearest, std::fma(nearest, nearest, -19) > 0 ? 0 : inf);
    CHECK(errbound::check(wide, other).verdict == Verdict::pass);
    CHECK(errbound::check(wide, nearest + 0x1p-48).verdict == Verdict::fail);
  }
  const auto strict = errbound::analyze<float>(errbound::profile("ieee"), root, 19.0F);
  CHECK(errbound::check(strict, 4.3588986F).verdict == Verdict::fail);
}

TEST_CASE("BFDOT passes, and a result one step further does not") {
  const Workplace place;
  place.write_npy<float>("x.npy", {1, 0x1p-15}, {2});
  const auto verdict = [&](float result, const std::string& options) {
    place.write_npy<float>("r.npy", {result}, {});
    return place.verdict("dot a=x.npy b=x.npy --result r.npy " + options);
  };
  const std::string in_bf16 = "--format bf16 --output f32 ";
  CHECK(verdict(0x1.000002p0, in_bf16) == "pass");
  CHECK(verdict(0x1.000002p0, in_bf16 + "--profile simd") == "pass");
  CHECK(verdict(0x1.000002p0, "--operand bf16") == "pass");
  CHECK(verdict(0x1.000002p0, "") == "pass");
  CHECK(verdict(0x1.000004p0, "") == "fail");
  CHECK(verdict(0x1.000004p0, in_bf16) == "fail");
  CHECK(verdict(0x1.000002p0, in_bf16 + "--profile ieee") == "fail");
  place.write_npy<float>("x.npy", {1, 0x1.001p-15}, {2});
  CHECK(verdict(0x1.000002p0, "") == "fail");
}

TEST_CASE("a template in f32 on arrays of bf16 may use BFDOT, whatever its size") {
  for (const std::size_t rows : {1, 2048}) {
    std::vector<errbound::BFloat16> x;
    for (std::size_t i = 0; i < 2 * rows; ++i) x.emplace_back(i % 2 == 0 ? 1 : 0x1p-15F);
    const auto squares = []<Real T>(std::span<const T> all) {
      std::vector<T> result;
      for (std::size_t i = 0; i < all.size(); i += 2) {
        result.push_back(errbound::dot(all.subspan(i, 2), all.subspan(i, 2)));
      }
      return result;
    };
    const auto tolerance = errbound::prove<float>(errbound::profile(), squares, x);
    CHECK(errbound::check(tolerance, std::vector(rows, 0x1.000002p0F)).verdict == Verdict::pass);
    CHECK(errbound::check(tolerance, std::vector(rows, 0x1.000004p0F)).verdict == Verdict::fail);
  }
}

/// The verdicts on a gemm that a unit has computed: in full, and without its last term.
std::array<std::string, 2> gemm_verdicts(const Unit& unit, std::size_t size, std::size_t depth,
                                         Format output, std::string_view profile) {
  Random random(size + depth);
  const Format storage = unit.input == Format::tf32 ? Format::f32 : unit.input;
  const Values a = normal(random, storage, size * depth, 1);
  const Values b = normal(random, storage, depth * size, is_fp8(storage) ? 1 : 0.02);
  const Workplace place;
  place.write_npy("a.npy", floats(a), {size, depth});
  place.write_npy("b.npy", floats(b), {depth, size});
  std::array<std::string, 2> verdicts;
  for (std::size_t lost = 0; lost < verdicts.size(); ++lost) {
    const Values c = filled(output, size * size, [&](std::size_t i) {
      Products products;
      for (std::size_t k = 0; k < depth - lost; ++k) {
        products.push_back({a[i / size * depth + k], b[k * size + i % size]});
      }
      return chain(unit, Format::f32, converted(products, unit.input, Cut::zero), 0);
    });
    place.write_npy("c.npy", floats(c), {size, size});
    verdicts[lost] = place.verdict(
        fmt::format("gemm a=a.npy b=b.npy --result c.npy --format {} --output {} --profile {}",
                    name(storage), name(output), profile));
  }
  return verdicts;
}

TEST_CASE("a gemm on each platform's units passes, and fails without its last term") {
  const std::array<std::pair<Unit, std::string_view>, 7> platforms{{
      {unit_of("MI200", Format::f16), "hip"},
      {unit_of("MI200", Format::f16), "vulkan"},
      {unit_of("MI300", Format::f16), "hip"},
      {unit_of("MI300", Format::bf16), "hip"},
      {unit_of("A100", Format::tf32), "triton"},
      {unit_of("H100", Format::e4m3), "triton"},
      {bfdot, "portable"},
  }};
  for (const auto& platform : platforms) {
    const Unit& unit = platform.first;
    const std::string_view profile = platform.second;
    // The larger one is tuned.
    for (const std::size_t size : {8, 96}) {
      for (const Format output : {Format::f32, Format::f16}) {
        INFO(fmt::format("{} in {} under {}, size {}, to {}", unit.gpu, name(unit.input), profile,
                         size, name(output)));
        const auto [right, wrong] = gemm_verdicts(unit, size, 64, output, profile);
        CHECK(right == "pass");
        CHECK(wrong == "fail");
      }
    }
  }
  CHECK(gemm_verdicts(unit_of("MI200", Format::f16), 96, 64, Format::f32, "tensor-core")[0] ==
        "fail");
}

TEST_CASE("a long dot on MI200 or in BFDOT is not suspect") {
  const Workplace place;
  Random random(120);
  for (const auto& [unit, profile] : {std::pair{unit_of("MI200", Format::f16), "hip"},
                                      {unit_of("MI300", Format::f16), "hip"},
                                      {bfdot, "simd"}}) {
    for (const errbound::Shape& shape : {errbound::Shape{40, 30}, {64, 4096}}) {
      for (const bool one_sign : {false, true}) {
        Values a = normal(random, unit.input, shape[0] * shape[1], 0.02);
        for (double& x : a) x = one_sign ? std::fabs(x) : x;
        const Values b = uniform(random, unit.input, a.size(), 0, 1);
        place.write_npy("a.npy", floats(a), shape);
        place.write_npy("b.npy", floats(b), shape);
        const Products products = paired(a, b);
        const Values dots = filled(Format::f32, shape[0], [&, &own = unit](std::size_t i) {
          return chain(own, Format::f32, std::span(products).subspan(i * shape[1], shape[1]), 0);
        });
        place.write_npy("r.npy", floats(dots), {shape[0]});
        CHECK(place.verdict(fmt::format(
                  "dot a=a.npy b=b.npy --result r.npy --format {} --output f32 --profile {}",
                  name(unit.input), profile)) == "pass");
      }
    }
  }
}

TEST_CASE("BFDOT is not suspect with one product in each lane") {
  const Workplace place;
  // The larger one is tuned.
  for (const std::size_t rows : {16, 20'000}) {
    std::vector<float> x;
    for (std::size_t row = 0; row < rows; ++row) x.insert(x.end(), {1, 0x1p-15F});
    place.write_npy("x.npy", x, {rows, 2});
    place.write_npy("r.npy", std::vector(rows, 0x1.000002p0F), {rows});
    CHECK(place.verdict(
              "dot a=x.npy b=x.npy --result r.npy --format bf16 --output f32 --order lanes=2") ==
          "pass");
  }
}

TEST_CASE("a dot of equal terms in BFDOT is not suspect") {
  const Workplace place;
  Random random(124);
  for (const std::size_t length : {3, 12, 100, 1000, 10000}) {
    constexpr std::size_t rows = 40;
    Values a;
    Values b;
    const Values dots = filled(Format::f32, rows, [&](std::size_t) {
      const Values x = uniform(random, Format::bf16, 2, 0.1, 2);
      a.insert(a.end(), length, x[0]);
      b.insert(b.end(), length, x[1]);
      return chain(bfdot, Format::f32, Products(length, {x[0], x[1]}), 0);
    });
    place.write_npy("a.npy", floats(a), {rows, length});
    place.write_npy("b.npy", floats(b), {rows, length});
    place.write_npy("r.npy", floats(dots), {rows});
    CAPTURE(length);
    CHECK(place.verdict("dot a=a.npy b=b.npy --result r.npy --format bf16 --output f32") == "pass");
  }
}

TEST_CASE("a softmax by way of exp2 passes on the platforms that compute it so") {
  const Workplace place;
  Random random(121);
  for (const errbound::Shape& shape : {errbound::Shape{4, 64}, {64, 1024}}) {
    const std::vector<float> x = floats(normal(random, Format::f32, shape[0] * shape[1], 10));
    place.write_npy("x.npy", x, shape);
    const auto write_softmax = [&](float log2_e) {
      std::vector<float> y = x;
      for (std::size_t i = 0; i < y.size(); i += shape[1]) {
        const std::span row(&y[i], shape[1]);
        const float top = *std::max_element(row.begin(), row.end());
        float total = 0;
        for (float& value : row) total += value = std::exp2((value - top) * log2_e);
        for (float& value : row) value *= 1 / total;
      }
      place.write_npy("y.npy", y, shape);
    };
    for (const std::string profile : {"triton", "vulkan", "webgpu", "metal"}) {
      CAPTURE(profile);
      write_softmax(std::numbers::log2e_v<float>);
      CHECK(place.verdict("softmax x=x.npy --result y.npy --profile " + profile) == "pass");
      write_softmax(1.4427F + 0.0001F);
      CHECK(is_rejected(place.verdict("softmax x=x.npy --result y.npy --profile " + profile)));
    }
  }
}

TEST_CASE_TEMPLATE("the powers of this compiler's -ffast-math pass in ", F, float, double) {
  Random random(122);
  const auto powers = []<Real T>(std::span<const T> others, const T& constant, bool is_base) {
    std::vector<T> result;
    for (const T& x : others) result.push_back(is_base ? pow(constant, x) : pow(x, constant));
    return result;
  };
  for (const FastPower<F>& power : fast_powers<F>()) {
    CAPTURE(power.constant);
    const bool is_whole = power.constant == std::round(power.constant);
    std::vector<F> others;
    for (int i = 0; i < 256; ++i) {
      const double near_one = 1 + std::ldexp(random.fraction() - 0.5, -random.between(1, 12));
      const double base = is_whole ? random.sign() * near_one : near_one * random.pick({1.0, 9.0});
      others.push_back(static_cast<F>(power.is_base ? -random.fraction() * (1 + i % 8) : base));
    }
    const auto tolerance = errbound::analyze<F>(errbound::profile("fast-math"), powers, others,
                                                power.constant, power.is_base);
    std::vector<F> results = power.of(others);
    CHECK(errbound::check(tolerance, results).verdict == Verdict::pass);
    results[0] *= 1 + 2000 * std::numeric_limits<F>::epsilon();
    CHECK(errbound::check(tolerance, results).verdict == Verdict::fail);
  }
}

TEST_CASE_TEMPLATE("attention may round its probabilities to ", Half, errbound::Float16,
                   errbound::BFloat16) {
  constexpr Format format = errbound::format_of<Half>;
  constexpr std::size_t keys = 8;
  Random random(123);
  // With the second width, the analysis tries balls first.
  for (const std::size_t width : {16, 512}) {
    const Values scores = normal(random, format, keys, 1);
    const Values v = normal(random, format, keys * width, 1);
    const auto attended = [&](Format probabilities) {
      Values weights;
      double total = 0;
      for (const double score : scores) total += weights.emplace_back(std::exp(score));
      return floats(filled(Format::f32, width, [&](std::size_t column) {
        double sum = 0;
        for (std::size_t j = 0; j < keys; ++j) {
          sum += round_in(probabilities, weights[j] / total) * v[j * width + column];
        }
        return sum;
      }));
    };
    const auto stored = [](const Values& values) {
      std::vector<Half> result;
      for (const float x : floats(values)) result.emplace_back(x);
      return result;
    };
    const auto tolerance = [&](std::optional<Format> declared) {
      const auto kernel = [&]<Real T>(std::span<const T> k, std::span<const T> values) {
        const T query = 1;
        errbound::kernels::AttentionOptions<T> options;
        options.probabilities = declared;
        return errbound::kernels::attention<T>({&query, 1, 1}, {k.data(), keys, 1},
                                               {values.data(), keys, width}, options);
      };
      return errbound::analyze<float>(errbound::profile("cuda"), kernel, stored(scores), stored(v));
    };
    const errbound::Tolerance by_default = tolerance({});
    CHECK(errbound::check(by_default, attended(format)).verdict == Verdict::pass);
    CHECK(errbound::check(by_default, attended(Format::f32)).verdict == Verdict::pass);
    CHECK(errbound::check(by_default, attended(Format::e5m2)).verdict == Verdict::fail);
    const errbound::Tolerance tighter = tolerance(Format::f32);
    CHECK(errbound::check(tighter, attended(format)).verdict == Verdict::fail);
    CHECK(errbound::check(tighter, attended(Format::f32)).verdict == Verdict::pass);

    const Workplace place;
    place.write_npy<float>("q.npy", {1}, {1, 1});
    place.write_npy("k.npy", floats(scores), {keys, 1});
    place.write_npy("v.npy", floats(v), {keys, width});
    const auto verdict = [&](Format probabilities, const std::string& option) {
      place.write_npy("r.npy", attended(probabilities), {1, width});
      return place.verdict(fmt::format(
          "attention q=q.npy k=k.npy v=v.npy {} --format {} --output f32 --result r.npy", option,
          name(format)));
    };
    CHECK(verdict(format, "") == "pass");
    CHECK(verdict(Format::f32, "") == "pass");
    CHECK(verdict(Format::e5m2, "") == "fail");
    CHECK(verdict(format, "round_p=0") == "fail");
    CHECK(verdict(Format::f32, "round_p=0") == "pass");
  }
}

}  // namespace
}  // namespace half
