
#include <algorithm>
#include <cmath>
#include <utility>

#include <errbound/io/write_npy.hpp>

#include "analysis/explain.hpp"
#include "cli/destination.hpp"
#include "cli/sweep/plan.hpp"
#include "cli/terminal/progress.hpp"
#include "io/message.hpp"

namespace errbound::cli {
namespace {

SweepRow blank_row(const SweepPlan& plan, const Request& request, std::uint64_t size) {
  SweepRow row;
  row.size = size;
  row.output = plan.kernel->outputs.back();
  row.storage = request.formats.storage;
  row.compute = request.formats.compute;
  row.result = *request.arithmetic.output;
  row.operand = request.arithmetic.operand;
  row.profile = request.arithmetic.profile.name;
  row.rounding = request.arithmetic.profile.rounding;
  row.order = request.arithmetic.order;
  return row;
}

std::vector<double> finite_weights(const Inputs& inputs, Format format) {
  std::vector<double> weights = inputs.array("weights").rounded_to(format);
  if (!std::all_of(weights.begin(), weights.end(), [](double x) { return std::isfinite(x); })) {
    inputs.refuse("the weights must be finite");
  }
  const Shape& shape = inputs.array("weights").shape();
  if (shape.size() > 3 || std::ranges::any_of(shape, [](auto n) { return n % 2 == 0; })) {
    inputs.refuse(inputs.describe("weights") + ", but they need 1 to 3 odd extents");
  }
  return weights;
}

SweepRow row_for_range(const SweepPlan& plan, const Request& request, std::uint64_t size,
                       const Inputs& inputs) {
  detail::RangeKernel kernel{*plan.kernel->range_form, size, plan.open.front().range,
                             plan.open.back().range};
  if (kernel.form == RangeForm::stencil) {
    kernel.weights = finite_weights(inputs, request.formats.storage);
  }
  SweepRow row = blank_row(plan, request, size);
  set_figures(row, detail::deviation_in_range(request.arithmetic, request.formats, kernel));
  for (std::string& caveat : detail::caveats_for(request.arithmetic.profile)) {
    row.notes.push_back(std::move(caveat));
  }
  inputs.add_notes(row.notes);
  return row;
}

std::filesystem::path made_directory(const std::filesystem::path& path) {
  std::error_code error;
  std::filesystem::create_directories(path, error);
  if (error) throw Error(detail::printable(path.string()) + ": " + error.message());
  return path;
}

void assign_sample(Inputs& inputs, const Options& options, const SweepPlan& plan, Format storage,
                   std::uint64_t size, bool may_write) {
  for (const std::string_view count : plan.counts) {
    inputs.assign(count, read_value(std::to_string(size)));
  }
  for (const OpenInput& input : plan.open) {
    const Shape shape = shape_at(input.shape, size);
    const std::vector<double> values = draw_input(input, plan.seed, element_count(shape), storage);
    inputs.assign(input.name, array_of("drawn", shape, values));
    if (!may_write || !options.input_directory) continue;
    const std::filesystem::path directory = *options.input_directory;
    const std::filesystem::path path =
        made_directory(directory / name(storage) / std::to_string(size)) /
        (std::string(input.name) + ".npy");
    require_no_input(options, "--write-inputs", path);
    write_npy(path, values, shape, input.is_whole ? Format::f64 : storage);
  }
}

void add_rows_for_sample(std::vector<SweepRow>& rows, const SweepPlan& plan, const Request& request,
                         std::uint64_t size, const Inputs& inputs) {
  const Tolerance tolerance = plan.kernel->run(request, inputs).tolerance;
  for (const Output& output : tolerance.outputs) {
    SweepRow row = blank_row(plan, request, size);
    row.output = output.name;
    row.result = output.format;
    set_figures(row, output, tolerance.undecided_branch);
    row.notes.insert(row.notes.end(), tolerance.caveats.begin(), tolerance.caveats.end());
    inputs.add_notes(row.notes);
    rows.push_back(std::move(row));
  }
}

}  // namespace

Sweep run_sweep(const Options& options, const SweepPlan& plan) {
  Sweep sweep{std::string(plan.kernel->name),
              std::string(plan.counts.empty() ? size_symbol : plan.counts.front()),
              plan.description, plan.validity};
  std::optional<Format> written;
  std::size_t begun = 0;
  for (const Request& request : plan.requests) {
    const Format storage = request.formats.storage;
    const bool is_new = std::exchange(written, storage) != storage;
    for (const std::uint64_t size : plan.sizes) {
      const Phase phase("case " + std::to_string(++begun) + " of " +
                        std::to_string(plan.requests.size() * plan.sizes.size()));
      Inputs inputs = plan.given;
      inputs.settle_bits(storage, *request.arithmetic.output);
      if (plan.validity == Validity::range) {
        sweep.rows.push_back(row_for_range(plan, request, size, inputs));
      } else {
        assign_sample(inputs, options, plan, storage, size, is_new);
        add_rows_for_sample(sweep.rows, plan, request, size, inputs);
      }
    }
  }
  return sweep;
}

}  // namespace errbound::cli
