// `table` for a function in a source file.

#include <regex>

#include <fmt/format.h>

#include "cli/source/commands.hpp"
#include "cli/source/job.hpp"
#include "cli/sweep/plan.hpp"
#include "cli/terminal/progress.hpp"

namespace errbound::cli {
namespace {

/// Puts the size in place of each extent that is n, and of n/K its quotient, rounded up.
std::string at_size(std::string text, std::uint64_t size) {
  const std::regex extent("(^|[x,:])n(?:/([1-9][0-9]{0,8}))?(?=$|[x,:])");
  for (std::smatch found; std::regex_search(text, found, extent);) {
    const std::uint64_t divisor = found[2].matched ? std::stoull(found[2]) : 1;
    text = fmt::format("{}{}{}{}", found.prefix().str(), found[1].str(),
                       (size + divisor - 1) / divisor, found.suffix().str());
  }
  return text;
}

Options at_size(Options options, std::uint64_t size) {
  for (std::string shape : std::exchange(options.shapes, {})) {
    if (shape.find('=') == std::string::npos) throw Error("--shape: name the input, as in a=4xn");
    options.parameters.push_back(shape.insert(shape.find('=') + 1, "random:"));
  }
  const std::regex has_extents("([^=]*=(?:out:|partials:|local:|random:|(?=n$|n/[0-9]+$)))(.*)");
  for (std::string& word : options.parameters) {
    if (std::smatch parts; std::regex_match(word, parts, has_extents))
      word = parts[1].str() + at_size(parts[2], size);
  }
  if (options.launch) options.launch = at_size(*options.launch, size);
  return options;
}

std::vector<Shape> shapes_in(const SourceJob& job) {
  std::vector<Shape> shapes;
  for (const GivenValue& own : job.given()) shapes.push_back(own.shape);
  return shapes;
}

std::string describe_words(const Options& options) {
  std::vector<std::string> words = options.parameters;
  for (const std::string& shape : options.shapes) words.push_back("shape " + shape);
  for (const std::string& range : options.ranges) words.push_back("range " + range);
  if (options.launch) words.push_back("launch " + *options.launch);
  if (options.seed) words.push_back("seed " + *options.seed);
  return fmt::format("{}", fmt::join(words, ", "));
}

/// Only an array of numbers grows by itself.
bool depends_on_size(const Options& options) {
  const Options one = at_size(options, 1);
  const Options two = at_size(options, 2048);
  return one.parameters != two.parameters || one.launch != two.launch ||
         shapes_in(SourceJob(one, 1)) != shapes_in(SourceJob(one, 2));
}

Sweep sweep_source(const Options& options) {
  if (!options.seed && options.ranges.empty())
    throw Error("give --range LO:HI for every input in a range, or --seed S for one data set");
  Sweep sweep{options.kernel, std::string(size_symbol), describe_words(options),
              options.seed ? Validity::sample : Validity::range};
  const std::vector<Options> arithmetics = each_arithmetic(options, std::nullopt);
  std::vector<std::uint64_t> sizes = parse_sizes(options.sizes);
  if (!depends_on_size(arithmetics.front())) sizes = {1};
  std::size_t begun = 0;
  for (const Options& arithmetic : arithmetics) {
    for (const std::uint64_t size : sizes) {
      const Phase phase(fmt::format("case {} of {}", ++begun, arithmetics.size() * sizes.size()));
      Options own = at_size(arithmetic, size);
      if (options.seed && own.input_directory) {
        own.input_directory = std::filesystem::path(*own.input_directory) /
                              own.format.value_or("") / std::to_string(size);
      }
      SourceJob job(own, size);
      job.bind(goal_of_table(options, sweep.validity));
      const std::size_t first = sweep.rows.size();
      source::as_errors(job.kernel(), [&] {
        job.rehearse();
        source::require_one_result(job.kernel());
        add_rows(sweep.rows, own, job.as_built_in(), job.request(), job.inputs(), size);
      });
      const std::vector<std::string> notes = job.notes();
      for (SweepRow& row : std::span(sweep.rows).subspan(first))
        row.notes.insert(row.notes.end(), notes.begin(), notes.end());
    }
  }
  return sweep;
}

}  // namespace

int table_source(const Options& options) {
  return write_table(options, [&] { return sweep_source(options); });
}

}  // namespace errbound::cli
