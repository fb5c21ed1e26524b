#include <algorithm>
#include <array>
#include <set>

#include <fmt/core.h>

#include <errbound/io/saved_tolerance.hpp>
#include <errbound/verify/check.hpp>

#include "arithmetic/by_name.hpp"
#include "cli/kernels/catalog.hpp"
#include "cli/report.hpp"
#include "cli/request.hpp"
#include "cli/results.hpp"
#include "cli/stored_numbers.hpp"
#include "io/mapping.hpp"
#include "io/message.hpp"
#include "io/saved/layout.hpp"

namespace errbound::cli {
namespace {

/// Against a table for other inputs, a right result would fail.
void require_same_array(const Provenance& provenance, std::string_view name, const Array& given) {
  const InputDigest& saved =
      detail::by_name(provenance.inputs, std::mem_fn(&InputDigest::name), name, "input");
  const Array array = given.stored_as(saved.format);
  const std::string place =
      fmt::format("--input {}: the table is for another {}", array.origin(), saved.name);
  // Kernels work along the last axis, so a column is no row.
  const auto last = [](const Shape& shape) { return shape.empty() ? 1 : shape.back(); };
  if (detail::squeezed(array.shape()) != detail::squeezed(saved.shape) ||
      last(array.shape()) != last(saved.shape)) {
    throw Error(fmt::format("{}, of {}; this has {}", place, detail::describe(saved.shape),
                            detail::describe(array.shape())));
  }
  if (detail::input_checksum(StoredNumbers::listed(array, saved.format).values()) != saved.crc32) {
    throw Error(place + ", with other values; run `errbound bound` again");
  }
}

/// Reads it as the kernel does, if that is known. Returns the names of the inputs that it confirms.
std::vector<std::string> require_same_input(const Provenance& provenance,
                                            const std::string& assignment) {
  const std::string name = assignment.substr(0, assignment.find('='));
  if (name == assignment)
    throw Error("--input " + detail::quote(assignment) + " is not of the form NAME=VALUE");
  if (provenance.inputs.empty()) throw Error("--input: the table has no digest of its inputs");
  const Parameter plain{name, Parameter::Kind::other, "", {}, true};
  std::span<const Parameter> parameters(&plain, 1);
  for (const BuiltIn& kernel : catalog()) {
    if (kernel.name == provenance.kernel &&
        std::ranges::count(kernel.parameters, name, &Parameter::name) > 0)
      parameters = kernel.parameters;
  }
  const Inputs given("--input", parameters, {assignment});
  std::vector<std::string> names;
  for (const Parameter& parameter : parameters) {
    if (given.has(parameter.name))
      require_same_array(provenance, names.emplace_back(parameter.name),
                         given.array(parameter.name));
  }
  return names;
}

}  // namespace

int check_command(const Options& options) {
  const Need need = parse_need("--need", options.need);
  const SavedTolerance table = load_table(options.table);
  const Tolerance& tolerance = table.tolerance;
  std::set<std::string> confirmed;
  for (const std::string& input : options.inputs) {
    for (const std::string& name : require_same_input(table.provenance, input))
      confirmed.insert(name);
  }

  std::vector<std::string_view> outputs;
  for (const Output& output : tolerance.outputs) outputs.emplace_back(output.name);
  GivenResults given("result", options.results, outputs);
  given.fit_to(tolerance);
  const std::vector<Result> results = given.results();

  std::optional<Comparison> comparison;
  if (options.versus) {
    if (results.size() > 1) throw Error("--versus compares two results: give only one other");
    const std::array<std::string_view, 1> output{results.front().name()};
    GivenResults rival("--versus", {*options.versus}, output);
    rival.fit_to(tolerance);
    comparison = compare(tolerance, results.front(), rival.results().front(), need);
  }
  Report report = check(tolerance, std::span<const Result>(results), need);
  const std::vector<std::string>& input_notes = table.provenance.notes;
  report.notes.insert(report.notes.end(), input_notes.begin(), input_notes.end());
  given.add_notes(report);
  const bool confirms_all =
      !confirmed.empty() && confirmed.size() == table.provenance.inputs.size();
  if (detail::needs_a_cause(report) && !confirms_all) {
    report.notes.push_back(detail::scope_of(table.provenance));
    if (!table.provenance.inputs.empty())
      report.notes.back() += "; --input NAME=VALUE compares yours";
  }
  detail::require_mapped_files_unchanged();
  return show(options, tolerance, results, report, comparison);
}

}  // namespace errbound::cli
