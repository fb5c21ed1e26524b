#include "cli/source/rounding.hpp"

#include <deque>

#include <errbound/analysis/verify.hpp>
#include <errbound/io/html_report.hpp>

#include "cli/judge.hpp"
#include "cli/terminal/progress.hpp"
#include "io/mapping.hpp"

namespace errbound::cli {
namespace {

using source::Argument;
using source::DeviceArgument;
using source::Kernel;
using source::Selection;

/// The results, and what they refer to.
struct Results {
  std::vector<Result> all;
  std::deque<std::vector<double>> numbers;
  std::deque<std::vector<Printed>> texts;
};

/// Returns the device's name.
std::string run_on_device(const Options& options, const SourceJob& job, Results& results) {
  const Phase phase("running it on the device");
  const Kernel& kernel = job.kernel();
  const source::Program& program = kernel.program();
  std::vector<Argument> arguments = kernel.arguments();
  source::DeviceJob work{*options.device, job.file(), kernel.launch(), {}};
  if (job.request().arithmetic.profile.rewrites_formulas)
    work.file.flags.emplace_back("-cl-fast-relaxed-math");
  std::deque<std::vector<std::byte>> values;
  for (const std::size_t holder : program.arguments) {
    std::vector<std::byte>& bytes = values.emplace_back(program.globals[holder].size);
    DeviceArgument& passed =
        work.arguments.emplace_back(DeviceArgument{DeviceArgument::Kind::value, bytes});
    for (Argument& own : arguments) {
      const source::Address offset = own.parameter->address - source::address_of_global(holder);
      if (offset >= bytes.size()) continue;
      if (own.is_in_place()) {
        std::ranges::copy(own.bytes, &bytes[offset]);
      } else if (own.role == Argument::Role::local) {
        bytes.resize(own.size_in_bytes());
        passed = {DeviceArgument::Kind::local, bytes};
      } else if (own.role == Argument::Role::null) {
        passed.kind = DeviceArgument::Kind::null;
      } else {
        const auto shares = [&own](const Argument& other) { return own.shares_buffer_with(other); };
        passed = {DeviceArgument::Kind::buffer, std::ranges::find_if(arguments, shares)->bytes};
      }
    }
  }
  std::string device = source::toolchain().run_on_device(work);
  for (const Selection& output : kernel.outputs()) {
    const Argument& own = arguments[output.argument];
    results.all.push_back(
        Result(std::span<const double>(results.numbers.emplace_back(own.values())), own.format())
            .named(own.name()));
    if (options.result_directory) {
      save_array(options, "--write-results", *options.result_directory, own.name(),
                 results.numbers.back(), own.shape, own.format().value_or(Format::f64));
    }
  }
  return device;
}

/// The outputs of the whole launch, without bounds.
Tolerance outline_of(const Kernel& kernel, const Tolerance& tolerance) {
  Tolerance outline;
  for (std::size_t k = 0; k < tolerance.outputs.size(); ++k) {
    const Output& own = tolerance.outputs[k];
    outline.outputs.push_back({own.name,
                               kernel.arguments()[kernel.outputs()[k].argument].shape,
                               own.format,
                               {Bound{}},
                               {}});
  }
  return outline;
}

/// Leaves of each result what the groups of the sample write.
void cut_to_sample(Results& results, const Kernel& kernel, const Tolerance& outline) {
  const std::vector<const Output*> outputs = detail::match(outline, results.all);
  for (std::size_t k = 0; k < outputs.size(); ++k) {
    const std::vector<std::size_t>& elements =
        *kernel.outputs()[outputs[k] - outline.outputs.data()].elements;
    const auto part_of = [&]<class V>(std::span<const V> whole) -> Result::Values {
      const auto kept = [&](auto& store) {
        auto& part = store.emplace_back();
        for (const std::size_t i : elements) part.push_back(whole[i]);
        return std::span(std::as_const(part));
      };
      if constexpr (std::same_as<V, Printed>) {
        return kept(results.texts);
      } else {
        return kept(results.numbers);
      }
    };
    Result& result = results.all[k];
    result = Result(std::visit(part_of, result.values()), result.format()).named(outputs[k]->name);
  }
}

/// Gives the element its place in the whole output. Returns the line that writes it.
source::Location locate(Element& element, const Kernel& kernel) {
  const Selection& output = *std::ranges::find(
      kernel.outputs(), element.output,
      [&](const Selection& own) { return kernel.arguments()[own.argument].name(); });
  element.index = output[element.index];
  element.shape = kernel.arguments()[output.argument].shape;
  return kernel.writer(output.argument, element.index);
}

}  // namespace

void check_rounding(const Options& options, const SourceJob& job, GivenResults& given,
                    SourceReport& report) {
  const Kernel& kernel = job.kernel();
  const BuiltIn& built_in = job.as_built_in();
  Results results;
  source::Finding finding;
  if (options.device) finding.details.emplace_back("device", run_on_device(options, job, results));
  Tolerance tolerance = built_in.run(job.request(), job.inputs()).tolerance;
  const Tolerance outline = outline_of(kernel, tolerance);
  if (!options.device) {
    given.fit_to(outline);
    results.all = given.results();
  }
  if (kernel.is_sampled()) cut_to_sample(results, kernel, outline);

  Report own = judge(tolerance, results.all, parse_need("--need", options.need), built_in,
                     job.request(), job.inputs());
  if (kernel.is_sampled()) {
    own.causes.clear();  // They would name places in the sample.
  } else if (!options.no_causes) {
    detail::add_causes(own, subject_of(built_in, job.request(), job.inputs()), tolerance,
                       results.all);
  }
  const std::vector<const Output*> checked = detail::match(tolerance, results.all);
  for (const Output& output : tolerance.outputs) {
    if (std::ranges::count(checked, &output) == 0)
      own.notes.push_back("no result was given for " + output.name);
  }
  job.inputs().add_notes(own.notes);
  given.add_notes(own);
  detail::require_mapped_files_unchanged();
  if (options.report) report.page = to_html(tolerance, results.all, own, {options.kernel});

  for (Element& element : own.outside) locate(element, kernel);
  const source::Location of_band = own.typical ? locate(own.typical->worst, kernel) : 0;
  const source::Location of_bound = locate(*own.worst, kernel);
  if (own.verdict != Verdict::pass) {
    const bool is_band = own.verdict == Verdict::suspect && own.violations == 0 && own.typical;
    const Element& worst = is_band ? own.typical->worst : *own.worst;
    const source::Location line = is_band ? of_band : of_bound;
    const source::Program& program = kernel.program();
    finding.place = program.place(line);
    finding.details.emplace_back(
        "worst",
        detail::element_text(worst.output, worst.shape, worst.index) +
            (line != 0 ? " is written at " + program.describe(line) : " is never written"));
  }
  finding.verdict = own.verdict;
  finding.basis = own.basis;
  finding.summary = detail::headline(own);
  report.rounding = std::move(finding);
  report.result = std::move(own);
}

}  // namespace errbound::cli
