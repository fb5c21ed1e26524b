#include "cli/sweep/plan.hpp"

#include <algorithm>
#include <array>
#include <cmath>
#include <filesystem>
#include <map>

#include <fmt/format.h>

#include <errbound/verify/text.hpp>

#include "cli/own/own_kernel.hpp"
#include "io/binary_array.hpp"
#include "io/message.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

/// An analysis needs some tens of bytes for each element.
constexpr int most_bits_drawn = 26;
/// With so many cells along an axis, one value stands for all, so the bound holds for any grid.
constexpr std::size_t any_extent = 1 << 15;

/// What a parameter is, unless the user says. Any other data is a vector of n.
struct SweepDefault {
  std::string_view kernel;
  std::string_view parameter;
  std::string_view shape;  ///< Empty if its value is the size.
};

constexpr std::array sweep_defaults{
    SweepDefault{"stream", "n", ""},        SweepDefault{"heat", "steps", ""},
    SweepDefault{"gradient", "x", "nx8"},   SweepDefault{"gradient", "y", "n"},
    SweepDefault{"gradient", "w", "3x8"},   SweepDefault{"train", "x", "64x8"},
    SweepDefault{"train", "y", "64"},       SweepDefault{"train", "steps", ""},
    SweepDefault{"gemm", "a", "4xn"},       SweepDefault{"gemm", "b", "nx4"},
    SweepDefault{"stencil", "x", "32"},     SweepDefault{"stencil", "weights", "3"},
    SweepDefault{"stencil", "steps", ""},   SweepDefault{"attention", "q", "4x64"},
    SweepDefault{"conv", "x", "1xnx8"},     SweepDefault{"conv", "w", "4xnx3"},
    SweepDefault{"attention", "k", "nx64"}, SweepDefault{"attention", "v", "nx64"},
};

std::optional<std::string> default_shape(const SweepPlan& plan, const Parameter& parameter) {
  if (plan.kernel->own != nullptr) {
    if (parameter.kind != Parameter::Kind::data) return std::nullopt;
    // A user's array is as declared, with the size for each count that has no value.
    const ShapePattern declared = plan.kernel->own->known_extents(parameter.name, plan.given);
    return declared.empty() ? "1" : describe_pattern(declared, "x");
  }
  for (const SweepDefault& entry : sweep_defaults) {
    if (entry.kernel == plan.kernel->name && entry.parameter == parameter.name) {
      return std::string(entry.shape);
    }
  }
  if (parameter.kind == Parameter::Kind::data) return std::string(size_symbol);
  return std::nullopt;
}

std::string_view parameter_named(const BuiltIn& kernel, std::string_view name) {
  return find_parameter(kernel.name, kernel.parameters, name).name;
}

/// The values of a repeated option, by the parameter that they name. That of all has no name.
using NamedTexts = std::map<std::string_view, std::string_view>;

NamedTexts by_parameter(const BuiltIn& kernel, std::string_view option,
                        const std::vector<std::string>& texts) {
  NamedTexts named;
  for (const std::string_view text : texts) {
    const std::size_t equals = text.find('=');
    const bool has_name = equals != std::string_view::npos;
    const std::string_view name = has_name ? parameter_named(kernel, text.substr(0, equals)) : "";
    if (!named.emplace(name, text.substr(has_name ? equals + 1 : 0)).second) {
      throw Error(fmt::format("{} is given twice for {}", option, has_name ? name : "all inputs"));
    }
  }
  return named;
}

bool is_count(const SweepPlan& plan, std::string_view name) {
  return std::find(plan.counts.begin(), plan.counts.end(), name) != plan.counts.end();
}

/// Every parameter that has no value takes its shape, or the size.
void add_open_inputs(SweepPlan& plan, const NamedTexts& shapes) {
  if (shapes.contains("")) throw Error("--shape: name the input, as in a=4xn");
  for (const Parameter& parameter : plan.kernel->parameters) {
    const bool is_stated = shapes.contains(parameter.name);
    if (plan.given.has(parameter.name) || is_count(plan, parameter.name)) {
      if (is_stated) throw Error(fmt::format("--shape: {} has a value", parameter.name));
      continue;
    }
    const auto shape =
        is_stated ? std::string(shapes.at(parameter.name)) : default_shape(plan, parameter);
    if (!shape) continue;
    if (!is_stated && shape->empty()) {
      plan.counts.push_back(parameter.name);
      continue;
    }
    ShapePattern pattern = parse_shape_pattern(*shape);
    if (!is_stated && plan.kernel->name == "stencil" && parameter.name == "x") {
      const std::size_t axes =
          plan.given.has("weights") ? plan.given.array("weights").shape().size() : 1;
      pattern.assign(std::max<std::size_t>(axes, 1),
                     plan.validity == Validity::range ? any_extent : *pattern.front());
    }
    plan.open.push_back(
        {parameter.name, parameter.kind == Parameter::Kind::other, pattern, {}, is_stated});
  }
}

void add_ranges(SweepPlan& plan, NamedTexts ranges) {
  for (OpenInput& input : plan.open) {
    if (input.is_whole && plan.validity == Validity::range)
      throw Error(fmt::format("{0} holds integers: give {0}=VALUE, or add --seed S", input.name));
    if (const auto own = ranges.extract(input.name)) {
      input.range = parse_range(own.mapped());
    } else if (!input.is_whole && ranges.contains("")) {
      input.range = parse_range(ranges.at(""));
    } else if (plan.validity == Validity::sample) {
      input.range = input.is_whole ? detail::Ends{0, 2} : detail::Ends{-1, 1};
    } else {
      throw Error(fmt::format("give --range {}=LO:HI too", input.name));
    }
    const auto is_small_whole = [](double x) {
      return x == std::floor(x) && std::fabs(x) < 0x1p31;
    };
    if (input.is_whole && !(is_small_whole(input.range.lo) && is_small_whole(input.range.hi))) {
      throw Error(fmt::format("--range: {} takes whole numbers below 2^31", input.name));
    }
  }
  ranges.erase("");
  if (!ranges.empty()) {
    throw Error(fmt::format("--range: {} has a value, or no shape; a scalar takes no range",
                            ranges.begin()->first));
  }
}

void require_sizes_fit(const SweepPlan& plan) {
  const bool is_drawn = plan.validity == Validity::sample;
  bool uses_size = !plan.counts.empty();
  for (const OpenInput& input : plan.open) {
    uses_size = uses_size || std::count(input.shape.begin(), input.shape.end(), std::nullopt) > 0;
    const auto elements = detail::byte_count(shape_at(input.shape, plan.sizes.back()), 1);
    if (!elements || *elements > std::uint64_t{1} << (is_drawn ? most_bits_drawn : 62)) {
      throw Error(fmt::format("--sizes: at {}, {} would have more than 2^{} elements",
                              plan.sizes.back(), input.name, is_drawn ? most_bits_drawn : 62));
    }
  }
  if (!uses_size && (is_drawn || plan.sizes.size() > 1))
    throw Error("nothing depends on the size: write n as a value, or in a --shape");
}

/// A file's name may hold commas.
std::vector<std::string_view> profiles_in(std::string_view text) {
  std::error_code ignored;
  return std::filesystem::exists(text, ignored) ? std::vector{text} : detail::split_at(",", text);
}

void add_requests(SweepPlan& plan, const Options& options) {
  for (const Options& one : each_arithmetic(options, plan.given.format().value_or(Format::f32))) {
    const Request& request = plan.requests.emplace_back(
        make_request(one, Format::f32, goal_of_table(options, plan.validity)));
    for (const OpenInput& input : plan.open) {
      const double size = std::max(-input.range.lo, input.range.hi);
      if (!input.is_whole && size > info(request.formats.storage).largest)
        throw Error(fmt::format("--range: {} is too large for {}", size, *one.format));
    }
  }
}

/// Whether the default shapes fix the length of a sum. No other extent changes a range's bound.
bool has_fixed_terms(std::string_view kernel) {
  return detail::is_among(kernel, {"attention", "conv", "gradient", "train"});
}

std::string describe_inputs(const SweepPlan& plan, const std::vector<std::string>& assignments) {
  std::vector<std::string> parts;
  for (const OpenInput& input : plan.open) {
    const bool has_shape = plan.validity == Validity::sample || input.is_shape_stated ||
                           has_fixed_terms(plan.kernel->name);
    parts.push_back(fmt::format("{}{} from {} to {}", input.name,
                                has_shape ? " (" + describe_pattern(input.shape, " by ") + ")" : "",
                                detail::number_text(input.range.lo),
                                detail::number_text(input.range.hi)));
  }
  parts.insert(parts.end(), assignments.begin(), assignments.end());
  for (const std::string_view count : plan.counts) {
    if (count != size_symbol) parts.push_back(fmt::format("{}={}", count, size_symbol));
  }
  if (plan.validity == Validity::sample && !plan.open.empty()) {
    parts.push_back(fmt::format("seed {}", plan.seed));
  }
  return fmt::format("{}", fmt::join(parts, ", "));
}

}  // namespace

std::vector<Options> each_arithmetic(const Options& options, std::optional<Format> storage) {
  using Choices = std::vector<std::optional<std::string>>;
  const auto choices = [](const std::optional<std::string>& list, const auto& split) {
    if (!list) return Choices{std::nullopt};
    const std::vector<std::string_view> parts = split(*list);
    return Choices(parts.begin(), parts.end());
  };
  const auto by_commas = [](std::string_view list) { return detail::split_at(",", list); };
  std::vector<Options> all;
  for (const auto& format : choices(options.format, by_commas)) {
    for (const auto& profile : choices(options.profile, profiles_in)) {
      for (const auto& order : choices(options.order, by_commas)) {
        Options& one = all.emplace_back(options);
        one.format = format;
        if (!format && storage) one.format = name(*storage);
        one.profile = profile;
        one.order = order;
      }
    }
  }
  return all;
}

SweepPlan plan_sweep(const Options& options) {
  const BuiltIn& kernel = find_kernel(options.kernel);
  std::vector<std::string> assignments;
  std::vector<std::string_view> counts;
  for (const std::string& text : options.parameters) {
    const std::size_t equals = text.find('=');
    if (equals != std::string::npos && text.substr(equals + 1) == size_symbol) {
      counts.push_back(parameter_named(kernel, text.substr(0, equals)));
    } else {
      assignments.push_back(text);
    }
  }
  SweepPlan plan{&kernel, Inputs(kernel.name, kernel.parameters, assignments)};
  for (const std::string_view count : counts) {
    if (plan.given.has(count) || is_count(plan, count)) {
      plan.given.refuse(fmt::format("{} is given twice", count));
    }
    plan.counts.push_back(count);
  }
  plan.sizes = parse_sizes(options.sizes);
  plan.validity = options.seed || options.ranges.empty() ? Validity::sample : Validity::range;
  add_open_inputs(plan, by_parameter(kernel, "--shape", options.shapes));

  const bool draws_or_ranges = options.seed || !options.ranges.empty();
  if (plan.open.empty() && draws_or_ranges) {
    throw Error(fmt::format(
        "{}: every input has a value, so there is nothing for --range or --seed", kernel.name));
  }
  if (!plan.open.empty() && !draws_or_ranges) {
    throw Error("give --range LO:HI for every input in a range, or --seed S for one data set");
  }
  if (options.seed) plan.seed = parse_seed(*options.seed);
  require_sizes_fit(plan);
  add_ranges(plan, by_parameter(kernel, "--range", options.ranges));
  add_requests(plan, options);
  if (options.partials) assignments.push_back("partial sums in " + *options.partials);
  plan.description = describe_inputs(plan, assignments);
  return plan;
}

}  // namespace errbound::cli
