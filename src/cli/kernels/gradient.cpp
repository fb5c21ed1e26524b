#include <errbound/kernels/gradient.hpp>

#include <fmt/core.h>

#include "cli/kernels/regression.hpp"
#include "cli/kernels/tensors.hpp"

namespace errbound::cli {

std::vector<int> labels_of(const Inputs& inputs, std::size_t classes) {
  const Array& y = inputs.array("y");
  if (detail::squeezed(y.shape()).size() > 1) {
    inputs.refuse(inputs.describe("y") + ", but it must be a vector of class numbers");
  }
  std::vector<int> labels;
  for (const std::int64_t label : y.integers()) {
    if (label < 0 || label >= static_cast<std::int64_t>(classes)) {
      inputs.refuse(fmt::format("{}: y[{}] is {}, but w has {} classes, numbered from 0",
                                y.origin(), labels.size(), label, classes));
    }
    labels.push_back(static_cast<int>(label));
  }
  return labels;
}

/// Text with one row or one column comes as a vector, so y tells the samples from the features.
std::size_t features_of_x(const Inputs& inputs) {
  const Array& x = inputs.array("x");
  const std::size_t samples = inputs.array("y").size();
  const bool x_fits = x.shape().size() == 2
                          ? x.shape()[0] == samples
                          : x.shape().size() < 2 && (samples == 1 || x.size() == samples);
  if (!x_fits) inputs.refuse_shapes("x", "y");
  return x.size() / samples;
}

std::size_t features_of(const Inputs& inputs) {
  const std::size_t features = features_of_x(inputs);
  const Array& w = inputs.array("w");
  const bool w_fits = w.shape().size() == 2 ? w.shape()[1] == features
                                            : w.shape().size() < 2 && w.size() % features == 0;
  if (w_fits) return features;
  inputs.refuse(
      fmt::format("{}, but it must be classes by {} features", inputs.describe("w"), features));
}

namespace {

Outcome run_gradient(const Request& request, const Inputs& inputs) {
  using kernels::Shift;
  const std::size_t features = features_of(inputs);
  const std::size_t classes = inputs.array("w").size() / features;
  const Shape shape{classes, features};
  const std::vector<int> y = labels_of(inputs, classes);
  const StoredTensor x = data_tensor(request, inputs, "x").shaped({y.size(), features});
  const StoredTensor w = data_tensor(request, inputs, "w").shaped(shape);
  const double lambda = inputs.scalar("lambda", scalar_format(request));
  const auto kernel = [&y](auto samples, auto weights, auto penalty, Shift formula) {
    return kernels::gradient(samples, y, weights, penalty, formula);
  };
  return with_declared_shift(request, inputs, [&](const Request& own, Shift formula) {
    return carry_out_on_tensors(own, shape, 2 * y.size(), kernel, x, w, lambda, formula);
  });
}

}  // namespace

BuiltIn gradient_kernel() {
  using enum Parameter::Kind;
  return {.name = "gradient",
          .summary = "the gradient in w of mean softmax cross-entropy plus lambda |w|^2 / 2",
          .parameters = {{"x", data, "samples by features; a bias is a column of ones"},
                         {"y", other, "a class number, from 0, for each sample"},
                         {"w", data, "classes by features"},
                         {"lambda", other, "the weight of the penalty"},
                         {"shift", other,
                          "optional: 1 if the softmax subtracts the maximum first, 0 if not"}},
          .run = run_gradient,
          .tighter = shifted};
}

}  // namespace errbound::cli
