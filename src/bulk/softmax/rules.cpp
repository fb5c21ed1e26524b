#include "bulk/softmax/rules.hpp"

#include <algorithm>

#include "number/host.hpp"

namespace errbound::bulk::softmax {

using namespace detail;

namespace {

/// Flushing an input then moves a weight by far less than the exponential's own error.
constexpr double largest_input_flush = 0x1p-100;

/// A limit of an ulp or more also holds the correctly rounded result.
bool is_an_ulp_or_more(const Accuracy& accuracy) {
  const double least = accuracy.kind == Accuracy::Kind::from_exact ? 1 : 0.5;
  return std::all_of(accuracy.limits.begin(), accuracy.limits.end(),
                     [least](const Limit& limit) { return limit.ulps >= least; });
}

bool is_everywhere(const Limit& limit) { return limit.from <= 0 && limit.to == infinity; }

bool covers_functions(const Model& model) {
  const Accuracy& exp = model.functions[Operation::exp];
  const Accuracy& divide = model.functions[Operation::divide];
  const auto is_relative = [](const Limit& limit) { return limit.absolute == 0; };
  return exp.kind != Accuracy::Kind::correctly_rounded && is_an_ulp_or_more(exp) &&
         std::any_of(exp.limits.begin(), exp.limits.end(), is_everywhere) &&
         std::all_of(exp.limits.begin(), exp.limits.end(), is_relative) &&
         (divide.kind == Accuracy::Kind::correctly_rounded || is_an_ulp_or_more(divide));
}

/// In the terms of `function_error`.
void add_exp_limits(Rules& rules) {
  const Model& model = rules.model;
  const Accuracy& exp = model.functions[Operation::exp];
  rules.exp_counts_from_rounded = exp.kind == Accuracy::Kind::from_rounded;
  const double first_step = model.directed ? 1 : 0.5;
  for (const Limit& limit : exp.limits) {
    const double ulps = sum_up(limit.ulps, rules.exp_counts_from_rounded ? first_step : 0);
    rules.exp_limits.push_back({limit.from, limit.to, product_up(ulps, model.format.epsilon),
                                product_up(limit.ulps_per_unit, model.format.epsilon)});
  }
  if (is_everywhere(exp.limits.front()) && exp.limits.front().ulps_per_unit == 0) {
    rules.exp_error = function_error(model, exp, {0, 0})->relative;
  }
  rules.exp_of_zero = evaluated(model, Operation::exp, Set<double>::point(0));
}

std::optional<Rules> find_rules(const Setting& setting, Format output, const Problem& problem) {
  const Format compute = setting.declared.compute;
  const Format storage = setting.declared.storage;
  const Model& model = setting[compute];
  const double load_flush = storage == compute ? 0
                                               : std::max(setting.conversion(storage).flush_below,
                                                          setting.conversion(compute).flush_below);
  const double input_flush = std::max(load_flush, model.flush_below);
  if (!holds(compute, Format::f32) || !holds(compute, storage) ||
      setting.order == Order::source() || model.overflow != Overflow::infinite ||
      input_flush > largest_input_flush || !covers_functions(model)) {
    return std::nullopt;
  }
  const std::uint64_t depth = depth_of(setting.order, problem.columns);
  const bool is_online =
      problem.passes == kernels::Passes::two_or_online && setting.order != Order::compensated();
  Rules rules{model,
              setting.conversion(compute),
              setting.conversion(output),
              storage,
              {model, 1},
              {model, scale},
              {setting.conversion(output), scale},
              load_flush,
              input_flush,
              is_online ? depth + 1 : 0};
  add_exp_limits(rules);
  return rules;
}

}  // namespace

Grid::Grid(const Model& model, double held_times)
    : epsilon(model.format.epsilon),
      smallest_normal(model.format.smallest_normal * held_times),
      smallest_subnormal(model.format.smallest_subnormal * held_times),
      flush_below(model.flush_below * held_times),
      rise(model.directed ? 1
                          : std::max(model.operation.unit / epsilon,
                                     model.operation.tiny / model.format.smallest_subnormal)),
      negative_rise(model.may_truncate ? 1 : rise) {}

std::optional<Rules> rules_of(const Setting& setting, Format output, const Problem& problem) {
  return in_default_modes([&] { return find_rules(setting, output, problem); });
}

}  // namespace errbound::bulk::softmax
