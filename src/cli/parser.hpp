#pragma once

// The subcommands and their options, for errbound itself and for a user's own program.

#include <functional>
#include <optional>
#include <string>

#include "cli/certify.hpp"

namespace errbound::cli {

struct Program {
  struct Certify {
    std::string help;
    int (*command)(const CertifyOptions&);
  };

  std::string name;
  /// Calls use_kernels. What it throws is reported as any other error is.
  std::function<void()> set_up;
  /// It is about one of the built-in kernels, so only errbound itself has it.
  std::optional<Certify> certify{};
};

/// Returns the exit code. An error becomes one line on standard error.
int run_program(const Program& program, int argc, const char* const* argv);

}  // namespace errbound::cli
