#include <errbound/kernels/train.hpp>

#include <algorithm>

#include <fmt/core.h>

#include "cli/kernels/regression.hpp"
#include "cli/kernels/steps.hpp"

namespace errbound::cli {
namespace {

std::size_t classes_to_train(const Inputs& inputs) {
  constexpr std::size_t most = 1 << 16;
  const auto highest = std::max<std::int64_t>(std::ranges::max(inputs.array("y").integers()), 0);
  const std::size_t classes =
      inputs.has("classes") ? inputs.count("classes", 1) : static_cast<std::size_t>(highest) + 1;
  if (classes > most)
    inputs.refuse(fmt::format("there are {} classes, but the most is {}", classes, most));
  return classes;
}

Outcome run_train(const Request& request, const Inputs& inputs) {
  using kernels::Shift;
  const std::size_t features = features_of_x(inputs);
  const std::size_t classes = classes_to_train(inputs);
  const std::vector<int> y = labels_of(inputs, classes);
  const double lambda = inputs.scalar("lambda", scalar_format(request));
  const double rate = inputs.scalar("rate", scalar_format(request));
  const auto kernel = [&](auto samples, auto penalty, auto pace, Shift shift, std::size_t count) {
    return kernels::train(samples, y, classes, penalty, pace, count, shift);
  };
  if (const detail::Supplied any_x{.name = "x", .box = inputs.box("x")}; any_x.box != nullptr) {
    return with_declared_shift(request, inputs, [&](const Request& own, Shift shift) {
      return detail::find_worst_case(own, kernel, detail::SuppliedArray<detail::Role::array>{any_x},
                                     lambda, rate, shift, inputs.count("steps"));
    });
  }
  const std::vector<double> x = inputs.array("x").rounded_to(request.formats.storage);
  const Course course{.start = std::vector<double>(classes * features),
                      .shape = {classes, features},
                      .steps = inputs.count("steps"),
                      .always_plain = false};
  require_time(request, static_cast<double>((inputs.has("shift") ? 2 : 4) * x.size() * classes) *
                            static_cast<double>(course.steps));
  const auto step = [&y](auto w, auto samples, auto penalty, auto pace, Shift shift) {
    return kernels::train_step(w, samples, y, penalty, pace, shift);
  };
  const auto with = [&](const Request& own, Shift shift) {
    const auto as_loop = [&] {
      return carry_out(own, course.shape, kernel, x, lambda, rate, shift, steps(course.steps));
    };
    return carry_out_steps(own, course, as_loop, step, x, lambda, rate, shift);
  };
  return with_declared_shift(request, inputs, with);
}

}  // namespace

BuiltIn train_kernel() {
  using enum Parameter::Kind;
  return {.name = "train",
          .summary =
              "gradient descent from zero on the objective of gradient: w <- w - rate * gradient",
          .parameters = {{"x", data, "samples by features; a bias is a column of ones"},
                         {"y", other, "a class number, from 0, for each sample"},
                         {"lambda", other, "the weight of the penalty"},
                         {"rate", other, "the step size"},
                         {"steps", other, "the number of steps"},
                         {"classes", other,
                          "optional: the number of classes, if the last ones have no sample"},
                         {"shift", other,
                          "optional: 1 if the softmax subtracts the maximum first, 0 if not"}},
          .run = run_train,
          .takes_legs = true,
          .tighter = shifted};
}

}  // namespace errbound::cli
