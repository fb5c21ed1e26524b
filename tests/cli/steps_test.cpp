// The kernels that repeat a step, and their stretches.

#include <cmath>
#include <cstddef>
#include <string>
#include <vector>

#include <doctest/doctest.h>
#include <fmt/core.h>

#include <errbound/io/array.hpp>
#include <errbound/kernels/stencil.hpp>
#include <errbound/kernels/train.hpp>

#include "cli/program.hpp"

namespace errbound::test {
namespace {

TEST_CASE("train bounds gradient descent with either softmax" * doctest::test_suite("long")) {
  const Workplace place;
  const auto wide = read_array(ERRBOUND_TEST_DATA "/iris-x.csv").rounded_to(Format::f32);
  const auto labels = read_array(ERRBOUND_TEST_DATA "/iris-y.csv").integers();
  const std::vector<float> x(wide.begin(), wide.end());
  const std::vector<int> y(labels.begin(), labels.end());
  const auto write = [&](const std::string& name, std::size_t steps, kernels::Shift shift) {
    place.write_npy(name, kernels::train<float>(x, y, 3, 0.01F, 0.03F, steps, shift), {3, 4});
  };
  write("right.npy", 20, kernels::Shift::none);
  write("half.npy", 10, kernels::Shift::none);
  write("short.npy", 19, kernels::Shift::by_maximum);
  const std::string problem =
      "train x=data/iris-x.csv y=data/iris-y.csv lambda=0.01 rate=0.03 steps=20 ";
  const nlohmann::json right = place.report(problem + "--result right.npy");
  CHECK(right["verdict"] == "pass");
  CHECK(right["max_tolerance"] < 2e-5);
  CHECK(place.verdict(problem + "shift=1 --proven-only --no-causes --result short.npy") == "fail");
  CHECK(place.verdict(problem + "shift=0 --proven-only --after 10=half.npy --result right.npy") ==
        "pass");
  place.check_refused("verify " + problem + "classes=2 --result 1", "y[100] is 2");
  place.check_refused("verify " + problem + "classes=70000 --result 1", "the most is 65536");
}

/// A stencil whose weights cancel: their sizes total 1.25, but no wave grows.
class Smoothing {
 public:
  Smoothing() {
    for (std::size_t i = 0; i < 24; ++i) state_.push_back(std::sin(static_cast<float>(i)));
    place.write_npy("x.npy", state_, {24});
    place.write_npy("weights.npy", weights_, {5});
  }

  /// Takes more steps, and writes the state as an array and as text.
  void write_after(std::size_t steps, const std::string& name) {
    state_ = kernels::stencil<float>(state_, {1, 1, 24}, weights_, {1, 1, 5}, steps);
    place.write_npy(name + ".npy", state_, {24});
    std::string text;
    for (const float value : state_) text += fmt::format("{:.4f}\n", value);
    place.write(name + ".txt", text);
  }

  Workplace place;
  static constexpr const char* problem = "stencil x=x.npy weights=weights.npy steps=300 ";

 private:
  std::vector<float> weights_{-0.0625, 0.25, 0.625, 0.25, -0.0625};
  std::vector<float> state_;
};

TEST_CASE("a stencil with weights of both signs stays bounded") {
  Smoothing run;
  run.write_after(300, "last");
  const nlohmann::json report =
      run.place.report(std::string(Smoothing::problem) + "--result last.npy");
  CHECK(report["verdict"] == "pass");
  CHECK(report["max_tolerance"] < 1e-4);
}

TEST_CASE("a state that a narrow output cannot hold starts no false fail") {
  // The middle cell goes to 448 + 384, and back.
  const Workplace place;
  place.write("x.txt", "448 -384 0");
  place.write("w.txt", "1 -1 0");
  place.write("nan.txt", "448 nan 0");
  const std::string stencil = "stencil weights=w.txt steps=2 ";
  CHECK(place.verdict(stencil + "x=x.txt --output e4m3 --after 1=nan.txt --result x.txt") !=
        "fail");
  place.write("x.txt", "40000 -30016 0");
  place.write("inf.txt", "40000 inf 0");
  CHECK(place.verdict(stencil + "x=x.txt --output f16 --after 1=inf.txt --result x.txt") != "fail");
}

TEST_CASE("--after checks stretch by stretch, and names the first wrong one") {
  Smoothing run;
  const Workplace& place = run.place;
  const std::string problem = Smoothing::problem;
  run.write_after(100, "first");
  run.write_after(99, "short");
  run.write_after(1, "second");
  run.write_after(99, "after-short");
  run.write_after(1, "last");
  CHECK(place.verdict(problem + "--after 200=second.npy --after 100=first.npy --result last.npy") ==
        "pass");
  // The digits that printing lost are no error of the next stretch.
  CHECK(place.verdict(problem + "--after 100=first.txt --after 200=second.txt --result last.npy") ==
        "pass");
  const nlohmann::json wrong = place.report(
      problem + "--after 100=first.npy --after 200=short.npy --result after-short.npy");
  CHECK(wrong["verdict"] == "fail");
  CHECK((wrong["from"] == 100 && wrong["to"] == 200));
  CHECK((wrong["stretches"][0]["verdict"] == "pass" && wrong["stretches"][2]["verdict"] == "pass"));

  const std::string command = "verify " + problem + "--result last.npy --after ";
  place.check_refused(command + "first.npy", "give the step and its state");
  place.check_refused(command + "300=first.npy", "below steps=300");
  place.check_refused(command + "5=first.npy --after 5=first.npy", "step 5 has two states");
  place.check_refused(command + "5=weights.npy", "--after weights.npy");
  place.check_refused("verify sum x=x.npy --result 1 --after 1=1", "not for sum");
}

}  // namespace
}  // namespace errbound::test
