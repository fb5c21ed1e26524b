#include <algorithm>
#include <array>
#include <cmath>
#include <iostream>
#include <limits>

#include <fmt/core.h>

#include <errbound/analysis/certify.hpp>
#include <errbound/kernels/biased_gradient.hpp>

#include "cli/json.hpp"
#include "cli/kernels/regression.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

constexpr std::array<Parameter, 7> certify_parameters{{
    {"x", Parameter::Kind::data, "samples by features"},
    {"y", Parameter::Kind::other, "a class number, from 0, for each sample"},
    {"w", Parameter::Kind::side, "the solver's weights, classes by features"},
    {"lambda", Parameter::Kind::other, "the weight of |w|^2 / 2; it must be positive"},
    {"l1", Parameter::Kind::other, "optional: the weight of |w|_1"},
    {"b", Parameter::Kind::side, "optional: the solver's unpenalised biases, one for each class"},
    {"fit_biases", Parameter::Kind::other, "optional: 1 if there are biases, but b is not given"},
}};

template <detail::Scalar N>
N option_number(std::string_view option, std::string_view text, std::string_view wanted) {
  if (const std::optional<N> value = detail::number_in<N>(text)) return *value;
  throw Error(fmt::format("{} '{}': give {}", option, text, wanted));
}

/// The numbers as they are written. A decimal lies between the neighbours of its nearest double.
std::vector<Printed> as_written(const Array& array) {
  constexpr double beyond = std::numeric_limits<double>::infinity();
  const std::span<const Printed> text = printed_in(array);
  std::vector<Printed> values;
  for (const double x : array.rounded_to(Format::f64)) {
    const bool exact = text.empty() || text[values.size()].lo == text[values.size()].hi;
    values.push_back(exact ? Printed{x, x, x}
                           : Printed{x, std::nextafter(x, -beyond), std::nextafter(x, beyond)});
  }
  return values;
}

void require_finite_samples(const Inputs& inputs, const std::vector<double>& x) {
  const auto odd = std::find_if(x.begin(), x.end(), [](double v) { return !std::isfinite(v); });
  if (odd == x.end()) return;
  const Array& array = inputs.array("x");
  inputs.refuse(fmt::format("{}: {} is {}", array.origin(),
                            detail::element_text("x", array.shape(), odd - x.begin()), *odd));
}

/// The number of biases: none, or one for each class.
std::size_t biases_of(const Inputs& inputs, const std::vector<int>& y, std::size_t classes) {
  if (inputs.has("b") && inputs.has("fit_biases")) inputs.refuse("give b or fit_biases, not both");
  if (!inputs.has("b") && !inputs.flag("fit_biases", false)) return 0;
  if (inputs.has("b") && inputs.array("b").size() != classes) {
    inputs.refuse(fmt::format("{}, but w has {} classes", inputs.describe("b"), classes));
  }
  for (std::size_t k = 0; k < classes; ++k) {
    if (std::find(y.begin(), y.end(), static_cast<int>(k)) != y.end()) continue;
    inputs.refuse(fmt::format("{}: class {} has no sample, so its bias has no optimum",
                              inputs.array("y").origin(), k));
  }
  return classes;
}

Json to_json(const Distance& distance) {
  return {{"lo", json_number(distance.lo)}, {"hi", json_number(distance.hi)}};
}

Json to_json(const Certificate& certificate, const std::string& problem) {
  return {{"verdict", name(certificate.verdict)},
          {"problem", problem},
          {"accuracy", certificate.accuracy},
          {"radius", finite_or_null(certificate.radius())},
          {"apart", finite_or_null(certificate.apart)},
          {"distance", to_json(certificate.distance)},
          {"weights", to_json(certificate.weights)},
          {"biases", certificate.biases ? to_json(*certificate.biases) : Json()},
          {"witness", certificate.witness},
          {"witness_radius", finite_or_null(certificate.witness_radius)},
          {"notes", certificate.notes}};
}

}  // namespace

std::string certify_help() {
  std::string text = "The objective is mean softmax cross-entropy + lambda |w|^2 / 2 + l1 |w|_1.\n";
  for (const Parameter& parameter : certify_parameters) {
    text += fmt::format("  {:<12}{}\n", parameter.name, parameter.help);
  }
  return text + "Exit codes: 0 meets the accuracy, 1 does not, 2 bad usage or input, 4 not shown.";
}

int certify_command(const Options& options) {
  Demand demand(option_number<double>("--accuracy", options.accuracy, "a size, such as 1e-4"));
  if (options.search) {
    demand.search =
        option_number<std::size_t>("--search", *options.search, "a count, such as 1000");
  }
  Inputs inputs("certify", certify_parameters, options.parameters);
  // The solver's format is unknown, and f32 would change large integers without a word.
  const Format untyped = inputs.array("x").integer_bits() ? Format::f64 : Format::f32;
  const Format format =
      options.format ? parse_format(*options.format) : inputs.format().value_or(untyped);
  inputs.settle_bits(format, format);
  const std::size_t features = features_of(inputs);
  const std::size_t classes = inputs.array("w").size() / features;
  const std::vector<double> x = inputs.array("x").rounded_to(format);
  require_finite_samples(inputs, x);
  const std::vector<int> y = labels_of(inputs, classes);
  const double lambda = inputs.scalar("lambda", Format::f64);
  if (!(lambda > 0) || std::isinf(lambda)) {
    inputs.refuse(fmt::format(
        "lambda is {}, but it must be a positive number: the proof needs strong convexity",
        lambda));
  }
  const std::size_t biases = biases_of(inputs, y, classes);

  // Cross-entropy is convex, and depends only on the differences between a sample's scores.
  const Objective objective{.strong_convexity = lambda,
                            .l1 = inputs.has("l1") ? inputs.scalar("l1", Format::f64) : 0,
                            .biases = biases,
                            .shift_invariant = biases > 0};
  const auto gradient = [&](auto parameters, auto samples, auto penalty) {
    return biases > 0
               ? kernels::biased_gradient(samples, y, parameters, penalty)
               : kernels::gradient(samples, y, parameters, penalty, kernels::Shift::by_maximum);
  };
  const Solution result(as_written(inputs.array("w")),
                        inputs.has("b") ? as_written(inputs.array("b")) : std::vector<Printed>());
  Certificate certificate = certify(objective, demand, result, gradient, x, lambda);
  if (certificate.verdict == Verdict::fail && !options.format &&
      !printed_in(inputs.array("x")).empty()) {
    const std::vector<double> doubles = inputs.array("x").rounded_to(Format::f64);
    const Verdict other = certify(objective, demand, result, gradient, doubles, lambda).verdict;
    if (other != Verdict::fail) {
      certificate.verdict = Verdict::inconclusive;
      certificate.notes.push_back(fmt::format(
          "if the solver read x as doubles, the verdict is {}; give its format with --format",
          name(other)));
    }
  }
  inputs.add_notes(certificate.notes);

  const std::string problem =
      fmt::format("x in {}, lambda {}, l1 {}, {}", name(format), lambda, objective.l1,
                  biases == 0       ? "no biases"
                  : inputs.has("b") ? "biases given"
                                    : "biases fitted");
  if (options.json) {
    print(to_json(certificate, problem));
  } else {
    std::cout << certificate << "  problem     " << problem << '\n';
  }
  return static_cast<int>(certificate.verdict);
}

}  // namespace errbound::cli
