#include "cli/parser.hpp"

#include <sys/resource.h>

#include <exception>
#include <iostream>
#include <new>
#include <string>
#include <vector>

#include <CLI/CLI.hpp>

#include <errbound/analysis/memory.hpp>
#include <errbound/error.hpp>
#include <errbound/verify/text.hpp>

#include "cli/help/help.hpp"
#include "cli/options.hpp"
#include "cli/terminal/terminal.hpp"
#include "io/mapping.hpp"

namespace errbound::cli {
namespace {

constexpr int bad_usage = 2;

using Action = int (*)(const Options&);
using Commands = std::vector<CLI::App*>;

void add_option(const Commands& commands, const std::string& name, auto& value, const char* type,
                const char* help, bool is_required = false) {
  for (CLI::App* command : commands) {
    CLI::Option* option =
        command->add_option(name, value, help)->type_name(type)->required(is_required);
    if (option->nonpositional()) option->allow_extra_args(false);
  }
}

void add_flag(const Commands& commands, const char* name, bool& value, const char* help) {
  for (CLI::App* command : commands) command->add_flag(name, value, help);
}

constexpr const char* source_group = "Options for a FILE:FUNCTION";

void add_source_options(CLI::App* verify, CLI::App* table, const Commands& drawing,
                        Options& options) {
  Commands all = drawing;
  all.push_back(table);
  for (CLI::App* command : all) {
    command->get_option("kernel")->description("A kernel that `list` shows, or FILE:FUNCTION");
    command->option_defaults()->group(source_group);
    command->footer(
        command->get_footer() + (command == table ? "\n" : "") +
        "For a FILE:FUNCTION, a VALUE may also be random:SHAPE, out:SHAPE, partials:SHAPE,\n"
        "local:COUNT or null. A,B=VALUE gives one value two names.");
  }
  add_option(all, "--launch", options.launch, "GROUPSxSIZE", "Of a kernel: 16x64 or 4,4x16,16");
  add_option({verify}, "--reference", options.reference, "FILE:FUNCTION",
             "A plain function that computes the same");
  add_option({verify}, "--approximation", options.approximation, "SIZE|PERCENT%",
             "How far the kernel is meant to differ from it");
  verify->add_flag("--device{0}", options.device,
                   "Run an OpenCL kernel, and check its result; --device=NAME chooses one");
  add_option({verify}, "--write-results", options.result_directory, "DIR",
             "Save what the device gives as DIR/NAME.npy");
  verify->get_option("--write-results")->needs("--device");
  add_option({verify}, "--sample", options.sample, "N", "Check only N groups");
  add_option(all, "-D", options.definitions, "NAME[=VALUE]", "Define a macro");
  add_option(all, "-I", options.include_directories, "DIR", "Look for headers there");
  add_option(drawing, "--range", options.ranges, "[NAME=]LO:HI", "Of random values [-1:1]");
  add_option(drawing, "--seed", options.seed, "S", "Of random values [1]");
  add_option(drawing, "--write-inputs", options.input_directory, "DIR",
             "Save them as DIR/NAME.npy");
  add_option(all, "--max-steps", options.most_steps, "N", "Of one run of the code [5e9]");
  for (CLI::App* command : all) command->get_option("--max-steps")->excludes("--no-time-limit");
}

constexpr const char* reads_no_sources =
    "this errbound was built without clang and LLVM, and reads no source files; "
    "for FILE:FUNCTION, use the Debian package or scripts/build";

/// Only errbound itself takes source files, and only it has `certify`.
bool names_source(const Program& program, const Options& options) {
  return options.kernel.find_first_of(":.") != std::string::npos && program.certify != nullptr;
}

/// A source file takes another way through its subcommand.
Action action_for(const Program& program, CLI::App& command, const Options& options, Action usual) {
  if (names_source(program, options)) {
    const auto found = program.for_sources.find(command.get_name());
    if (found != program.for_sources.end()) return found->second;
    throw Error(program.for_sources.empty()
                    ? reads_no_sources
                    : command.get_name() +
                          " takes no source file; verify, bound, table and runs do");
  }
  for (const CLI::Option* option : command.get_options()) {
    if (option->get_group() == source_group && option->count() > 0) {
      throw Error(option->get_name() + " is for a kernel that is given as FILE:FUNCTION");
    }
  }
  if (usual == verify_command && options.results.empty())
    throw Error("--result is required; see --help");
  return usual;
}

/// The subcommand that is chosen sets `action`.
void add_commands(CLI::App& app, const Program& program, Options& options, Action& action) {
  const auto command = [&](const char* name, Action own, const char* help) {
    return app.add_subcommand(name, help)->callback([&action, own] { action = own; });
  };
  auto* verify = command("verify", verify_command, "Bound a kernel and check its results");
  auto* bound = command("bound", bound_command, "Save the tolerance of every element");
  auto* check = command("check", check_command, "Check results against a saved tolerance");
  auto* table =
      command("table", table_command, "Tolerances over sizes, formats, profiles and orders");
  auto* probe = command("probe", probe_command, "Write inputs on which no execution rounds");
  auto* audit = command("audit", audit_command, "Judge a tolerance that is already in use");
  auto* runs = command("runs", runs_command, "Show a kernel in every number type");
  auto* certify =
      command("certify", program.certify, "Prove how far a softmax regression is from the optimum");
  auto* list = command("list", list_command, "Show the kernels, formats, profiles and orders");
  table->footer(
      "--format, --profile and --order take lists, such as f32,bf16. The value n, as in steps=n,\n"
      "stands for the size. Without --seed, the bounds hold for every input in the range.");
  certify->footer(program.certify_help);

  constexpr bool required = true;
  const char* const values = "Each VALUE is a number or a file";
  const Commands analyses{verify, bound, table, probe, audit, runs};
  add_option(analyses, "kernel", options.kernel, "", "A kernel that `list` shows", required);
  add_option(analyses, "parameters", options.parameters, "NAME=VALUE", values);
  add_option(analyses, "--format", options.format, "FORMAT",
             "Storage of the inputs [their files' type, else the result's, else f32]");
  add_option(analyses, "--compute", options.compute, "FORMAT",
             "Format of the operations [--format, but at least f32]");
  add_option(analyses, "--output", options.output, "FORMAT",
             "Format of the result [--format, else the result file's type]");
  add_option(
      analyses, "--operand", options.operand, "FORMAT",
      "Factors of products are first cut to this; for gemm also q8_0, mxfp8, mxfp4 or nvfp4");
  add_option({verify, bound, table, audit, runs}, "--partials", options.partials, "FORMAT[:N]",
             "Partial sums are stored in this, at most N times on a term's way");
  add_option(analyses, "--profile", options.profile, "PROFILE",
             "What the platform may do: a name or a file [portable]");
  add_option(analyses, "--rounding", options.rounding, "MODE",
             "nearest, zero, up, down or any [the profile's]");
  add_option(analyses, "--order", options.order, "ORDER",
             "Of sums: any, source, depth=H, lanes=L, grid=GxW or compensated [any]");
  add_option(analyses, "--engine", options.engine, "ENGINE", "fast or precise [fast]");
  add_flag(analyses, "--no-time-limit", options.no_time_limit, "Run a job that would take days");

  add_option({check}, "table", options.table, "", "A file from `errbound bound`", required);
  add_option({check}, "results", options.results, "[OUTPUT=]VALUE", values, required);
  add_option({check}, "--input", options.inputs, "NAME=VALUE",
             "Refuse a table that is for another input");
  add_option({verify}, "--result", options.results, "[OUTPUT=]VALUE",
             "A result to check; repeat it for more outputs");
  add_option({verify, check}, "--need", options.need, "SIZE|PERCENT%",
             "The smallest error that must not go unseen [25%]");
  add_option({verify, check}, "--versus", options.versus, "VALUE",
             "A second result: which is nearer the truth?");
  add_option({verify}, "--after", options.earlier_states, "STEP=VALUE",
             "An earlier state; repeat it to check stretch by stretch");

  add_option({bound}, "-o", options.destination, "TABLE",
             "A safetensors file, or a C++ header: FILE.hpp", required);
  add_option({bound}, "--name", options.name, "NAME",
             "A header defines NAME_tolerance() [the file's name]");
  add_option({bound}, "--need", options.need, "SIZE|PERCENT%",
             "The need of later checks, for advice on the order");

  add_option({table}, "--sizes", options.sizes, "LIST",
             "Such as 1000,2^20 or 2^10..2^20 [16,256,4096]");
  add_option({table}, "--range", options.ranges, "[NAME=]LO:HI",
             "Of the inputs that have no value");
  add_option({table}, "--seed", options.seed, "S",
             "Bound one data set, drawn from the range [-1:1]");
  add_option({table}, "--shape", options.shapes, "NAME=SHAPE",
             "Of an input that has no value, such as a=4xn");
  add_option({table}, "--write-inputs", options.input_directory, "DIR",
             "Save what is drawn, or the hardest inputs found in the range");
  add_option({table}, "-o", options.destination, "FILE",
             "Ends in .md, .csv, .json or .h [standard output]");
  add_option({table}, "--as", options.form, "FORM",
             "markdown, csv, json or c [by the file's name]");
  add_option({table}, "--name", options.name, "NAME",
             "Starts each name in a C header [the file's name]");

  add_option({probe}, "-o", options.destination, "DIR", "The directory for NAME.npy", required);
  add_option({audit}, "--rtol", options.rtol, "R", "Its relative part", required);
  add_option({audit}, "--atol", options.atol, "A", "Its absolute part", required);

  add_option({certify}, "parameters", options.parameters, "NAME=VALUE", values);
  add_option({certify}, "--accuracy", options.accuracy, "SIZE",
             "The largest Euclidean distance that will do", required);
  add_option({certify}, "--format", options.format, "FORMAT",
             "Storage of x [the file's type, else f32]");
  add_option({certify}, "--search", options.search, "COUNT",
             "The most gradients to spend on a search [10000]");

  add_flag({verify, bound, table}, "--proven-only", options.proven_only,
           "Leave out the typical band");
  add_flag({verify}, "--no-causes", options.no_causes, "Do not replay the kernel to find causes");
  add_flag({verify, audit}, "--all-replays", options.all_replays,
           "Replay a large kernel too, however long that takes");
  add_flag({verify, bound, check, table, probe, audit, runs, certify, list}, "--json", options.json,
           "Write one JSON object");
  add_option({verify, check, table}, "--report", options.report, "FILE.html",
             "Also write a page with pictures");
  add_flag({verify, bound}, "--exact-inputs", options.exact_inputs,
           "The kernel read the text inputs as they are written");
  verify->get_option("--after")->excludes("--versus", "--report");
  if (!program.for_sources.empty())
    add_source_options(verify, table, {verify, bound, runs}, options);
  if (program.certify == nullptr) app.remove_subcommand(certify);
}

/// "verify, runs or list".
std::string subcommand_names(CLI::App& app) {
  const std::vector<CLI::App*> commands = app.get_subcommands({});
  std::string names;
  for (const CLI::App* command : commands) {
    if (!names.empty()) names += command == commands.back() ? " or " : ", ";
    names += command->get_name();
  }
  return names;
}

std::string size_text(double bytes) {
  const bool in_gigabytes = bytes >= 1e9;
  return detail::number_text(bytes / (in_gigabytes ? 1e9 : 1e6), in_gigabytes ? 4 : 3) +
         (in_gigabytes ? " GB" : " MB");
}

std::string memory_needed(const std::bad_alloc& error) {
  rusage usage{};
  getrusage(RUSAGE_SELF, &usage);
  const std::string held = size_text(1024 * static_cast<double>(usage.ru_maxrss));
  const auto* refused = dynamic_cast<const detail::OutOfMemory*>(&error);
  if (refused == nullptr) return "the job needs more than the " + held + " that it got";
  return "the job needs at least " + size_text(static_cast<double>(refused->bytes)) +
         " at once, beside up to " + held + " that it had";
}

/// As --help does, the flag prints a text and ends the program.
void add_text_flag(CLI::App& app, const char* name, std::string (*text)(const CLI::App&),
                   const char* help) {
  const auto print_and_end = [&app, text] {
    std::cout << text(app);
    throw CLI::Success();
  };
  app.add_flag_callback(name, print_and_end, help);
}

int run(const Program& program, int argc, const char* const* argv) {
  CLI::App app("Tells rounding from a bug in a fast kernel's result.", program.name);
  app.footer("Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 suspect, 4 inconclusive.");
  app.set_version_flag("--version", "errbound " ERRBOUND_VERSION);
  add_text_flag(app, "--completion", completion_script, "Print a completion script for bash");
  add_text_flag(app, "--manual", manual_page, "Print the manual page, for `man -l -`");
  app.require_subcommand(0, 1);
  Options options;
  options.program = program.name;
  Action action = nullptr;
  add_commands(app, program, options, action);
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    if (names_source(program, options) && program.for_sources.empty())
      throw Error(reads_no_sources);
    throw Error(std::string(error.what()) + "; see --help");
  }
  if (action == nullptr)
    throw Error("give a subcommand: " + subcommand_names(app) + "; see --help");
  return action_for(program, *app.get_subcommands().front(), options, action)(options);
}

int run_and_report(const Program& program, int argc, const char* const* argv) {
  try {
    detail::map_large_files(program.name, bad_usage);
    program.set_up();
    const int code = run(program, argc, argv);
    if (std::cout.flush()) return code;
    std::cerr << program.name << ": cannot write to standard output\n";
  } catch (const std::bad_alloc& error) {
    std::cerr << program.name << ": out of memory: " << memory_needed(error) << '\n';
  } catch (const std::exception& error) {
    std::cerr << program.name << ": " << error.what() << '\n';
  }
  return bad_usage;
}

}  // namespace

int run_program(const Program& program, int argc, const char* const* argv) {
  return in_terminal([&] { return run_and_report(program, argc, argv); });
}

}  // namespace errbound::cli
