#pragma once

// The way from a request to a bulk path.

#include <cstdint>
#include <optional>
#include <span>
#include <utility>
#include <variant>
#include <vector>

#include "bulk/task.hpp"
#include "cli/kernels/catalog.hpp"
#include "cli/stored_numbers.hpp"
#include "cli/work_limit.hpp"

namespace errbound::cli {

/// Below this many terms, a template takes only milliseconds.
inline constexpr std::uint64_t least_bulk_work = 1 << 15;

/// `path` gets a bulk::Task, and may give a tolerance. Make it generic, so that a build without the
/// paths does not call them.
template <class Path>
std::optional<Outcome> carry_out_in_bulk(const Request& request, const Shape& shape,
                                         std::uint64_t work, const Path& path) {
  if constexpr (bulk::is_built) {
    const detail::Tuning tuning = request.formats.tuning;
    const bool is_worth_it = tuning == detail::Tuning::when_large
                                 ? work >= least_bulk_work
                                 : tuning == detail::Tuning::always;
    if (!request.wants_fast_bounds() || !is_worth_it) return std::nullopt;
    if (request.check_shape) request.check_shape(shape);
    std::optional<Tolerance> tolerance = path(
        bulk::Task{request.arithmetic, request.formats, request.goal == Goal::bound, request.need});
    if (!tolerance) return std::nullopt;
    Outcome outcome;
    outcome.tolerance = std::move(*tolerance);
    outcome.tolerance.tuned_terms = std::max<std::uint64_t>(work, 1);
    reshape(outcome, 0, shape);
    return outcome;
  } else {
    return std::nullopt;
  }
}

}  // namespace errbound::cli
