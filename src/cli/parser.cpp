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

#include "cli/mapping.hpp"
#include "cli/options.hpp"
#include "cli/table_commands.hpp"
#include "cli/terminal/terminal.hpp"

namespace errbound::cli {
namespace {

constexpr int bad_usage = 2;

void add_analysis_options(CLI::App& command, Options& options) {
  command.add_option("kernel", options.kernel, "A kernel that `list` shows")
      ->required()
      ->type_name("");
  command.add_option("parameters", options.parameters, "Each VALUE is a number or a file")
      ->type_name("NAME=VALUE");
  const auto add = [&command](const std::string& name, auto& text, const std::string& type,
                              const std::string& help) {
    command.add_option(name, text, help)->type_name(type);
  };
  add("--format", options.format, "FORMAT",
      "Storage of the inputs [their files' type, else the result's, else f32]");
  add("--compute", options.compute, "FORMAT",
      "Format of the operations [--format, but at least f32]");
  add("--output", options.output, "FORMAT",
      "Format of the result [--format, else the result file's type]");
  add("--operand", options.operand, "FORMAT", "Factors of products are first cut to this");
  add("--profile", options.profile, "PROFILE",
      "What the platform may do: a name or a file [portable]");
  add("--rounding", options.rounding, "MODE", "nearest, zero, up, down or any [the profile's]");
  add("--order", options.order, "ORDER",
      "Of sums: any, source, depth=H, lanes=L, grid=GxW or compensated [any]");
  add("--engine", options.engine, "ENGINE", "fast or precise [fast]");
  command.add_flag("--no-time-limit", options.no_time_limit, "Run a job that would take days");
}

CLI::App& add_certify(CLI::App& app, const std::string& help, CertifyOptions& options) {
  CLI::App& command =
      *app.add_subcommand("certify", "Prove how far a softmax regression is from the optimum");
  command.footer(help);
  command.add_option("parameters", options.parameters, "Each VALUE is a number or a file")
      ->type_name("NAME=VALUE");
  command.add_option("--accuracy", options.accuracy, "The largest Euclidean distance that will do")
      ->required()
      ->type_name("SIZE");
  command.add_option("--format", options.format, "Storage of x [the file's type, else f32]")
      ->type_name("FORMAT");
  command.add_option("--search", options.search, "The most gradients to spend on a search [10000]")
      ->type_name("COUNT");
  command.add_flag("--json", options.json, "Write one JSON object");
  return command;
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

int run(const Program& program, int argc, const char* const* argv) {
  CLI::App app("Tells rounding from a bug in a fast kernel's result.", program.name);
  app.footer("Exit codes: 0 pass, 1 fail, 2 bad usage or input, 3 suspect, 4 inconclusive.");
  app.set_version_flag("--version", "errbound " ERRBOUND_VERSION);
  app.require_subcommand(0, 1);
  Options options;
  options.program = program.name;

  CLI::App& verify = *app.add_subcommand("verify", "Bound a kernel and check its results");
  add_analysis_options(verify, options);
  verify.add_option("--result", options.results, "A result to check; repeat it for more outputs")
      ->required()
      ->allow_extra_args(false)
      ->type_name("[OUTPUT=]VALUE");
  verify.add_option("--need", options.need, "The smallest error that must not go unseen [25%]")
      ->type_name("SIZE|PERCENT%");
  verify.add_option("--versus", options.versus, "A second result: which is nearer the truth?")
      ->type_name("VALUE");
  verify
      .add_option("--after", options.earlier_states,
                  "An earlier state; repeat it to check stretch by stretch")
      ->allow_extra_args(false)
      ->excludes("--versus")
      ->type_name("STEP=VALUE");
  verify.add_flag("--proven-only", options.proven_only, "Leave out the typical band");
  verify.add_flag("--no-causes", options.no_causes, "Do not replay the kernel to find causes");
  const std::string all_replays = "Replay a large kernel too, however long that takes";
  verify.add_flag("--all-replays", options.all_replays, all_replays);

  TableCommands tables(app, options, add_analysis_options);

  CLI::App& probe = *app.add_subcommand("probe", "Write inputs on which no execution rounds");
  add_analysis_options(probe, options);
  probe.add_option("-o", options.destination, "The directory for NAME.npy")
      ->required()
      ->type_name("DIR");

  CLI::App& audit = *app.add_subcommand("audit", "Judge a tolerance that is already in use");
  add_analysis_options(audit, options);
  audit.add_option("--rtol", options.rtol, "Its relative part")->required()->type_name("R");
  audit.add_option("--atol", options.atol, "Its absolute part")->required()->type_name("A");
  audit.add_flag("--all-replays", options.all_replays, all_replays);

  CLI::App& runs = *app.add_subcommand("runs", "Show a kernel in every number type");
  add_analysis_options(runs, options);

  CertifyOptions certify_options;
  const CLI::App* certify =
      program.certify ? &add_certify(app, program.certify->help, certify_options) : nullptr;

  CLI::App& list = *app.add_subcommand("list", "Show the kernels, formats, profiles and orders");

  for (CLI::App* command : {&verify, &probe, &audit, &runs, &list}) {
    command->add_flag("--json", options.json, "Write one JSON object");
  }
  for (const char* command : {"verify", "check", "table"}) {
    app.get_subcommand(command)
        ->add_option("--report", options.report, "Also write a page with pictures")
        ->type_name("FILE.html");
  }
  for (const char* command : {"verify", "bound"}) {
    app.get_subcommand(command)->add_flag("--exact-inputs", options.exact_inputs,
                                          "The kernel read the text inputs as they are written");
  }
  verify.get_option("--after")->excludes("--report");
  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& request) {
    return app.exit(request);
  } catch (const CLI::ParseError& error) {
    throw Error(std::string(error.what()) + "; see --help");
  }
  options.reads = tables.reads();
  for (const auto* words : {&options.parameters, &options.results, &options.earlier_states}) {
    options.reads.insert(options.reads.end(), words->begin(), words->end());
  }
  options.reads.insert(options.reads.end(), {options.profile, options.versus.value_or("")});
  if (verify && !options.earlier_states.empty()) return stretches_command(options);
  if (verify) return verify_command(options);
  if (const std::optional<int> code = tables.run()) return *code;
  if (probe) return probe_command(options);
  if (audit) return audit_command(options);
  if (runs) return runs_command(options);
  if (certify != nullptr && *certify) return program.certify->command(certify_options);
  if (list) return list_command(options);
  throw Error("give a subcommand: " + subcommand_names(app) + "; see --help");
}

}  // namespace

int run_program(const Program& program, int argc, const char* const* argv) {
  const Terminal terminal;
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

}  // namespace errbound::cli
