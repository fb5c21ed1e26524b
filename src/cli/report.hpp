#pragma once

#include <optional>

#include <errbound/verify/nearer.hpp>

#include "cli/options.hpp"
#include "cli/page.hpp"

namespace errbound {
struct StretchReport;
}

namespace errbound::cli {

/// Writes a report as the options ask, and returns its exit code.
int show(const Options& options, const Checked& checked, const Report& report,
         const std::optional<Comparison>& comparison = {});

int show(const Options& options, const StretchReport& report);

}  // namespace errbound::cli
