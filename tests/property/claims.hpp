#pragma once

// What the engines under test prove of a program.

#include <optional>
#include <vector>

#include <errbound/arithmetic/arithmetic.hpp>
#include <errbound/number/condition.hpp>
#include <errbound/number/engines.hpp>
#include <errbound/verify/tolerance.hpp>

#include "property/program.hpp"

namespace property {

struct Claim {
  errbound::Bound bound;
  errbound::Condition condition{true, true, true};  ///< Of a select.
};

struct Claims {
  std::vector<Claim> nodes;
  errbound::Bound output;
};

template <errbound::BoundEngine Engine>
Claims claims_of(const Program& program, const errbound::Arithmetic& arithmetic);

/// Nothing where an analysis would not try them. Their inline rules run in changing host modes.
std::optional<Claims> claims_of_balls(const Program& program,
                                      const errbound::Arithmetic& arithmetic);

}  // namespace property
