#pragma once

// The options of `bound`, `check` and `table`. Only the file that parses the command line includes
// this, since CLI11 is slow to compile.

#include <functional>
#include <optional>

#include <CLI/CLI.hpp>

#include "cli/saved.hpp"

namespace errbound::cli {

class TableCommands {
 public:
  /// Adds the kernel, its parameters and the arithmetic to a subcommand.
  using AddAnalysisOptions = std::function<void(CLI::App&, Options&)>;

  TableCommands(CLI::App& app, Options& options, const AddAnalysisOptions& add_analysis_options)
      : options_(options),
        bound_(*app.add_subcommand("bound", "Save the tolerance of every element")),
        check_(*app.add_subcommand("check", "Check results against a saved tolerance")) {
    add_analysis_options(bound_, options);
    add_bound_options();
    add_check_options();
  }
  TableCommands(const TableCommands&) = delete;
  TableCommands& operator=(const TableCommands&) = delete;

  /// The exit code, if the command line chose one of these.
  std::optional<int> run() const {
    if (bound_) return bound_command(options_, saved_);
    if (check_) return check_command(options_, saved_);
    return std::nullopt;
  }

 private:
  void add_bound_options() {
    bound_.add_option("-o", options_.destination, "A safetensors file, or a C++ header: FILE.hpp")
        ->required()
        ->type_name("TABLE");
    bound_.add_option("--name", saved_.name, "A header defines NAME_tolerance() [the file's name]")
        ->type_name("NAME");
    bound_.add_option("--need", options_.need, "The need of later checks, for advice on the order")
        ->type_name("SIZE|PERCENT%");
    bound_.add_flag("--proven-only", options_.proven_only, "Leave out the typical band");
    bound_.add_flag("--json", options_.json, "Write one JSON object");
  }

  void add_check_options() {
    check_.add_option("table", saved_.table, "A file from `errbound bound`")
        ->required()
        ->type_name("");
    check_.add_option("results", options_.results, "Each VALUE is a number or a file")
        ->required()
        ->type_name("[OUTPUT=]VALUE");
    check_.add_option("--input", saved_.inputs, "Refuse a table that is for another input")
        ->allow_extra_args(false)
        ->type_name("NAME=VALUE");
    check_.add_option("--need", options_.need, "The smallest error that must not go unseen [25%]")
        ->type_name("SIZE|PERCENT%");
    check_.add_option("--versus", options_.versus, "A second result: which is nearer the truth?")
        ->type_name("VALUE");
    check_.add_flag("--json", options_.json, "Write one JSON object");
  }

  Options& options_;
  SavedOptions saved_;
  CLI::App& bound_;
  CLI::App& check_;
};

}  // namespace errbound::cli
