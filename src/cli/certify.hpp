#pragma once

// `errbound certify`: the distance of a trained softmax regression from the optimum.

#include <optional>
#include <string>
#include <vector>

namespace errbound::cli {

/// The command line, as typed.
struct CertifyOptions {
  std::vector<std::string> parameters;
  std::string accuracy;
  std::optional<std::string> search;
  std::optional<std::string> format;
  bool json = false;
};

/// The objective, the parameters and the exit codes.
std::string certify_help();

/// Returns the exit code, and throws Error on bad usage or input.
int certify_command(const CertifyOptions& options);

}  // namespace errbound::cli
