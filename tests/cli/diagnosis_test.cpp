// Causes, probes and audits on the command line.

#include <algorithm>
#include <cmath>
#include <numeric>
#include <span>
#include <string>
#include <vector>

#include <errbound/arithmetic/packed.hpp>
#include <errbound/io/array.hpp>

#include "cli/program.hpp"
#include "half/tensor_unit.hpp"
#include "support/samples.hpp"

namespace errbound::test {
namespace {

template <std::floating_point F>
std::vector<F> plain_product(const std::vector<F>& a, const std::vector<F>& b, std::size_t k) {
  const std::size_t n = b.size() / k;
  std::vector<F> c(a.size() / k * n);
  for (std::size_t i = 0; i < a.size(); ++i) {
    for (std::size_t j = 0; j < n; ++j) c[i / k * n + j] += a[i] * b[i % k * n + j];
  }
  return c;
}

std::vector<double> values_in(const Workplace& place, const std::string& name) {
  return read_array(place.path() / name).rounded_to(Format::f64);
}

}  // namespace

TEST_CASE("a gemm in TF32 is suspect, with TF32 among its causes" * doctest::test_suite("long")) {
  const Workplace place;
  const std::size_t k = 4096;
  auto a = uniform<float>(4 * k, -1, 1, 1);
  auto b = uniform<float>(4 * k, -1, 1, 2);
  place.write_npy("a.npy", a, {4, k});
  place.write_npy("b.npy", b, {k, 4});
  place.write_npy("right.npy", plain_product(a, b, k), {4, 4});
  for (std::vector<float>* factors : {&a, &b}) {
    for (float& x : *factors) x = static_cast<float>(TensorFloat32(x));
  }
  place.write_npy("c.npy", plain_product(a, b, k), {4, 4});
  const std::string gemm = "gemm a=a.npy b=b.npy --result c.npy";
  const auto report = place.report(gemm + " --versus right.npy");
  CHECK(report["verdict"] == "suspect");
  CHECK(report["violations"] == 0);
  CHECK(report["typical"]["beyond"] >= 8);
  CHECK(report["power"]["error"] < report["power"]["proven_error"]);
  check_has(report["causes"].dump(), "matches tf32 operands");
  CHECK(report["versus"]["nearer"] == "second");
  CHECK(report["versus"]["second"]["verdict"] == "pass");
  CHECK(place.diagnosis(gemm + " --no-causes").find("tf32") == std::string::npos);
  CHECK(place.report(gemm + " --proven-only")["typical"].is_null());
  place.check_refused("verify " + gemm + " --versus 1", "--versus 1: ");

  // torch's default for f32, and KernelBench's for 16 bits.
  const auto audit = [&](const std::string& tolerance) {
    return place.run("audit gemm a=a.npy b=b.npy --json " + tolerance).json();
  };
  CHECK(audit("--rtol 1.3e-6 --atol 1e-5")["false_alarms"] == "shown");
  const auto loose = audit("--rtol 1e-2 --atol 1e-2");
  CHECK(loose["false_alarms"] == "unlikely");
  CHECK(loose["bugs"][0]["name"] == "tf32 operands");
  CHECK(loose["bugs"][0]["let_through"] == true);
  place.check_refused("audit gemm a=a.npy b=b.npy --rtol 1", "--atol");
  place.check_refused("audit gemm a=a.npy b=b.npy --rtol nan --atol 0", "finite");
}

TEST_CASE("a layernorm's wrong variance is named") {
  const Workplace place;
  const auto x = uniform<float>(64, -0.01, 0.01, 3);
  place.write_npy("x.npy", x, {2, 32});
  const auto causes = [&](float terms, float inside, float outside) {
    std::vector<float> y;
    for (const auto row : {std::span(x).first(32), std::span(x).last(32)}) {
      const float mean = std::accumulate(row.begin(), row.end(), 0.0F) / 32;
      float squares = 0;
      for (const float value : row) squares += (value - mean) * (value - mean);
      for (const float value : row) {
        y.push_back((value - mean) / (std::sqrt(squares / terms + inside) + outside) + 2);
      }
    }
    place.write_npy("y.npy", y, {2, 32});
    return place.report("layernorm x=x.npy eps=1e-5 beta=2 --result y.npy")["causes"];
  };
  CHECK(causes(31, 1e-5F, 0).back() == "the result matches a variance over n - 1");
  CHECK(causes(32, 0, 1e-5F).back() == "the result matches eps outside the square root");
  CHECK(causes(32, 0, 0).back() == "the result matches a formula without eps");
  CHECK(causes(32, 1e-6F, 0).back() == "the result matches an eps of 1e-06");
  CHECK(causes(32, 2e-5F, 0).size() == 1);
}

TEST_CASE("a bf16 layernorm that rounds before gamma is told from a narrow accumulator" *
          doctest::test_suite("long")) {
  const Workplace place;
  constexpr std::size_t n = 256;
  const auto bf16 = [](float x) { return static_cast<float>(BFloat16(x)); };
  const auto kept = [](float x) { return x; };
  const auto drawn = [&](std::size_t size, double lo, double hi, unsigned seed) {
    std::vector<float> values = uniform<float>(size, lo, hi, seed);
    std::transform(values.begin(), values.end(), values.begin(), bf16);
    return values;
  };
  const std::vector<float> x = drawn(8 * n, -2, 2, 4);
  const std::vector<float> gamma = drawn(n, 0.5, 1.5, 5);
  place.write_npy("x.npy", x, {8, n});
  place.write_npy("gamma.npy", gamma, {n});
  const auto diagnosis = [&](float (*partial_sum)(float), float (*normalised)(float)) {
    std::vector<float> y;
    for (std::size_t first = 0; first < x.size(); first += n) {
      const auto row = std::span(x).subspan(first, n);
      float total = 0;
      for (const float value : row) total = partial_sum(total + value);
      const float mean = total / n;
      float squares = 0;
      for (const float value : row)
        squares = partial_sum(squares + (value - mean) * (value - mean));
      const float factor = 1 / std::sqrt(squares / n + 1e-5F);
      for (std::size_t i = 0; i < n; ++i)
        y.push_back(bf16(normalised((row[i] - mean) * factor) * gamma[i]));
    }
    place.write_npy("y.npy", y, {8, n});
    return place.diagnosis(
        "layernorm x=x.npy gamma=gamma.npy eps=1e-5 --format bf16 --result y.npy");
  };
  const auto blames_sums = [](const std::string& text) {
    return text.find("accumulator") != std::string::npos;
  };
  CHECK(diagnosis(kept, kept) == "pass");
  const std::string twice = diagnosis(kept, bf16);
  check_has(twice, "an intermediate stored in bf16");
  CHECK_FALSE(blames_sums(twice));
  check_has(diagnosis([](float sum) { return static_cast<float>(Float16(sum)); }, kept),
            "an f16 accumulator");
  // Any bf16 result has few bits, whatever is wrong with it.
  const std::string bent = diagnosis(kept, [](float y) { return y + 0.004F * std::sin(40 * y); });
  CHECK(bent.starts_with("fail"));
  CHECK_FALSE(blames_sums(bent));
}

TEST_CASE("fp8 products from a model of an H100 name their profile, and a lost term does not") {
  const Workplace place;
  constexpr std::size_t rows = 64;
  constexpr std::size_t n = 32;
  auto a = uniform<double>(rows * n, -4, 4, 6);
  auto b = uniform<double>(rows * n, -4, 4, 7);
  for (std::vector<double>* factors : {&a, &b}) {
    for (double& x : *factors) x = half::round_in(Format::e4m3, x);
  }
  place.write_npy("a.npy", a, {rows, n});
  place.write_npy("b.npy", b, {rows, n});
  const auto diagnosis = [&](std::size_t terms, double error) {
    const half::Products all = half::paired(a, b);
    std::vector<float> d;
    for (std::size_t i = 0; i < rows; ++i) {
      const double total =
          chain(half::unit_of("H100", Format::e4m3), Format::f32, {&all[i * n], terms}, 0);
      d.push_back(static_cast<float>(total + error * std::sin(static_cast<double>(i))));
    }
    place.write_npy("d.npy", d, {rows});
    return place.diagnosis(
        "dot a=a.npy b=b.npy --format e4m3 --output f32 --profile tensor-core --result d.npy");
  };
  check_has(diagnosis(n, 0), "tensor cores: the result passes under profile tensor-core-fp8");
  for (const std::string& bug : {diagnosis(n - 1, 0), diagnosis(n, 1)}) {
    CHECK(bug.starts_with("fail"));
    CHECK(bug.find("profile") == std::string::npos);
  }
}

TEST_CASE("with a probe, one lost or doubled term among 2^24 fails" * doctest::test_suite("long")) {
  const Workplace place;
  REQUIRE(place.run("probe dot n=16777216 -o probe").code == 0);
  const std::vector<double> a = values_in(place, "probe/a.npy");
  const std::vector<double> b = values_in(place, "probe/b.npy");
  const auto total = static_cast<long>(std::inner_product(a.begin(), a.end(), b.begin(), 0.0));
  const auto term = static_cast<long>(a[9'999'999] * b[9'999'999]);
  const auto report =
      place.report("dot a=probe/a.npy b=probe/b.npy --no-causes --result " +
                   std::to_string(total - term) + " --versus " + std::to_string(total + term));
  CHECK(report["max_tolerance"] == 0);
  CHECK(report["worst"]["reference"] == total);
  CHECK(report["verdict"] == "fail");
  CHECK(report["versus"]["second"]["verdict"] == "fail");
}

TEST_CASE("probes are exact in each kernel and format, with no zero" *
          doctest::test_suite("long")) {
  const Workplace place;
  for (const std::string declared :
       {" --format f64", " --format bf16 --profile tensor-core", " --format f16 --compute f16",
        " --format e5m2 --profile tensor-core-fp8", " --operand tf32"}) {
    for (const std::string kernel : {"gemm", "dot", "sum", "scan"}) {
      CAPTURE(kernel + declared);
      const bool is_product = kernel == "gemm" || kernel == "dot";
      const std::string sizes = kernel == "gemm" ? " m=2 k=2000 n=3" : " n=2000 rows=2";
      REQUIRE(place.run(std::string("probe -o . ").append(kernel).append(sizes).append(declared))
                  .code == 0);
      const std::vector<double> x = values_in(place, is_product ? "a.npy" : "x.npy");
      std::vector<double> result(kernel == "scan" ? x.size() : 2);
      const std::vector<double> b = is_product ? values_in(place, "b.npy") : std::vector(4000, 1.0);
      double total = 0;
      for (std::size_t i = 0; i < x.size(); ++i) {
        total = (i % 2000 == 0 ? 0 : total) + x[i] * b[i];
        result[kernel == "scan" ? i : i / 2000] = total;
      }
      if (kernel == "gemm") result = plain_product(x, b, 2000);
      CHECK(std::count(result.begin(), result.end(), 0) + std::count(x.begin(), x.end(), 0) == 0);
      place.write_npy("y.npy", result, {result.size()});
      std::string arguments = kernel + (is_product ? " a=a.npy b=b.npy" : " x=x.npy");
      const auto report = place.report(arguments.append(declared).append(" --result y.npy"));
      CHECK(report["verdict"] == "pass");
      CHECK(report["max_tolerance"] == 0);
    }
  }
  place.check_refused("probe softmax n=10 -o .", "no exact probe exists");
  place.check_refused("probe sum n=5000 --compute f16 -o .", "f16 adds at most 4091 terms exactly");
  place.check_refused("probe sum n=0 -o .", "at least 1");
  place.check_refused("probe gemm n=100000 -o .", "at most 2^30");
  place.check_refused("probe sum n=5 -o x.npy/inside", "-o x.npy/inside");
}

}  // namespace errbound::test
