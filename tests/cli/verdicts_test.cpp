// Verdicts on unchecked elements and on text, and the advice that goes with them.

#include <algorithm>
#include <cmath>
#include <limits>
#include <random>
#include <regex>
#include <string>
#include <vector>

#include <fmt/printf.h>

#include "cli/program.hpp"

namespace errbound::test::verdicts {
namespace {

std::vector<float> normal(std::size_t size, unsigned seed) {
  std::mt19937_64 random(seed);
  std::normal_distribution<float> distribution;
  std::vector<float> values(size);
  for (float& value : values) value = distribution(random);
  return values;
}

std::string printed(const std::vector<float>& values, std::size_t columns, const char* format) {
  std::string text;
  for (std::size_t i = 0; i < values.size(); ++i) {
    text += fmt::sprintf(format, values[i]) + ((i + 1) % columns == 0 ? "\n" : " ");
  }
  return text;
}

/// Of two 16 by 16 matrices, from their first `terms` terms.
std::vector<float> product(const std::vector<float>& a, const std::vector<float>& b,
                           std::size_t terms = 16) {
  std::vector<float> c(256);
  for (std::size_t i = 0; i < c.size(); ++i) {
    for (std::size_t k = 0; k < terms; ++k) c[i] += a[i / 16 * 16 + k] * b[k * 16 + i % 16];
  }
  return c;
}

/// The first group of the pattern in the report's notes; empty if there is none.
std::string noted(const nlohmann::json& report, const std::string& pattern) {
  const std::string notes = report["notes"].dump();
  std::smatch found;
  return std::regex_search(notes, found, std::regex(pattern)) ? found.str(1) : "";
}

TEST_CASE("NaN does not pass in rows that a huge mask leaves without a bound" *
          doctest::test_suite("long")) {
  const Workplace place;
  constexpr std::size_t keys = 32;
  constexpr std::size_t width = 16;
  const std::vector<float> x = normal(keys * width, 1);
  place.write_npy("x.npy", x, {keys, width});
  // Each query of zeros takes the mean of the values that it sees.
  place.write_npy("q.npy", std::vector<float>(x.size()), {keys, width});
  std::vector<float> result(x.size(), NAN);
  for (std::size_t i = 2 * width; i < x.size(); ++i) {
    double total = 0;
    for (std::size_t j = 2; j <= i / width; ++j) total += x[j * width + i % width];
    const std::size_t seen = i / width - 1;
    result[i] = static_cast<float>(total / static_cast<double>(seen));
  }
  for (const float huge : {-1e9F, std::numeric_limits<float>::lowest()}) {
    std::vector<float> mask(keys);
    mask[0] = mask[1] = huge;
    place.write_npy("mask.npy", mask, {1, keys});
    const auto verdict = [&](const std::vector<float>& got) {
      place.write_npy("y.npy", got, {keys, width});
      return place.verdict(
          "attention q=q.npy k=x.npy v=x.npy mask=mask.npy causal=1 --result y.npy");
    };
    CHECK(verdict(result) == "inconclusive");
    std::vector<float> wrong = result;
    wrong.back() += 0.01F;
    CHECK(verdict(wrong) == "fail");
  }
}

TEST_CASE("one huge sum lends no power to the others") {
  const Workplace place;
  std::vector<float> x = normal(std::size_t{32} * 4096, 2);
  for (std::size_t row = 0; row < 32; ++row) {
    x[row * 4096 + 5] = 1e9;
    if (row > 0) x[row * 4096 + 900] = -1e9;
  }
  place.write_npy("x.npy", x, {32, 4096});
  std::vector<float> result(32);
  result[0] = 1e9;
  place.write_npy("y.npy", result, {32});
  const nlohmann::json report = place.report("sum x=x.npy --result y.npy");
  CHECK(report["verdict"] == "inconclusive");
  CHECK(report["beyond_need"] > 10);
  const std::string need = noted(report, "if an error of (\\S+) may go unseen");
  CHECK(place.verdict("sum x=x.npy --result y.npy --need " + need) == "pass");
  result[0] = 0.99e9;
  place.write_npy("y.npy", result, {32});
  CHECK(place.verdict("sum x=x.npy --result y.npy") == "fail");
}

TEST_CASE("printing hides errors in exact elements, and bare integers have six digits") {
  const Workplace place;
  const nlohmann::json coarse = place.report("dot a=0.02 b=2 --result 0.0");
  CHECK(coarse["verdict"] == "inconclusive");
  check_has(coarse["notes"].dump(), "more digits");
  CHECK(place.verdict("dot a=0.02 b=2 --result 0.040") == "pass");
  CHECK(place.verdict("dot a=0.02 b=2 --result 0") == "fail");
  place.write("a.txt", "1234.567 0\n0.02 0\n0.02 0\n");
  place.write("b.txt", "3.3 0\n2 0\n2 0\n");
  place.write("y.txt", "4074.1\n0.0\n0.0\n");
  CHECK(place.verdict("dot a=a.txt b=b.txt --result y.txt") == "inconclusive");
  place.write("x.txt", "123456 0.7\n");
  CHECK(place.verdict("sum x=x.txt --result 123457") == "pass");
  CHECK(place.verdict("sum x=x.txt --result 123456") == "fail");
  CHECK(place.verdict("dot a=0.9999996 b=1 --result 1") == "pass");
  CHECK(place.verdict("dot a=0.999999 b=1 --result 1") == "fail");
  CHECK(place.verdict("dot a=16777215 b=1 --result 16777214") == "fail");
}

TEST_CASE("digits that the inputs lost are no proof of a bug, and hide no large one" *
          doctest::test_suite("long")) {
  const Workplace place;
  const std::vector<float> a = normal(256, 3);
  const std::vector<float> b = normal(256, 4);
  place.write_npy("right.npy", product(a, b), {16, 16});
  place.write_npy("wrong.npy", product(a, b, 15), {16, 16});
  const std::string gemm = "gemm a=a.txt b=b.txt ";
  for (const char* format : {"%g", "%.4f", "%.3e"}) {
    CAPTURE(format);
    place.write("a.txt", printed(a, 16, format));
    place.write("b.txt", printed(b, 16, format));
    const nlohmann::json report = place.report(gemm + "--result right.npy");
    CHECK(report["verdict"] == "inconclusive");
    check_has(report["notes"].dump(), "lost in printing a (a.txt");
    check_has(place.diagnosis(gemm + "--result wrong.npy"), "last term");
    CHECK(place.verdict(gemm + "--result wrong.npy") == "fail");
    CHECK(place.verdict(gemm + "--result right.npy --exact-inputs") == "fail");
    REQUIRE(place.run("bound " + gemm + "-o t.table").code == 0);
    CHECK(place.run("check t.table right.npy").code == 4);
    CHECK(place.run("check t.table wrong.npy").code == 1);
  }
  place.write("a.txt", printed(a, 16, "%.9g"));
  place.write("b.txt", printed(b, 16, "%.9g"));
  CHECK(place.verdict(gemm + "--result right.npy") == "pass");
}

TEST_CASE("equal inputs lose the same digits, and typed ones lose none") {
  const Workplace place;
  place.write("thirds.txt", printed(std::vector(8, 1.0F / 3), 8, "%g"));
  CHECK(place.verdict("sum x=thirds.txt --result 2.66666675") == "inconclusive");
  CHECK(place.verdict("sum x=thirds.txt --result 2.6667000") == "fail");
  for (const std::string typed : {"5.1 4.9\n", "9.984375 0.015625\n"}) {
    place.write("typed.txt", typed);
    CHECK(place.verdict("sum x=typed.txt --result 10.0000020") == "fail");
  }
}

TEST_CASE("small decimals, large integers and columns of their own are printed too") {
  const Workplace place;
  const std::vector<float> draws = normal(256, 6);
  const auto verdict = [&](float centre, float scale, const char* first, const char* others) {
    std::string text;
    std::vector<float> totals(32);
    for (std::size_t i = 0; i < draws.size(); ++i) {
      const float x = centre + scale * draws[i];
      text += fmt::sprintf(i % 8 == 0 ? first : others, x) + (i % 8 == 7 ? "\n" : " ");
      totals[i / 8] += x;
    }
    place.write("x.txt", text);
    place.write_npy("y.npy", totals, {32});
    return place.verdict("sum x=x.txt --result y.npy");
  };
  CHECK(verdict(0, 0.02F, "%.4f", "%.4f") == "inconclusive");
  CHECK(verdict(2e5F, 1e4F, "%g", "%g") == "inconclusive");
  CHECK(verdict(0, 1, "%.8f", "%.4f") == "inconclusive");
}

TEST_CASE("text inputs take the format of a binary result") {
  const Workplace place;
  const std::vector<float> a = normal(256, 5);
  place.write("a.txt", printed(a, 16, "%.18e"));
  const std::vector<float> singles = product(a, a);
  place.write_npy("c.npy", std::vector<double>(singles.begin(), singles.end()), {16, 16});
  const std::string gemm = "gemm a=a.txt b=a.txt --result ";
  const nlohmann::json report = place.report(gemm + "c.npy");
  CHECK(report["verdict"] == "fail");
  CHECK(report["arithmetic"].get<std::string>().starts_with("f64,"));
  CHECK(place.verdict(gemm + "c.npy --format f32") == "pass");
  CHECK(place.verdict(gemm + "c.npy --compute f32") == "pass");

  // 1.5 in f16. Inputs with more digits than f16 has were wider.
  place.write("half.bin", std::string("\0\x3e", 2));
  const auto arithmetic = [&](const std::string& x) -> std::string {
    place.write("x.txt", x);
    return place.report("sum x=x.txt --result half.bin:f16:1")["arithmetic"];
  };
  check_has(arithmetic("0.6 0.9"), "on f16 inputs");
  CHECK(arithmetic("0.60012345 0.89987655").starts_with("f32, f16 output"));
  // In f16 these are 1000.5 and -999.
  check_has(arithmetic("1000.4 -998.8"), "on f16 inputs");
  CHECK(arithmetic("1000.24 -998.74").starts_with("f32, f16 output"));
  place.write("x.txt", "100.3 -98.8\n");
  CHECK(place.verdict("sum x=x.txt --result half.bin:f16:1") == "pass");
  place.write("x.txt", "100.3 -98.2\n");
  CHECK(place.verdict("sum x=x.txt --result half.bin:f16:1") == "fail");
}

TEST_CASE("advice is given only where it changes the verdict") {
  const Workplace place;
  std::vector<float> x;
  float total = 0;
  for (int i = 1; i <= 102'400; ++i) {
    total += x.emplace_back(static_cast<float>(std::sin(2.4 * i) * std::pow(2.4, 1.0 / i)));
  }
  place.write_npy("x.npy", x, {x.size()});
  place.write_npy("total.npy", std::vector{total}, {});
  const std::string sum = "sum x=x.npy --result total.npy";
  const nlohmann::json passed = place.report(sum);
  CHECK(passed["verdict"] == "pass");
  CHECK(passed["basis"] == "statistics");
  CHECK(passed["notes"].empty());

  const std::string order = noted(place.report(sum + " --need 0.001"), "order (depth=\\d+)");
  CHECK(order.empty());
  const std::string stream = "stream n=33554432 iterations=100 --result 39.79104";
  const nlohmann::json blind = place.report(stream);
  CHECK(blind["verdict"] == "inconclusive");
  const nlohmann::json advised =
      place.report(stream + " --order " + noted(blind, "order (depth=\\d+)"));
  CHECK(advised["verdict"] == "pass");
  CHECK(advised["basis"] == "proof");
}

TEST_CASE("a parameter is advised once it has been tried") {
  const Workplace place;
  place.write("w.txt", "1 0\n0.99 0\n");
  // Without the shift, exp(100) may overflow.
  const double p = 1 / (1 + std::exp(100 * (static_cast<double>(0.99F) - 1)));
  place.write_npy("g.npy", std::vector<double>{100 * (p - 1), p - 1, 100 * (1 - p), 1 - p}, {2, 2});
  place.write_npy("x.npy", std::vector<float>{100, 1}, {1, 2});
  const std::string gradient = "gradient x=x.npy y=0 w=w.txt lambda=0 --result g.npy";
  check_has(place.report(gradient)["notes"].dump(), "declare shift=1; the verdict is then pass");
  CHECK(place.verdict(gradient + " shift=1") == "pass");
  CHECK(noted(place.report(gradient + " --need 1e-12"), "(shift=1)").empty());
}

TEST_CASE("a table's rejection says which inputs it holds for") {
  const Workplace place;
  place.write("old.txt", "1 2 3\n");
  REQUIRE(place.run("bound sum x=old.txt -o t.table").code == 0);
  check_has(place.run("check t.table 7").out, "holds only for sum on the inputs");
  check_has(place.run("check t.table 7").out, "x=old.txt (3 elements in f32");
  CHECK(place.run("check t.table 6").out.find("holds only") == std::string::npos);
  CHECK(place.run("check t.table 7 --input x=old.txt").out.find("holds only") == std::string::npos);
}

}  // namespace
}  // namespace errbound::test::verdicts
