#pragma once

// A job that would take days is more often a slip than a wish.

#include <fmt/core.h>

#include <errbound/error.hpp>

#include "cli/request.hpp"

namespace errbound::cli {

/// Rough times of one term with its band, in seconds; docs/evidence/speed.md has the measurements.
namespace seconds_per_term {
inline constexpr double in_template = 1e-6;
inline constexpr double in_sweep = 2e-9;
inline constexpr double tuned = 1e-10;
}  // namespace seconds_per_term

inline constexpr std::size_t terms_per_exponential = 10;

inline void require_time(const Request& request, double terms,
                         double each = seconds_per_term::in_template) {
  const double precise = request.engine == EngineChoice::precise ? 5 : 1;
  const double days = terms * each * precise / (24 * 3600);
  if (days <= 1 || request.no_time_limit) return;
  const bool in_years = days > 2 * 365;
  throw Error(fmt::format(
      "this job of {:.2g} terms would take about {:.{}f} {}; add --no-time-limit to run it anyway",
      terms, in_years ? days / 365 : days, days < 10 ? 1 : 0, in_years ? "years" : "days"));
}

}  // namespace errbound::cli
