#pragma once

#include "cli/options.hpp"

namespace errbound::cli {

// The subcommands, for a FILE:FUNCTION.
int verify_source(const Options& options);
int bound_source(const Options& options);
int runs_source(const Options& options);
int table_source(const Options& options);

}  // namespace errbound::cli
