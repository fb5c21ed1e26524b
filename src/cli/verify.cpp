#include <algorithm>
#include <charconv>
#include <filesystem>
#include <iostream>
#include <variant>

#include <errbound/verify/check.hpp>

#include "arithmetic/by_name.hpp"
#include "cli/json.hpp"
#include "cli/kernels/catalog.hpp"

namespace errbound::cli {
namespace {

struct Given {
  std::string output;
  Array values;
};

Given read_result(const BuiltIn& kernel, const std::string& text, bool alone) {
  const std::size_t equals = text.find('=');
  std::error_code ignored;
  const bool is_named = equals != std::string::npos && !std::filesystem::exists(text, ignored) &&
                        text.find_first_of("/.") > equals;
  if (is_named) {
    const auto itself = [](std::string_view name) { return name; };
    return {std::string(detail::by_name(kernel.outputs, itself, text.substr(0, equals), "output")),
            read_value(text.substr(equals + 1))};
  }
  return {alone ? std::string(kernel.outputs.back()) : "", read_value(text)};
}

/// The narrowest, whose rounding covers that of the others.
std::optional<Format> file_format(const std::vector<Given>& results) {
  std::optional<Format> narrowest;
  for (const Given& result : results) {
    const std::optional<Format> format = result.values.format();
    if (format && (!narrowest || holds(*narrowest, *format))) narrowest = format;
  }
  return narrowest;
}

Need parse_need(std::string_view text) {
  const bool percent = text.ends_with('%');
  const std::string_view digits = text.substr(0, text.size() - (percent ? 1 : 0));
  double amount = 0;
  const auto [end, error] = std::from_chars(digits.data(), digits.data() + digits.size(), amount);
  if (error != std::errc{} || end != digits.data() + digits.size()) {
    throw Error("--need '" + std::string(text) + "': give a size, such as 1e-6, or a percentage");
  }
  return percent ? Need::percent(amount) : Need::absolute(amount);
}

/// `%g` prints 1234567.8 as 1.23457e+06, but 123456.8 as the bare integer 123457.
void note_bare_integer(Report& report, const std::vector<Given>& results) {
  if (report.verdict != Verdict::fail) return;
  const Element& worst = *report.worst;
  if (worst.got == 0 || worst.got + 0.5 < worst.bound.lo || worst.got - 0.5 > worst.bound.hi)
    return;
  for (const Given& result : results) {
    const Array::Result values = result.values.as_result();
    const auto* printed = std::get_if<std::span<const Printed>>(&values);
    if (result.output != worst.output || printed == nullptr) continue;
    if ((*printed)[worst.index].lo == (*printed)[worst.index].hi) {
      report.notes.emplace_back(
          "a bare integer is taken as exact; if printing rounded it, print "
          "the result with more digits");
    }
  }
}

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

Json to_json(const Report& report) {
  Json outside = Json::array();
  for (const Element& element : report.outside) outside.push_back(to_json(element));
  return {
      {"verdict", name(report.verdict)},
      {"arithmetic", report.arithmetic},
      {"count", report.count},
      {"violations", report.violations},
      {"max_tolerance", std::isfinite(report.max_tolerance) ? Json(report.max_tolerance) : Json()},
      {"worst", to_json(*report.worst)},
      {"outside", outside},
      {"causes", report.causes},
      {"notes", report.notes}};
}

}  // namespace

int verify_command(const Options& options) {
  const BuiltIn& kernel = find_kernel(options.kernel);
  const Need need = options.need ? parse_need(*options.need) : Need();
  Inputs inputs(kernel.name, kernel.parameters, options.parameters);
  std::vector<Given> given;
  for (const std::string& text : options.results) {
    given.push_back(read_result(kernel, text, options.results.size() == 1));
  }
  Request request = make_request(options, inputs, Goal::bound, file_format(given));
  std::vector<Result> results;
  std::string origins;
  for (Given& result : given) {
    result.values = result.values.stored_as(*request.arithmetic.output);
    results.push_back(Result(result.values.as_result(), result.values.format())
                          .named(result.output)
                          .shaped(result.values.shape()));
    origins += (origins.empty() ? "" : ", ") + result.values.origin();
  }
  const auto require_match = [&](const Tolerance& tolerance) {
    try {
      detail::match(tolerance, results);
    } catch (const Error& error) {
      throw Error("--result " + origins + ": " + error.what());
    }
  };
  if (kernel.outputs.size() == 1) {
    request.check_shape = [&](const Shape& shape) {
      Tolerance outline;
      outline.outputs = {
          {std::string(kernel.outputs[0]), shape, *request.arithmetic.output, {Bound{}}, {}}};
      require_match(outline);
    };
  }
  const Tolerance tolerance = kernel.run(request, inputs).tolerance;
  require_match(tolerance);
  Report report = check(tolerance, std::span<const Result>(results), need);
  note_bare_integer(report, given);
  inputs.add_notes(report.notes);
  for (const Given& result : given) {
    if (!result.values.note().empty()) report.notes.push_back(result.values.note());
  }
  if (options.json) {
    print(to_json(report));
  } else {
    std::cout << report;
  }
  return static_cast<int>(report.verdict);
}

}  // namespace errbound::cli
