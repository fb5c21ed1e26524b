#pragma once

#include <functional>
#include <optional>
#include <string>

#include "bulk/grids/bound_steps.hpp"
#include "bulk/grids/grids.hpp"
#include "rules/set.hpp"

namespace errbound::bulk::grids {

struct BoundStepping {
  Allowances allowed;
  std::function<Seen(const Slice<double>&)> step;
  /// Holds every value that a step computes.
  detail::Set<double> results{-detail::infinity, detail::infinity};
};

struct Proof {
  detail::Gathered gathered;
  std::size_t most_terms = 0;         ///< See Seen.
  std::optional<std::string> note{};  ///< On the step at which the bound gave out.
};

/// Nothing if a value is not finite, or may overflow.
std::optional<Proof> prove_stretch(const detail::Setting& setting, Format output,
                                   const Stretch& stretch, const Layout& layout,
                                   const BoundStepping& stepping);

}  // namespace errbound::bulk::grids
