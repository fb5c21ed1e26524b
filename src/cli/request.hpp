#pragma once

#include <cstdint>
#include <optional>

#include <errbound/number/session.hpp>

#include "cli/inputs.hpp"
#include "cli/options.hpp"

namespace errbound::cli {

enum class EngineChoice : std::uint8_t { fast, precise };
enum class Goal : std::uint8_t { bound, all_runs };

/// The options of an analysis, with their defaults filled in.
struct Request {
  Arithmetic arithmetic;
  detail::Formats formats;
  EngineChoice engine = EngineChoice::fast;
  Goal goal = Goal::bound;
};

/// `result_format` is the type of the result files, if they have one.
Request make_request(const Options& options, const Inputs& inputs, Goal goal,
                     std::optional<Format> result_format = {});

}  // namespace errbound::cli
