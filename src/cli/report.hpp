#pragma once

#include <optional>

#include <errbound/verify/nearer.hpp>

#include "cli/options.hpp"

namespace errbound::cli {

/// Writes a report as the options ask, and returns its exit code.
int show(const Options& options, const Report& report,
         const std::optional<Comparison>& comparison = {});

}  // namespace errbound::cli
