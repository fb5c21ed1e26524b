#pragma once

#include <optional>
#include <string>
#include <vector>

namespace errbound::cli {

/// The command line, as typed.
struct Options {
  std::string program;
  std::string kernel;
  std::vector<std::string> parameters;
  std::vector<std::string> results;
  std::optional<std::string> format;
  std::optional<std::string> compute;
  std::optional<std::string> output;
  std::optional<std::string> operand;
  std::optional<std::string> partials;
  std::optional<std::string> rounding;
  std::optional<std::string> need;
  std::optional<std::string> profile;
  std::optional<std::string> order;
  std::string engine = "fast";
  std::optional<std::string> versus;
  std::optional<std::string> report;
  std::vector<std::string> earlier_states;
  std::string destination;
  double rtol = 0;
  double atol = 0;
  bool proven_only = false;
  bool no_causes = false;
  bool all_replays = false;
  bool exact_inputs = false;
  bool no_time_limit = false;
  bool json = false;
  std::string name;  ///< In a header that is written.

  // Of `check`.
  std::string table;
  std::vector<std::string> inputs;

  // Of `table`.
  std::string sizes = "16,256,4096";
  std::vector<std::string> ranges;
  std::vector<std::string> shapes;
  std::optional<std::string> seed;
  std::optional<std::string> form;
  std::optional<std::string> input_directory;

  // Of a kernel in a source file. It takes the ranges, the seed and the directory too.
  std::optional<std::string> launch;
  std::optional<std::string> reference;
  std::optional<std::string> approximation;
  std::optional<std::string> device;
  std::optional<std::string> result_directory;
  std::optional<std::string> sample;
  std::optional<std::string> most_steps;
  std::vector<std::string> definitions;
  std::vector<std::string> include_directories;

  // Of `certify`.
  std::string accuracy;
  std::optional<std::string> search;
};

/// Each subcommand returns the exit code, and throws Error on bad usage or input.
int verify_command(const Options& options);
/// `verify`, with earlier states.
int stretches_command(const Options& options);
int bound_command(const Options& options);
int check_command(const Options& options);
int table_command(const Options& options);
int runs_command(const Options& options);
int probe_command(const Options& options);
int audit_command(const Options& options);
int list_command(const Options& options);
int certify_command(const Options& options);

/// The objective, the parameters and the exit codes.
std::string certify_help();

}  // namespace errbound::cli
