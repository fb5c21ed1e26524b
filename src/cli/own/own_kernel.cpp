#include "cli/own/own_kernel.hpp"

#include <utility>

#include <fmt/core.h>

#include <errbound/analysis/probe.hpp>

#include "cli/work_limit.hpp"

namespace errbound::cli {
namespace {

detail::Supplied supply(const detail::Declaration& argument, const Request& request,
                        const Inputs& inputs, const Counts& counts) {
  const std::string& name = argument.name;
  detail::Supplied supplied{name};
  switch (argument.role) {
    case detail::Role::tensor:
      supplied.shape = counts.shape(name, argument.extents);
      supplied.format = request.formats.storage;
      [[fallthrough]];
    case detail::Role::array:
    case detail::Role::pointer:
      supplied.box = inputs.box(name);
      if (supplied.box == nullptr)
        supplied.reals = inputs.array(name).rounded_to(request.formats.storage);
      break;
    case detail::Role::integers:
      supplied.integers = inputs.array(name).integers();
      break;
    case detail::Role::scalar:
      supplied.reals = {inputs.scalar(name, scalar_format(request))};
      break;
    case detail::Role::count:
    case detail::Role::steps:
      supplied.count = counts.value(name);
      break;
    case detail::Role::output:
      supplied.shape = counts.shape(name, argument.extents);
      break;
  }
  return supplied;
}

/// A step is taken to read its largest array once.
double least_terms(const detail::Definition& definition,
                   std::span<const detail::Supplied> arguments) {
  double steps = 1;
  std::size_t largest = 1;
  for (std::size_t i = 0; i < arguments.size(); ++i) {
    largest = std::max(largest, arguments[i].reals.size());
    if (definition.arguments[i].role != detail::Role::steps) continue;
    steps = std::max(steps, static_cast<double>(arguments[i].count));
  }
  return steps * static_cast<double>(largest);
}

}  // namespace

OwnKernel::OwnKernel(const detail::Definition& definition)
    : definition_(definition), parameters_(parameters_of(definition)) {}

BuiltIn OwnKernel::entry() const {
  BuiltIn kernel{definition_.name, definition_.summary, {}, {}, {}};
  for (const detail::Declaration& parameter : parameters_) {
    using enum Parameter::Kind;
    kernel.parameters.push_back(
        {parameter.name, is_real_array(parameter.role) ? data : other, parameter.help});
  }
  if (definition_.returns_result) kernel.outputs.emplace_back("result");
  for (const detail::Declaration& argument : definition_.arguments) {
    if (argument.role == detail::Role::output) kernel.outputs.emplace_back(argument.name);
  }
  kernel.run = [this](const Request& request, const Inputs& inputs) {
    // A missing file is named before the counts that it would have given.
    for (const detail::Declaration& argument : definition_.arguments) {
      if (is_input_array(argument.role)) inputs.array(argument.name);
    }
    const Counts counts(definition_.arguments, inputs);
    std::vector<detail::Supplied> arguments;
    for (const detail::Declaration& argument : definition_.arguments) {
      arguments.push_back(supply(argument, request, inputs, counts));
    }
    return run(request, inputs, counts, arguments);
  };
  kernel.own = this;
  return kernel;
}

Outcome OwnKernel::run(const Request& request, const Inputs& inputs, const Counts& counts,
                       std::span<const detail::Supplied> arguments) const {
  require_time(request, least_terms(definition_, arguments));
  if (!definition_.returned || request.goal == Goal::worst_case)
    return definition_.run(request, arguments);
  const Shape shape = counts.shape("result", *definition_.returned);
  if (request.check_shape) request.check_shape(shape);
  Outcome outcome = definition_.run(request, arguments);
  if (request.goal == Goal::replay) return outcome;
  const Shape& returned = outcome.tolerance.outputs.front().shape;
  if (element_count(returned) != element_count(shape)) {
    inputs.refuse(fmt::format("the kernel returned {}, but it is declared to return {}",
                              detail::describe(returned), detail::describe(shape)));
  }
  reshape(outcome, 0, shape);
  return outcome;
}

std::vector<std::optional<std::size_t>> OwnKernel::known_extents(std::string_view array,
                                                                 const Inputs& inputs) const {
  const Counts counts(definition_.arguments, inputs);
  std::vector<std::optional<std::size_t>> lengths;
  for (const detail::Declaration& parameter : parameters_) {
    if (parameter.name != array) continue;
    for (const auto& extent : parameter.extents) lengths.push_back(counts.known(extent));
  }
  return lengths;
}

OwnKernel::Probe OwnKernel::probe(const Request& request, const Inputs& inputs) const {
  const Counts counts(definition_.arguments, inputs);
  std::vector<detail::Supplied> arguments;
  std::vector<std::size_t> open;
  detail::ProbeValues zeros;
  for (const detail::Declaration& argument : definition_.arguments) {
    if (is_real_array(argument.role) && !inputs.has(argument.name)) {
      const Shape shape = counts.shape(argument.name, argument.extents);
      open.push_back(arguments.size());
      arguments.push_back({argument.name, shape, zeros.emplace_back(element_count(shape))});
      arguments.back().format = request.formats.storage;
    } else {
      arguments.push_back(supply(argument, request, inputs, counts));
    }
  }
  if (open.empty()) inputs.refuse("leave out the arrays that the probe is to fill");

  BuiltIn on_probe = entry();
  on_probe.run = [&](const Request& other, const Inputs&) {
    return run(other, inputs, counts, arguments);
  };
  const auto fill = [&](const detail::ProbeValues& values) {
    for (std::size_t i = 0; i < open.size(); ++i) arguments[open[i]].reals = values[i];
  };
  const Tolerance tolerance =
      detail::find_probe(subject_of(on_probe, request, inputs), zeros, fill);

  Probe found{{}, request.formats.storage, tolerance.outputs.front().notes};
  for (const std::size_t place : open) found.arrays.push_back(std::move(arguments[place]));
  return found;
}

}  // namespace errbound::cli
