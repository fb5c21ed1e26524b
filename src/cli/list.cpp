#include <array>
#include <iostream>
#include <string>
#include <string_view>
#include <utility>

#include <fmt/format.h>

#include "cli/json.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

constexpr std::array<std::pair<std::string_view, std::string_view>, 6> orders{{
    {"any", "any grouping, atomics included"},
    {"source", "as written"},
    {"depth=H", "no term passes through more than H additions"},
    {"lanes=L", "L strided accumulators, joined in any order, then a scalar tail"},
    {"grid=GxW", "G groups of W threads: a grid-stride loop, a tree, the groups in any order"},
    {"compensated", "Kahan summation"},
}};

Json entry(std::string_view name, std::string_view text) {
  return {{"name", name}, {"summary", text}};
}

Json to_json(const Profile& profile) {
  Json json = entry(profile.name, profile.summary);
  json["rounding"] = name(profile.rounding);
  for (const FormatInfo& format : formats) {
    Json& limits = json["formats"][std::string(format.name)];
    limits["may_flush"] = profile[format.format].may_flush;
    for (const Operation operation : operations) {
      const Accuracy& accuracy = profile[format.format][operation];
      limits["sources"][std::string(name(operation))] = {{"evidence", name(accuracy.evidence)},
                                                         {"source", accuracy.source}};
    }
  }
  json["tensor_cores"] = Json::array();
  for (const TensorCore& core : profile.tensor_cores) {
    json["tensor_cores"].push_back({{"evidence", name(core.evidence)}, {"source", core.source}});
  }
  return json;
}

Json everything() {
  Json json;
  for (const BuiltIn& kernel : catalog()) {
    Json& own = json["kernels"].emplace_back(entry(kernel.name, kernel.summary));
    for (const Parameter& parameter : kernel.parameters) {
      own["parameters"].push_back(entry(parameter.name, parameter.help));
    }
    own["outputs"] = kernel.outputs;
  }
  for (const FormatInfo& format : formats) {
    json["formats"].push_back(entry(format.name, fmt::format("{} significant bits, up to {:.3g}",
                                                             format.precision, format.largest)));
  }
  for (const Profile& profile : profiles()) json["profiles"].push_back(to_json(profile));
  for (const auto& [name, text] : orders) json["orders"].push_back(entry(name, text));
  return json;
}

void print_row(int indent, const std::string& name, const std::string& text) {
  std::cout << fmt::format("{:{}}{:<{}}{}\n", "", indent, name, 19 - indent, text);
}

void print_text(const Json& sections) {
  const char* gap = "";
  for (const auto& [heading, entries] : sections.items()) {
    std::cout << std::exchange(gap, "\n") << heading << '\n';
    for (const Json& own : entries) {
      print_row(2, own["name"], own["summary"]);
      for (const Json& parameter : own.value("parameters", Json::array())) {
        print_row(4, parameter["name"].get<std::string>() + "=", parameter["summary"]);
      }
      const auto outputs = own.value("outputs", std::vector<std::string>());
      if (outputs.size() > 1) print_row(4, "outputs", fmt::to_string(fmt::join(outputs, ", ")));
    }
  }
}

}  // namespace

int list_command(const Options& options) {
  if (options.json) {
    print(everything());
  } else {
    print_text(everything());
  }
  return 0;
}

}  // namespace errbound::cli
