#include "cli/report.hpp"

#include <iostream>
#include <sstream>

#include <errbound/analysis/stretches.hpp>
#include <errbound/io/html_report.hpp>

#include "cli/destination.hpp"
#include "cli/json.hpp"
#include "cli/terminal/progress.hpp"
#include "io/atomic_write.hpp"

namespace errbound::cli {
namespace {

Json to_json(const Element& element) {
  return {{"output", element.output},
          {"index", element.index},
          {"got", json_number(element.got)},
          {"reference", json_number(element.bound.reference)},
          {"lo", json_number(element.bound.lo)},
          {"hi", json_number(element.bound.hi)},
          {"may_be_nan", element.bound.may_be_nan},
          {"used", json_number(element.used)}};
}

Json to_json(const Typicality& typical) {
  return {{"beyond", typical.beyond},
          {"max_tolerance", typical.max_tolerance},
          {"worst", to_json(typical.worst)},
          {"whole_used", json_number(typical.whole_used)}};
}

Json to_json(const Contender& contender) {
  return {{"verdict", name(contender.report.verdict)},
          {"rms_error", json_number(contender.rms_error)},
          {"max_error", json_number(contender.max_error)},
          {"nearer_in", contender.nearer_in}};
}

Caption caption_of(const Options& options, const std::optional<Comparison>& comparison) {
  Caption caption{options.kernel.empty() ? options.table : options.kernel};
  const auto add = [&caption](const std::string& label, const std::vector<std::string>& words) {
    std::string text;
    for (const std::string& word : words) text.append(text.empty() ? "" : " ").append(word);
    if (!text.empty()) caption.facts.push_back({label, text});
  };
  add("inputs", options.parameters);
  add("result", options.results);
  if (!comparison) return caption;
  add("versus", {options.versus.value_or("")});
  std::istringstream lines(to_string(*comparison));
  for (std::string line; std::getline(lines, line);) add("", {line});
  return caption;
}

}  // namespace

Json report_json(const Report& report) {
  Json outside = Json::array();
  for (const Element& element : report.outside) outside.push_back(to_json(element));
  return {{"verdict", name(report.verdict)},
          {"basis", name(report.basis)},
          {"arithmetic", report.arithmetic},
          {"count", report.count},
          {"violations", report.violations},
          {"beyond_need", report.beyond_need},
          {"unbounded", report.unbounded},
          {"max_tolerance", finite_or_null(report.max_tolerance)},
          {"worst", to_json(*report.worst)},
          {"outside", outside},
          {"typical", report.typical ? to_json(*report.typical) : Json()},
          {"power",
           {{"error", finite_or_null(report.power.error)},
            {"proven_error", finite_or_null(report.power.proven_error)},
            {"rms", report.power.rms}}},
          {"causes", report.causes},
          {"notes", report.notes}};
}

void save_page(const Options& options, std::string_view page) {
  std::cout.flush();
  require_no_input(options, "--report", *options.report);
  std::error_code no_file;
  if (std::filesystem::equivalent(options.destination, *options.report, no_file)) {
    throw Error("--report " + detail::printable(*options.report) +
                ": the page would replace the file of -o");
  }
  try {
    detail::write_atomically(*options.report, page);
  } catch (const Error& error) {
    throw Error(std::string("--report ") + error.what());
  }
}

int show(const Options& options, const Tolerance& tolerance, std::span<const Result> results,
         const Report& report, const std::optional<Comparison>& comparison) {
  if (options.json) {
    Json json = report_json(report);
    if (comparison) {
      json["versus"] = {{"nearer", name(comparison->nearer)},
                        {"first", to_json(comparison->first)},
                        {"second", to_json(comparison->second)}};
    }
    print(json);
  } else {
    std::cout << report;
    if (comparison) std::cout << *comparison;
  }
  if (options.report) {
    const Phase phase("writing the page");
    const Caption caption = caption_of(options, comparison);
    try {
      save_page(options, to_html(tolerance, results, report, caption));
    } catch (const Error& error) {
      throw Error(
          std::string(error.what()).append("; the verdict is ").append(name(report.verdict)));
    }
  }
  return static_cast<int>(report.verdict);
}

int show(const Options& options, const StretchReport& report) {
  if (options.json) {
    const auto described = [](const Stretch& stretch) {
      Json json{{"from", stretch.from}, {"to", stretch.to}};
      json.update(report_json(stretch.report));
      return json;
    };
    Json json = described(report.most_telling());
    json["verdict"] = name(report.verdict());
    for (const Stretch& stretch : report.stretches) json["stretches"].push_back(described(stretch));
    print(json);
  } else {
    std::cout << report;
  }
  return static_cast<int>(report.verdict());
}

}  // namespace errbound::cli
