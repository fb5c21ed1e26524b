// Real reports, with the verdicts that they deserve.

#include <array>
#include <cmath>
#include <string>
#include <vector>

#include <errbound/io/array.hpp>

#include "cli/program.hpp"
#include "support/samples.hpp"

namespace errbound::test {
namespace {

const std::string babel_stream = "stream n=33554432 iterations=100 ";
const std::string course_heat = "heat world=data/heat-world.txt dt=0.125 ";

/// The gradient on iris in plain floats, written apart from the template.
std::vector<float> iris_gradient(const std::vector<float>& w, float lambda, std::size_t left_out) {
  const auto x = read_array(ERRBOUND_TEST_DATA "/iris-x.csv").rounded_to(Format::f32);
  const auto y = read_array(ERRBOUND_TEST_DATA "/iris-y.csv").integers();
  std::vector<float> gradient(12);
  for (std::size_t i = 0; i < 150; ++i) {
    if (i == left_out) continue;
    std::array<float, 3> p{};
    for (std::size_t j = 0; j < 12; ++j) p[j / 4] += w[j] * static_cast<float>(x[i * 4 + j % 4]);
    for (float& value : p) value = std::exp(value);
    const float scale = 1 / (p[2] + p[1] + p[0]);
    for (float& value : p) value *= scale;
    p[y[i]] -= 1;
    for (std::size_t j = 0; j < 12; ++j)
      gradient[j] += p[j / 4] * static_cast<float>(x[i * 4 + j % 4]);
  }
  for (std::size_t j = 0; j < 12; ++j) gradient[j] = gradient[j] / 150 + lambda * w[j];
  return gradient;
}

}  // namespace

TEST_CASE("BabelStream's false alarm passes, and real faults fail" * doctest::test_suite("long")) {
  const Workplace place;
  for (const std::string engine : {"fast", "precise"}) {
    const auto verdict = [&](const std::string& result, const std::string& order) {
      std::string arguments = babel_stream;
      arguments.append("--engine ").append(engine).append(" --result ").append(result);
      return place.verdict(arguments.append(" --order ").append(order));
    };
    CHECK(verdict("39.7910385131836", "grid=64x1024") == "pass");
    CHECK(verdict("39.7912483215332", "grid=64x1024") == "pass");
    CHECK(verdict("39.7911071777344", "grid=256x1024") == "pass");
    CHECK(verdict("39.6356735229492", "grid=256x1024") == "fail");
    CHECK(verdict("39.9761047363281", "grid=2x16") == "pass");
    CHECK(verdict("32", "any") == "inconclusive");
    for (const std::string nonsense : {"0", "1e30", "inf", "-inf", "nan"}) {
      CHECK(verdict(nonsense, "grid=64x1024") == "fail");
    }
  }
  check_has(place.diagnosis(babel_stream + "--order grid=256x1024 --result 39.6356735229492"),
            "a lost group");
  CHECK(place.diagnosis(babel_stream + "--order grid=64x1024 --result 0") ==
        "fail\ndot: its bad element is 0, as if unwritten");
  const auto report = place.report(babel_stream + "--order grid=64x1024 --result dot=39.79104");
  CHECK(report["max_tolerance"] <= 4e-3);
  CHECK(report["worst"]["reference"] == 39.79117646536949);
}

TEST_CASE("the right heat table passes, and the one that is a step short fails" *
          doctest::test_suite("long")) {
  const Workplace place;
  for (const std::string engine : {" --engine fast", " --engine precise"}) {
    const std::string heat = course_heat + engine;
    const auto right = place.report(heat + " steps=100 --result data/heat-right.txt");
    CHECK(right["verdict"] == "pass");
    CHECK(right["count"] == 100);
    CHECK(right["max_tolerance"] <= 5e-5);
    const std::string wrong = place.diagnosis(heat + " steps=100 --result data/heat-wrong.txt");
    CHECK(wrong.starts_with("fail"));
    check_has(wrong, "matches 99 steps");
  }
  CHECK(place.verdict(course_heat + "steps=99 --result data/heat-wrong.txt") == "pass");
  CHECK(place.verdict(course_heat + "steps=0 --result data/heat-world.txt") == "pass");
  const auto proven = place.run("runs --json " + course_heat + "steps=100").json()["runs"].back();
  const std::vector<double> references = proven["outputs"][0]["value"];
  CHECK(references[21] == 0.78210119170262031);
  CHECK(references[37] == 0.26333832542832248);
  CHECK(references[55] == 0.0013794096005303067);
}

TEST_CASE("the gradient on iris passes, and fails without one of the samples") {
  const Workplace place;
  const auto w = uniform<float>(12, -0.5, 0.5, 1);
  place.write_npy("w.npy", w, {3, 4});
  const std::string gradient =
      "gradient x=data/iris-x.csv y=data/iris-y.csv w=w.npy lambda=0.01 --result g.npy";
  place.write_npy("g.npy", iris_gradient(w, 0.01f, 150), {3, 4});
  CHECK(place.verdict(gradient) == "pass");
  CHECK(place.verdict(gradient + " shift=0 --order source --profile ieee") == "pass");
  for (const std::size_t left_out : {0, 75, 149}) {
    place.write_npy("g.npy", iris_gradient(w, 0.01f, left_out), {3, 4});
    CHECK(place.verdict(gradient) == "fail");
  }
}

TEST_CASE("OpenBLAS's fused and unfused dots are both rounding") {
  const Workplace place;
  place.write_npy<double>("a.npy", {1, 2.0 / 3}, {2});
  place.write("b.txt", "-6 9");
  for (const std::string result : {"0", "-3.3306690738754696e-16"}) {
    CHECK(place.verdict("dot a=a.npy b=b.txt --result " + result) == "inconclusive");
    CHECK(place.verdict("dot a=a.npy b=b.txt --need 1e-12 --result " + result) == "pass");
  }
  CHECK(place.verdict("dot a=a.npy b=b.txt --result 1.0e-14") == "fail");
}

}  // namespace errbound::test
