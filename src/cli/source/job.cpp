#include "cli/source/job.hpp"

#include <future>

#include <fmt/format.h>

#include "cli/terminal/progress.hpp"
#include "io/message.hpp"
#include "io/scan.hpp"

namespace errbound::cli {
namespace {

using detail::is_among;
using detail::quote;
using source::Language;
using source::Launch;

/// Up to a minute of one run.
constexpr std::uint64_t default_steps = 5'000'000'000;

source::SourceFile file_named(const std::string& text, const Options& options) {
  // A function's name may have :: in it.
  std::size_t colon = text.size();
  for (std::size_t i = 1; i + 1 < text.size(); ++i) {
    if (text[i] == ':' && text[i - 1] != ':' && text[i + 1] != ':') colon = i;
  }
  if (colon == text.size())
    throw Error(quote(text, 200) + " names no function: give FILE:FUNCTION");
  source::SourceFile file{text.substr(0, colon), Language::c, text.substr(colon + 1)};
  const std::string ending = file.path.extension();
  if (is_among(ending, {".cpp", ".cc", ".cxx", ".hpp", ".h", ".C"})) {
    file.language = Language::cpp;
  } else if (is_among(ending, {".cu", ".cuh"})) {
    file.language = Language::cuda;
  } else if (ending == ".cl") {
    file.language = Language::opencl;
  } else if (ending != ".c") {
    throw Error(quote(text, 200) + ": a source file ends in .c, .cpp, .cl or .cu");
  }
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(file.path, ignored))
    throw Error("there is no file " + quote(file.path.string(), 400));
  if (text.find_first_of("\"\n;{}") != std::string::npos)
    throw Error(quote(text, 200) + ": give FILE:FUNCTION, without quotation marks");
  for (const std::string& definition : options.definitions) file.flags.push_back("-D" + definition);
  for (const std::string& directory : options.include_directories) {
    file.flags.push_back("-I" + directory);
  }
  return file;
}

Launch parse_launch(std::string_view text) {
  const std::vector<std::string_view> parts = detail::split_at("x", text);
  Launch launch;
  bool is_valid = parts.size() == 2;
  for (std::size_t part = 0; is_valid && part < 2; ++part) {
    const std::vector<std::string_view> extents = detail::split_at(",", parts[part]);
    is_valid = extents.size() <= 3;
    for (std::size_t axis = 0; is_valid && axis < extents.size(); ++axis) {
      const std::uint32_t extent = detail::number_in<std::uint32_t>(extents[axis]).value_or(0);
      (part == 0 ? launch.groups : launch.size)[axis] = extent;
      is_valid = extent > 0;
    }
    launch.axes = std::max(launch.axes, static_cast<std::uint32_t>(extents.size()));
  }
  if (!is_valid)
    throw Error("--launch " + quote(text) + ": give GROUPSxSIZE, as in 16x64 or 4,4x16,16");
  const auto total = [](const source::Extents& all) { return 1.0 * all[0] * all[1] * all[2]; };
  if (total(launch.size) > 8192 || total(launch.groups) >= 0x1p32) {
    throw Error("--launch " + quote(text) +
                ": give at most 8192 work-items in a group, and fewer than 2^32 groups");
  }
  return launch;
}

std::uint64_t parse_count(std::string_view option, const std::string& text, double least) {
  const double count = detail::number_in<double>(text).value_or(0);
  if (!(count >= least && count < 0x1p63 && count == std::trunc(count))) {
    throw Error(fmt::format("{} {}: give a whole number, at least {}", option, quote(text), least));
  }
  return static_cast<std::uint64_t>(count);
}

void require_suitable(const Options& options, const Launch& launch,
                      const std::vector<source::Program>& programs) {
  const source::Program& program = programs.front();
  if (program.is_kernel != options.launch.has_value()) {
    throw Error(program.name + (program.is_kernel
                                    ? " is a kernel: give --launch GROUPSxSIZE, as in 16x64"
                                    : " is no kernel, so it takes no --launch"));
  }
  if (program.required_size.value_or(launch.size) != launch.size) {
    throw Error(fmt::format("--launch: {} requires groups of {}", program.name,
                            fmt::join(*program.required_size, ",")));
  }
  if (program.language == Language::cuda &&
      (Launch::total(launch.size) > 1024 || launch.size[2] > 64 ||
       std::max(launch.groups[1], launch.groups[2]) > 65535)) {
    throw Error(
        "--launch: CUDA allows 1024 threads in a block, 64 of them along z, and 65535 blocks along "
        "y and z");
  }
  if (programs.size() > 1 && programs.back().is_kernel)
    throw Error("--reference: give a plain function, not a kernel");
  if (options.sample && !program.is_kernel) throw Error("--sample is for a kernel, with --launch");
  if (options.approximation && !options.reference)
    throw Error("--approximation is for a kernel with a --reference");
  if (program.is_kernel && (options.compute || options.output)) {
    throw Error("a kernel's formats are those of its code, so it takes no --compute or --output");
  }
  if (options.order && !is_among(*options.order, {"any", "source"})) {
    throw Error(
        "--order: the order of a source file is any, or source for the one that is written");
  }
}

}  // namespace

SourceJob::SourceJob(const Options& options, std::optional<std::uint64_t> size)
    : options_(options), files_{file_named(options.kernel, options)} {
  const Phase phase("compiling");
  if (options.launch) launch_ = parse_launch(*options.launch);
  files_.front().for_device = options.launch.has_value();
  if (options.reference) files_.push_back(file_named(*options.reference, options));
  std::vector<std::future<source::Program>> compiled;
  for (const source::SourceFile& file : files_) {
    compiled.push_back(std::async(std::launch::async, source::toolchain().compile, file));
  }
  for (auto& own : compiled) programs_.push_back(own.get());
  require_suitable(options, launch_, programs_);
  given_ = read_arguments(options, programs_, size);
}

std::vector<std::string_view> SourceJob::parameter_names() const {
  std::vector<std::string_view> names;
  for (const source::Parameter& own : programs_.front().parameters) names.emplace_back(own.name);
  return names;
}

void SourceJob::settle_formats(Goal goal, std::optional<Format> result_format) {
  // Text has no format of its own. It takes the result's, unless that is narrow.
  if (options_.format) {
    storage_ = parse_format(*options_.format);
  } else if (result_format && !programs_.front().is_kernel &&
             std::ranges::none_of(given_,
                                  [](const GivenValue& own) { return own.array && own.format; })) {
    storage_ = holds(*result_format, Format::f32) ? *result_format : Format::f32;
  }
  std::optional<Format> of_arrays;
  std::optional<Format> of_others;
  for (const GivenValue& own : given_) {
    if (!own.narrowest || own.role > source::Argument::Role::partials) continue;
    const Format format = source::narrower(
        source::narrower(*own.narrowest, own.format.value_or(Format::f64)), storage_);
    const bool is_array = own.role == source::Argument::Role::data && !own.shape.empty();
    std::optional<Format>& widest = is_array ? of_arrays : of_others;
    if (!widest || !holds(*widest, format)) widest = format;
  }
  Options own = options_;
  const Language language = file().language;
  if (!own.profile && own.launch) own.profile = language == Language::cuda ? "cuda" : "opencl";
  request_ =
      make_request(own, of_arrays.value_or(of_others.value_or(storage_)), goal, result_format);
}

void SourceJob::bind(Goal goal, std::optional<Format> result_format) {
  settle_formats(goal, result_format);
  draw_arguments(given_, options_, storage_, goal == Goal::worst_case);
  for (const GivenValue& own : given_) {
    if (own.box) boxes_.push_back(&*own.box);
  }
  request_.boxes = boxes_;
  built_in_.name = options_.kernel;
  for (const GivenValue& own : given_) {
    if (own.array) {
      const bool may_lack_digits = own.narrowest && !own.is_list;
      built_in_.parameters.push_back(
          {own.names.front(), may_lack_digits ? Parameter::Kind::side : Parameter::Kind::other,
           ""});
    }
  }
  inputs_.emplace(built_in_.name, built_in_.parameters, std::vector<std::string>());
  for (const GivenValue& own : given_) {
    if (own.array) inputs_->assign(own.names.front(), *own.array);
  }
  const std::uint64_t steps = options_.no_time_limit ? ~std::uint64_t{0}
                              : options_.most_steps
                                  ? parse_count("--max-steps", *options_.most_steps, 1)
                                  : default_steps;
  for (const source::Program& program : programs_) {
    source::Kernel& own =
        kernels_.emplace_back(program, program.is_kernel ? launch_ : Launch(),
                              arguments_for(program, given_, *inputs_, storage_), steps);
    if (!program.is_kernel) {
      own.narrow_to(request_.formats.compute,
                    kernels_.size() == 1 ? *request_.arithmetic.output : Format::f64);
    }
  }
  if (options_.sample) kernels_.front().sample(parse_count("--sample", *options_.sample, 2));
  built_in_.run = [this](const Request& request, const Inputs& inputs) {
    if (&inputs == &*inputs_) return kernel().run(request);
    source::Kernel other = kernel();
    other.replace(arguments_for(other.program(), given_, inputs, storage_));
    return other.run(request);
  };
}

void SourceJob::rehearse() {
  const Phase phase("running it in floats");
  kernels_.front().rehearse();
  if (kernel().outputs().empty()) {
    throw Error(programs_.front().name +
                (kernel().is_sampled()
                     ? " writes no buffer in the groups of the sample"
                     : " has no output: it returns no number, and writes no buffer"));
  }
  const bool keeps_order = programs_.front().is_kernel && !kernel().may_reorder() &&
                           !request_.arithmetic.profile.rewrites_formulas;
  if (!options_.order && keeps_order) request_.arithmetic.order = Order::source();
}

std::vector<std::string> SourceJob::notes() const {
  std::vector<std::string> all;
  for (const source::Kernel& kernel : kernels_) {
    const source::Program& program = kernel.program();
    for (const std::string& note : program.notes) {
      if (std::ranges::count(all, note) == 0) all.push_back(note);
    }
    std::vector<std::string_view> unset;
    for (const source::Parameter& own : program.parameters) {
      if (std::ranges::count(kernel.arguments(), &own, &source::Argument::parameter) == 0)
        unset.emplace_back(own.name);
    }
    if (unset.empty()) continue;
    all.push_back(
        fmt::format("{} starts with the initial values of these globals; if the program sets one, "
                    "give it as NAME=VALUE: {}",
                    program.name, fmt::join(unset, ", ")));
  }
  return all;
}

}  // namespace errbound::cli
