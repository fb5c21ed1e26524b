
#include <algorithm>
#include <utility>

#include <errbound/io/write_npy.hpp>

#include "cli/destination.hpp"
#include "cli/sweep/plan.hpp"
#include "cli/terminal/progress.hpp"
#include "io/message.hpp"
#include "io/saved/c_text.hpp"

namespace errbound::cli {
namespace {

SweepRow blank_row(const Request& request, std::uint64_t size, const std::string& output,
                   Format result) {
  SweepRow row;
  row.size = size;
  row.output = output;
  row.storage = request.formats.storage;
  row.compute = request.formats.compute;
  row.result = result;
  row.operand = request.arithmetic.operand;
  row.profile = request.arithmetic.profile.name;
  row.rounding = request.arithmetic.profile.rounding;
  row.order = request.arithmetic.order;
  return row;
}

std::filesystem::path made_directory(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw Error(detail::printable(path.string()) + ": " + error.message());
  return path;
}

void write_input(const Options& options, const std::filesystem::path& folder, std::uint64_t size,
                 const WitnessInput& input) {
  const std::filesystem::path path =
      made_directory(*options.input_directory / folder / std::to_string(size)) /
      (input.name + ".npy");
  require_no_input(options, "--write-inputs", path);
  write_npy(path, input.values, input.shape, input.format);
}

void assign_sample(Inputs& inputs, const Options& options, const SweepPlan& plan, Format storage,
                   std::uint64_t size, bool may_write) {
  for (const OpenInput& input : plan.open) {
    const Shape shape = shape_at(input.shape, size);
    const std::vector<double> values = draw_input(input, plan.seed, element_count(shape), storage);
    inputs.assign(input.name, array_of("drawn", shape, values));
    if (!may_write || !options.input_directory) continue;
    write_input(options, name(storage), size,
                {std::string(input.name), shape, input.is_whole ? Format::f64 : storage, values});
  }
}

/// Each row has its own witness, so the folder names all that tells the rows apart.
std::filesystem::path witness_folder(const SweepRow& row, bool has_several_outputs) {
  const std::filesystem::path folder = std::filesystem::path(name(row.storage)) /
                                       detail::c_prefix({}, row.profile) / to_string(row.order);
  return has_several_outputs ? folder / row.output : folder;
}

}  // namespace

void add_rows(std::vector<SweepRow>& rows, const Options& options, const BuiltIn& kernel,
              Request request, const Inputs& inputs, std::uint64_t size) {
  if (!options.input_directory) request.search.runs = 0;
  const Outcome outcome = kernel.run(request, inputs);
  for (const WorstOutput& output : outcome.worst.outputs) {
    SweepRow& row = rows.emplace_back(blank_row(request, size, output.name, output.format));
    set_figures(row, output);
    inputs.add_notes(row.notes);
    if (options.input_directory && output.witness.empty())
      row.notes.emplace_back("no inputs were written, since no run was tried at this size");
    for (const WitnessInput& input : output.witness)
      write_input(options, witness_folder(row, outcome.worst.outputs.size() > 1), size, input);
  }
  const Tolerance& tolerance = outcome.tolerance;
  for (const Output& output : tolerance.outputs) {
    SweepRow& row = rows.emplace_back(blank_row(request, size, output.name, output.format));
    set_figures(row, output, tolerance.undecided_branch);
    row.notes.insert(row.notes.end(), tolerance.caveats.begin(), tolerance.caveats.end());
    inputs.add_notes(row.notes);
  }
}

Sweep run_sweep(const Options& options, const SweepPlan& plan) {
  Sweep sweep{std::string(plan.kernel->name),
              std::string(plan.counts.empty() ? size_symbol : plan.counts.front()),
              plan.description, plan.validity};
  std::optional<Format> written;
  std::size_t begun = 0;
  for (Request request : plan.requests) {
    const Format storage = request.formats.storage;
    const bool is_new = std::exchange(written, storage) != storage;
    for (const std::uint64_t size : plan.sizes) {
      const Phase phase("case " + std::to_string(++begun) + " of " +
                        std::to_string(plan.requests.size() * plan.sizes.size()));
      Inputs inputs = plan.given;
      inputs.settle_bits(storage, *request.arithmetic.output);
      for (const std::string_view count : plan.counts)
        inputs.assign(count, read_value(std::to_string(size)));
      std::vector<const detail::Box*> boxes;
      if (plan.validity == Validity::sample) {
        assign_sample(inputs, options, plan, storage, size, is_new);
      } else {
        for (const OpenInput& input : plan.open)
          boxes.push_back(
              &inputs.assign_range(input.name, shape_at(input.shape, size), input.range));
      }
      request.boxes = boxes;
      add_rows(sweep.rows, options, *plan.kernel, request, inputs, size);
    }
  }
  return sweep;
}

}  // namespace errbound::cli
